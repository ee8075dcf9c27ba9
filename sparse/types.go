package sparse

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Bytes is the type of cells that hold any number of bytes.
var Bytes = nd.ListOf(nd.Type{Kind: nd.Opaque, Size: 1})

// typeKey names, in an Arrow field's metadata, the type of a time that Arrow has no unit for.
const typeKey = "ndslab.type"

var numbers = []struct {
	ours   nd.Type
	theirs arrow.DataType
}{
	{nd.Boolean, arrow.FixedWidthTypes.Boolean},
	{nd.Int8, arrow.PrimitiveTypes.Int8}, {nd.Int16, arrow.PrimitiveTypes.Int16},
	{nd.Int32, arrow.PrimitiveTypes.Int32}, {nd.Int64, arrow.PrimitiveTypes.Int64},
	{nd.Uint8, arrow.PrimitiveTypes.Uint8}, {nd.Uint16, arrow.PrimitiveTypes.Uint16},
	{nd.Uint32, arrow.PrimitiveTypes.Uint32}, {nd.Uint64, arrow.PrimitiveTypes.Uint64},
	{nd.Float32, arrow.PrimitiveTypes.Float32}, {nd.Float64, arrow.PrimitiveTypes.Float64},
}

var arrowUnits = map[string]arrow.TimeUnit{
	"h": arrow.Second, "m": arrow.Second, "s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond,
}

func isTime(t nd.Type) bool { return t.Kind == nd.Time || t.Kind == nd.Duration }

func isDate(t nd.Type) bool {
	return t.Kind == nd.Time && (t.Unit == "Y" || t.Unit == "M" || t.Unit == "W" || t.Unit == "D")
}

func (sel Select) arrowType(t nd.Type) arrow.DataType {
	either := func(small, large arrow.DataType) arrow.DataType {
		if sel.LargeOffsets {
			return large
		}
		return small
	}
	switch unit, known := arrowUnits[t.Unit]; {
	case isDate(t) && !sel.Raw:
		return arrow.FixedWidthTypes.Date32
	case isTime(t) && (sel.Raw || !known):
		return arrow.PrimitiveTypes.Int64
	case t.Kind == nd.Time:
		return &arrow.TimestampType{Unit: unit}
	case t.Kind == nd.Duration:
		return &arrow.DurationType{Unit: unit}
	case t.Kind == nd.String && !sel.Raw:
		return either(arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString)
	case t.Kind == nd.String || t.Equal(Bytes):
		return either(arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary)
	case t.Kind == nd.List:
		return either(arrow.ListOf(sel.arrowType(*t.Elem)), arrow.LargeListOf(sel.arrowType(*t.Elem)))
	case t.Kind == nd.Vector:
		return arrow.FixedSizeListOf(int32(t.Dims.Cells()), sel.arrowType(*t.Elem))
	}
	for _, n := range numbers {
		if n.ours.Equal(t) {
			return n.theirs
		}
	}
	return &arrow.FixedSizeBinaryType{ByteWidth: t.Size}
}

// typeOf is the type that holds an Arrow type's values.
func typeOf(t arrow.DataType) (nd.Type, error) {
	for _, n := range numbers {
		if n.theirs.ID() == t.ID() {
			return n.ours, nil
		}
	}
	switch t := t.(type) {
	case *arrow.Float16Type:
		return nd.Float32, nil
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType, *arrow.NullType:
		return nd.Text, nil
	case *arrow.BinaryType, *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return Bytes, nil
	case *arrow.FixedSizeBinaryType:
		if t.ByteWidth > 0 {
			return nd.Type{Kind: nd.Bytes, Size: t.ByteWidth}, nil
		}
	case *arrow.Date32Type:
		return nd.Type{Kind: nd.Time, Size: 8, Unit: "D"}, nil
	case *arrow.Date64Type:
		return nd.Type{Kind: nd.Time, Size: 8, Unit: "ms"}, nil
	case *arrow.TimestampType:
		return nd.Type{Kind: nd.Time, Size: 8, Unit: t.Unit.String()}, nil
	case arrow.TemporalWithUnit:
		return nd.Type{Kind: nd.Duration, Size: 8, Unit: t.TimeUnit().String()}, nil
	case *arrow.DictionaryType:
		return typeOf(t.ValueType)
	case arrow.ExtensionType:
		return typeOf(t.StorageType())
	case arrow.ListLikeType:
		return listTypeOf(t)
	}
	return nd.Type{}, errType(t)
}

func listTypeOf(t arrow.ListLikeType) (nd.Type, error) {
	elem, err := typeOf(t.Elem())
	if err != nil || !elem.IsNumber() && !isTime(elem) {
		return nd.Type{}, errType(t)
	}
	if fixed, ok := t.(*arrow.FixedSizeListType); ok && fixed.Len() > 0 {
		return nd.VectorOf(elem, int64(fixed.Len())), nil
	}
	return nd.ListOf(elem), nil
}

func errType(t arrow.DataType) error {
	return format.Unsupportedf("TileDB has no type for %v; cast it to a number, a time, text, bytes or a list of numbers", t)
}
