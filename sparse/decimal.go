package sparse

import (
	"bytes"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

var errDecimal = format.Unsupportedf("TileDB has no decimals; state its type: a float, which rounds, an integer, or text")

// importDecimals is a column of decimals as their exact text, ready to convert to a type.
func importDecimals(a arrow.Array, to nd.Type) (c column.Column, _ error) {
	whole := to.Kind == nd.Int || to.Kind == nd.Uint
	if !whole && to.Kind != nd.Float && to.Kind != nd.String {
		return c, errDecimal
	}
	scale := int64(a.DataType().(arrow.DecimalType).GetScale())
	if max(scale, -scale) > 1000 {
		return c, format.Markf(format.ErrLimit, "its scale is %d; the limit is 1000", scale)
	}
	unit := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(scale, -scale)), nil))
	if scale > 0 {
		unit.Inv(unit)
	}
	var value big.Rat
	for i := range a.Len() {
		switch a := a.(type) {
		case *array.Decimal32:
			value.SetInt64(int64(a.Value(i)))
		case *array.Decimal64:
			value.SetInt64(int64(a.Value(i)))
		case *array.Decimal128:
			value.SetInt(a.Value(i).BigInt())
		case *array.Decimal256:
			value.SetInt(a.Value(i).BigInt())
		}
		text := []byte(value.Mul(&value, unit).FloatString(int(max(scale, 0))))
		if whole && !value.IsInt() && a.IsValid(i) {
			return c, &RowError{Row: int64(i), Err: format.Markf(nd.ErrConvert, "%s is not a value of %v", text, to)}
		} else if whole {
			text, _, _ = bytes.Cut(text, []byte("."))
		}
		c.Add(text)
	}
	if a.NullN() > 0 {
		c.Valid = flags(a.Len(), a.IsValid)
	}
	return c, nil
}
