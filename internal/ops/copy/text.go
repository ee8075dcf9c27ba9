package copy

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// isRecordOfText reports whether a type is a record in which only strings vary in length.
func isRecordOfText(t nd.Type) bool {
	return t.Kind == nd.Record && t.HasSpans() && !slices.ContainsFunc(t.Fields, func(f nd.Field) bool {
		return f.Type.HasSpans() && f.Type.Kind != nd.String && !isRecordOfText(f.Type)
	})
}

// declareFixed declares a record of text for a format that cannot hold one. Each string
// becomes Unicode of the length of its member's longest value, as anndata writes to Zarr.
func (c *copier) declareFixed(ctx context.Context, from *object.Array, to string, spec format.Spec) (created format.Created, err error) {
	own := spec.Type.Native()
	fixed := fitText(own, nd.New(own, nil))
	if spec.Fill.Type.Kind != nd.Invalid {
		fixed = fitText(fixed, spec.Fill)
	}
	for block, err := range from.Blocks(exec.WithProgress(ctx, nil), own) {
		if err != nil {
			return created, err
		}
		fixed = fitText(fixed, block.Cells)
	}
	if spec.Fill.Type.Kind != nd.Invalid {
		if spec.Fill, err = spec.Fill.Convert(fixed); err != nil {
			return created, from.Fail(err)
		}
	}
	spec.Type = fixed
	return c.tx.Declare(ctx, to, format.Draft{Kind: format.ArrayKind, Spec: spec})
}

// fitText is t with text of a fixed length that has room for the strings of some cells, which have the same members.
func fitText(t nd.Type, cells nd.Array) nd.Type {
	switch cells.Type.Kind {
	case nd.Record:
		fields := slices.Clone(t.Fields)
		for i, f := range cells.Type.Fields {
			fields[i] = nd.Field{Name: f.Name, Type: fitText(fields[i].Type, cells.Member(f))}
		}
		return nd.RecordOf(fields...)
	case nd.String:
		longest := 1
		if t.Kind == nd.Runes {
			longest = t.Size / 4
		}
		for cell := range cells.Cells() {
			longest = max(longest, utf8.RuneCount(cells.Heap.Get(cell)))
		}
		return nd.Type{Kind: nd.Runes, Size: 4 * longest}
	}
	return t
}
