package tiledb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// sparseSchema is the schema to store for a new array. A copy keeps all of its
// original's, but for the codecs that s states, and for the checksums that it gains.
func sparseSchema(ctx context.Context, s *format.Schema, like format.Sparse) (out *schema.Schema, enums []*schema.Enumeration, err error) {
	original, copies := like.(sparseArray)
	if copies {
		if lost := original.labelsLost(); lost != nil && !errors.Is(lost, folder.ErrInFiles) {
			return nil, nil, format.Unsupportedf("it has dimension labels, which a copy would lose; query it and ingest the result")
		}
		out = original.Array.Schema.Clone()
		out.Labels = nil // they come with their files
		enums, err = original.Enumerations(ctx)
	} else {
		out, enums, err = newSparseSchema(s)
	}
	if err != nil {
		return nil, nil, err
	}
	checkSideFiles(out)
	coords := out.Coords
	out.Coords = coords.CheckedBy(checker()) // the cells' times take these too
	for i, f := range s.Fields {
		isDim, field := i < s.Rank, fieldAt(out, i)
		shared := isDim && len(field.Filters.Filters) == 0
		if f.Codec == nil {
			if !shared {
				field.Filters = keptFilters(field)
			}
			continue
		}
		checks := copies && (field.Filters.Checks() || shared && coords.Checks() || original.Env.Key != nil)
		if field.Filters, err = askedFilters(f.Codec, checks); err != nil {
			return nil, nil, err
		}
		if isDim && len(f.Codec) == 0 {
			out.Coords = field.Filters // or the dimension would take these
		}
	}
	return out, enums, nil
}

// fieldAt counts the dimensions first, and then the attributes.
func fieldAt(s *schema.Schema, i int) *schema.Field {
	if i < len(s.Dims) {
		return &s.Dims[i]
	}
	return &s.Attrs[i-len(s.Dims)]
}

func newSparseSchema(s *format.Schema) (out *schema.Schema, enums []*schema.Enumeration, err error) {
	out = schema.New()
	out.Sparse, out.Duplicates, out.Capacity = true, s.Duplicates, uint64(s.Capacity)
	out.CellOrder, out.TileOrder = sparseOrders[s.CellOrder], sparseOrders[s.TileOrder]
	out.Offsets = filter.Of(filter.New(filter.Shuffle), filter.New(filter.Zstd))
	out.Validity = out.Validity.CheckedBy(checker()) // a field may yet turn out to have nulls
	for i, f := range s.Fields {
		field := schema.Field{Name: f.Name, Nullable: f.Nullable}
		field.Type, field.Count, err = storedSparseType(f.Type)
		if err == nil && i < s.Rank {
			err = describeDimension(&field, f)
			out.Dims = append(out.Dims, field)
		} else if err == nil {
			if field.Fill = field.DefaultFill(); f.Enum != nil {
				e := &schema.Enumeration{Name: f.Name, Ordered: f.Enum.Ordered, Values: f.Enum.Values}
				e.Type, e.Count, err = storedSparseType(f.Enum.Type)
				field.Enum, enums = f.Name, append(enums, e)
			}
			out.Attrs = append(out.Attrs, field)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%q: %w", f.Name, err)
		}
	}
	return out, enums, nil
}

func describeDimension(dim *schema.Field, f format.Field) error {
	if dim.Varies() {
		dim.Type = datatype.ASCII // the only text that TileDB has for one; it takes any bytes
		return nil
	}
	dim.Domain = schema.Range{Lo: f.Domain.Cell(0), Hi: f.Domain.Cell(1)}
	if f.Extent.Len() > 0 {
		dim.Extent = f.Extent.Data
	}
	if lowest, highest := dim.Type.Limits(); !dim.Type.IsFloat() {
		if slices.Equal(dim.Domain.Lo, lowest) && slices.Equal(dim.Domain.Hi, highest) {
			return errors.New("a domain cannot hold every value of its type")
		}
		return nil
	}
	lo, hi := dim.Type.Float(dim.Domain.Lo), dim.Type.Float(dim.Domain.Hi)
	switch {
	case math.IsInf(lo, 0) || math.IsInf(hi, 0):
		return errors.New("a domain must be finite")
	case dim.Extent == nil:
	case dim.Type.Float(dim.Extent) > hi-lo+1:
		return errors.New("its tiles are longer than its domain")
	case !((hi-lo)/dim.Type.Float(dim.Extent) < 1<<63) || dim.Type == datatype.Float32 && hi-lo > math.MaxFloat32:
		return errors.New("its domain holds too many tiles to count; state a shorter domain, or no extent")
	}
	return nil
}

// storedSparseType is the reverse of sparseType.
func storedSparseType(t nd.Type) (_ datatype.Type, count uint32, _ error) {
	element, count := t, uint32(1)
	switch {
	case t.Kind == nd.String && t.ASCII:
		return datatype.ASCII, schema.Varying, nil
	case t.Kind == nd.String:
		return datatype.UTF8, schema.Varying, nil
	case t.Kind == nd.Bytes:
		return datatype.Char, uint32(t.Size), nil
	case t.Kind == nd.Opaque:
		return datatype.Blob, uint32(t.Size), nil
	case t.Kind == nd.List && t.Elem.Kind == nd.Opaque && t.Elem.Size == 1:
		return datatype.Char, schema.Varying, nil
	case t.Kind == nd.List:
		element, count = *t.Elem, schema.Varying
	case t.Kind == nd.Vector:
		element, count = *t.Elem, uint32(t.Dims.Cells())
	}
	stored, ok := datatype.Of(element)
	if !ok || element.BigEndian || element.Labels != nil {
		return 0, 0, format.Unsupportedf("a sparse array cannot hold %v", t)
	}
	return stored, count, nil
}
