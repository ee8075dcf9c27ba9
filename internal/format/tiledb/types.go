package tiledb

import (
	"strconv"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// maxMembers is the most values of a cell that read as a record, as in TileDB-Py. More read as a vector.
const maxMembers = 1024

// cellType is the type that a field's stored values read as, as in TileDB-Py.
func cellType(f *schema.Field) nd.Type {
	element := f.Type.Element()
	switch {
	case f.Varies() && f.Type.IsText():
		return nd.Type{Kind: nd.String, Size: nd.SpanSize, ASCII: f.Type == datatype.Char || f.Type == datatype.ASCII}
	case f.Varies():
		return nd.ListOf(element)
	case f.Type.IsText() || f.Type.IsBytes():
		return nd.Type{Kind: nd.Bytes, Size: f.CellSize(), ASCII: true}
	case f.Count == 1:
		return element
	case f.Count == 2 && f.Type.IsFloat():
		return nd.Type{Kind: nd.Complex, Size: f.CellSize()}
	case f.Count > maxMembers:
		return nd.VectorOf(element, int64(f.Count))
	}
	return tupleOf(element, int(f.Count))
}

// tupleOf is NumPy's record of n members that were given no names.
func tupleOf(element nd.Type, n int) nd.Type {
	fields := make([]nd.Field, n)
	for i := range fields {
		fields[i] = nd.Field{Name: "f" + strconv.Itoa(i), Type: element}
	}
	return nd.RecordOf(fields...)
}

func isTuple(t nd.Type) bool {
	if len(t.Fields) < 2 {
		return false
	}
	_, ok := datatype.Of(t.Fields[0].Type)
	return ok && t.Equal(tupleOf(t.Fields[0].Type, len(t.Fields)))
}

// storeAs is a field with no name that holds the values of t, which is in the
// machine's byte order. Their bytes stay as they are, unless t is Float16. The
// field may read as another type; see cellType.
func storeAs(t nd.Type) (f schema.Field, err error) {
	if t.Kind == nd.Nullable {
		f.Nullable, t = true, *t.Elem
	}
	switch {
	case t.Size == 0 || t.Kind == nd.Nullable:
		return f, format.Unsupportedf("TileDB cannot hold cells of %v", t)
	case t.Kind == nd.Float && t.Size == 2:
		f.Type, f.Count = datatype.Float32, 1
	case !t.HasSpans():
		f.Type = elementOf(t)
		f.Count = uint32(t.Size / f.Type.Size())
	case t.Kind == nd.List && !t.Elem.HasSpans() && t.Elem.Size > 0:
		f.Type, f.Count = elementOf(*t.Elem), schema.Varying
	case t.Kind == nd.String && t.ASCII:
		f.Type, f.Count = datatype.ASCII, schema.Varying
	case t.Kind != nd.List && t.IsSpan():
		f.Type, f.Count = datatype.UTF8, schema.Varying
	default:
		return f, format.Unsupportedf("TileDB cannot hold cells of %v, which have values of varying length within them", t)
	}
	f.Fill = f.DefaultFill()
	return f, nil
}

// elementOf is the element that a type of one size is a run of.
func elementOf(t nd.Type) datatype.Type {
	if element, ok := datatype.Of(t); ok {
		return element
	}
	switch {
	case t.Kind == nd.Complex:
		return elementOf(nd.Type{Kind: nd.Float, Size: t.Size / 2})
	case t.Kind == nd.Vector:
		return elementOf(*t.Elem)
	case isTuple(t):
		return elementOf(t.Fields[0].Type)
	case t.Kind == nd.Time || t.Kind == nd.Duration:
		return datatype.Int64
	case t.Kind == nd.Runes:
		return datatype.Uint32
	case t.Kind == nd.Bytes:
		return datatype.Char
	}
	return datatype.Uint8
}

// leaf is a part of a cell that one attribute holds.
type leaf struct {
	name   string
	offset int
	t      nd.Type
}

// leaves cuts a type into attributes: one for each member of a record, at any depth.
func leaves(t nd.Type, name string, offset int) (all []leaf) {
	if len(t.Fields) == 0 || isTuple(t) {
		return []leaf{{name, offset, t}}
	}
	if name != "" {
		name += "."
	}
	for _, f := range t.Fields {
		all = append(all, leaves(f.Type, name+f.Name, offset+f.Offset)...)
	}
	return all
}

// normal is t as TileDB stores it: packed, little-endian, and with no word on the encoding of fixed text.
func normal(t nd.Type) nd.Type {
	t.BigEndian, t.ASCII = false, t.ASCII || t.Kind == nd.Bytes
	if t.Elem != nil {
		elem := normal(*t.Elem)
		if t.Elem = &elem; t.Kind == nd.Vector {
			return nd.VectorOf(elem, t.Dims...)
		} else if t.Kind == nd.Nullable {
			return nd.NullableOf(elem)
		}
	}
	if t.Kind != nd.Record {
		return t
	}
	fields := make([]nd.Field, len(t.Fields))
	for i, f := range t.Fields {
		fields[i] = nd.Field{Name: f.Name, Type: normal(f.Type)}
	}
	return nd.RecordOf(fields...)
}
