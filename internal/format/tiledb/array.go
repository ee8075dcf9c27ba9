package tiledb

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
)

// array is what dense and sparse arrays share.
type array struct {
	*directory.Array
	container *container
}

func (c *container) openArray(ctx context.Context, dir string) (*array, error) {
	stored, err := directory.Open(ctx, c.env, dir)
	if err == nil && !c.env.Writing {
		err = stored.CheckTime()
	}
	if err == nil && !c.env.Writing {
		err = stored.CheckCommits(ctx)
	}
	return &array{stored, c}, err
}

func (a *array) classify(ctx context.Context) (format.Object, error) {
	if a.Schema.Sparse {
		return openSparse(a)
	}
	return openDense(ctx, a)
}

func (a *array) ID() string { return a.container.id(a.Dir) }

func (a *array) Attrs(ctx context.Context) ([]format.Attr, error) { return readAttrs(ctx, a.Metadata) }

// Version implements format.Object.
func (a *array) Version(context.Context) (string, error) { return a.State(), nil }

// StoredSize implements format.Object.
func (a *array) StoredSize(context.Context) (total int64, _ error) {
	for _, f := range a.Fragments {
		total += f.StoredSize()
	}
	return total, nil
}

// fieldDetail describes a dimension or an attribute.
type fieldDetail struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Domain      []any  `json:"domain,omitempty"`
	Tile        any    `json:"tile,omitempty"`
	Codec       string `json:"codec,omitempty"`
	Nullable    bool   `json:"nullable,omitempty"`
	Enumeration string `json:"enumeration,omitempty"`
}

// fragmentDetail describes a fragment. Its region is coordinates, both ends included.
type fragmentDetail struct {
	Name   string    `json:"name"`
	Time   [2]uint64 `json:"time"`
	Region [][]any   `json:"region"`
	Bytes  int64     `json:"bytes"`
}

func (a *array) Details(context.Context) ([]format.Detail, error) {
	s := a.Schema
	var details []format.Detail
	add := func(name string, value any) { details = append(details, format.Detail{Name: name, Value: value}) }
	add("version", s.Version)
	add("encrypted", a.Env.Key != nil)
	add("tile order", s.TileOrder.String())
	add("cell order", s.CellOrder.String())
	if s.Sparse {
		add("capacity", s.Capacity)
		add("duplicates", s.Duplicates)
		add("deletes", len(a.Deletes))
	}
	add("dimensions", describeFields(s.Dims))
	add("attributes", describeFields(s.Attrs))
	if s.Current != nil {
		add("current domain", region(s, s.Current))
	}
	if len(s.Labels) > 0 {
		labels := map[string]string{}
		for _, l := range s.Labels {
			labels[l.Name] = l.URI
		}
		add("dimension labels", labels)
	}
	fragments := []fragmentDetail{}
	for _, f := range a.Fragments {
		fragments = append(fragments, fragmentDetail{f.Name.Text, [2]uint64{f.Name.Start, f.Name.End}, region(s, f.Domain), f.StoredSize()})
	}
	if written := a.written(); written != nil {
		add("written", region(s, written))
	}
	add("fragments", fragments)
	return details, nil
}

// written is the least region that holds all fragments, or nil if there are none.
func (a *array) written() []schema.Range {
	if len(a.Fragments) == 0 {
		return nil
	}
	boxes := make([][]schema.Range, len(a.Fragments))
	for i, f := range a.Fragments {
		boxes[i] = f.Domain
	}
	return fragment.Union(a.Schema, boxes...)
}

func describeFields(fields []schema.Field) []fieldDetail {
	details := make([]fieldDetail, len(fields))
	for i, f := range fields {
		d := fieldDetail{Name: f.Name, Type: cellType(&f).String(), Nullable: f.Nullable, Enumeration: f.Enum}
		if len(f.Filters.Filters) > 0 {
			d.Codec = f.Filters.Spec().String()
		}
		if len(f.Domain.Lo) > 0 {
			d.Domain = []any{f.Type.Value(f.Domain.Lo), f.Type.Value(f.Domain.Hi)}
		}
		if f.Extent != nil {
			d.Tile = f.Type.Value(f.Extent)
		}
		details[i] = d
	}
	return details
}

func region(s *schema.Schema, ranges []schema.Range) [][]any {
	ends := make([][]any, len(ranges))
	for i, r := range ranges {
		ends[i] = []any{s.Dims[i].Type.Value(r.Lo), s.Dims[i].Type.Value(r.Hi)}
	}
	return ends
}
