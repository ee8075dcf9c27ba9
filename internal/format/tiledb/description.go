package tiledb

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// descriptionKey is the metadata key of a description.
const descriptionKey = "__ndslab"

// description holds, as JSON, what an array from elsewhere has and a schema cannot say. Most arrays need none.
type description struct {
	Type *typeJSON `json:"type,omitempty"`
	Dims []string  `json:"dims,omitempty"`
	// EmptyFill names attributes of lists whose unwritten cells are empty. TileDB's always hold something.
	EmptyFill []string `json:"empty_fill,omitempty"`

	// written is not stored. In a copy being made, it is the box around the cells that the original has had written.
	written *nd.Box
	// region is not stored either. It is the coordinates of that original, if the copy has its domain.
	region []schema.Range
}

// readDescription is the object's description, or an empty one. Damaged metadata
// does not hide the cells: they read as they are stored, and Attrs tells of it.
func readDescription(ctx context.Context, metadata *directory.Log) (d description, err error) {
	entries, err := metadata.Entries(ctx)
	if errors.Is(err, format.ErrCorrupt) {
		return d, nil
	}
	if i := slices.IndexFunc(entries, func(e directory.Entry) bool { return e.Key == descriptionKey }); i >= 0 && err == nil {
		if err := json.Unmarshal(entries[i].Value, &d); err != nil {
			return d, format.Corruptf("metadata %s: %w", descriptionKey, err)
		}
	}
	return d, err
}

// entries is the description as metadata.
func (d description) entries() ([]directory.Entry, error) {
	if d.Type == nil && d.Dims == nil && d.EmptyFill == nil {
		return nil, nil
	}
	text, err := json.Marshal(d)
	if err == nil && d.Type != nil {
		err = d.Type.check()
	}
	return []directory.Entry{{Key: descriptionKey, Type: datatype.UTF8, Value: text}}, err
}

// typeJSON is a type that is normal, as JSON.
type typeJSON struct{ nd.Type }

// typeRecord is how version 1 of the description wrote a type.
type typeRecord struct {
	Name   string       `json:"name,omitempty"` // of a member
	Kind   string       `json:"kind"`
	Size   int          `json:"size,omitempty"`
	ASCII  bool         `json:"ascii,omitempty"`
	Unit   string       `json:"unit,omitempty"`
	Labels []nd.Label   `json:"labels,omitempty"`
	Fields []typeRecord `json:"fields,omitempty"`
	Of     *typeRecord  `json:"of,omitempty"`
	Dims   nd.Shape     `json:"dims,omitempty"`
}

var kindNames = []string{
	nd.Bool: "bool", nd.Int: "int", nd.Uint: "uint", nd.Float: "float", nd.Complex: "complex", nd.Time: "time",
	nd.Duration: "duration", nd.Bytes: "bytes", nd.Runes: "runes", nd.Opaque: "opaque", nd.String: "string",
	nd.JSON: "json", nd.Ref: "ref", nd.List: "list", nd.Vector: "vector", nd.Record: "record", nd.Nullable: "nullable",
}

func (t *typeJSON) UnmarshalJSON(text []byte) error {
	var r typeRecord
	if json.Unmarshal(text, &r) != nil || r.Kind == "" {
		return json.Unmarshal(text, &t.Type)
	}
	var ok bool
	if t.Type, ok = r.parse(0); !ok {
		return errors.New("it describes no type that ndslab has")
	}
	return nil
}

// check refuses a type that would not read back as it is, such as one whose names are not UTF-8.
func (t typeJSON) check() error {
	var back typeJSON
	if text, err := json.Marshal(t); err != nil || !utf8.Valid(text) || json.Unmarshal(text, &back) != nil || !back.Equal(t.Type) {
		return format.Unsupportedf("TileDB cannot hold the type %q", t.String())
	}
	return nil
}

// parse is the type of a record that a file holds; ok is false if it makes no sense.
func (r typeRecord) parse(depth int) (t nd.Type, ok bool) {
	const maxDepth, maxSize = 64, 1 << 30
	kind := nd.Kind(max(slices.Index(kindNames, r.Kind), 0))
	if depth > maxDepth || r.Size < 1 || r.Size > maxSize {
		return t, false
	}
	var elem nd.Type
	if kind == nd.List || kind == nd.Vector || kind == nd.Nullable {
		if r.Of == nil {
			return t, false
		} else if elem, ok = r.Of.parse(depth + 1); !ok {
			return t, false
		}
	}
	t = nd.Type{Kind: kind, Size: r.Size, ASCII: r.ASCII}
	sizes := func(sizes ...int) bool { return slices.Contains(sizes, r.Size) }
	switch kind {
	case nd.Bool:
		ok = sizes(1)
	case nd.Int, nd.Uint:
		t.Labels, ok = r.Labels, sizes(1, 2, 4, 8)
	case nd.Float:
		ok = sizes(2, 4, 8, 16)
	case nd.Complex:
		ok = sizes(4, 8, 16, 32)
	case nd.Time, nd.Duration:
		t.Unit, ok = r.Unit, sizes(8)
	case nd.Bytes, nd.Opaque:
		ok = true
	case nd.Runes:
		ok = r.Size%4 == 0
	case nd.String, nd.JSON, nd.Ref:
		ok = sizes(nd.SpanSize)
	case nd.List:
		t = nd.ListOf(elem)
	case nd.Nullable:
		t = nd.NullableOf(elem)
	case nd.Vector:
		t, ok = nd.VectorOf(elem, r.Dims...), r.Dims.Check() == nil && r.Dims.Bytes(elem.Size) == int64(r.Size)
	case nd.Record:
		fields := make([]nd.Field, len(r.Fields))
		for i, f := range r.Fields {
			if fields[i].Type, ok = f.parse(depth + 1); !ok {
				return t, false
			}
			fields[i].Name = f.Name
		}
		t = nd.RecordOf(fields...)
	}
	return t, ok && t.Size == r.Size
}
