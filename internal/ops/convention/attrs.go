// Package convention holds the records in which a copy keeps what its format has no words for.
package convention

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// AxisNamesAttr is where HDF5 keeps an array's Dims, which travel as such.
const AxisNamesAttr = "DIMENSION_LABELS"

// maskAttr gives the value that marks missing cells.
const maskAttr = "_FillValue"

// ValueAttrs hold values of their array by the CF conventions, and so must have its type.
var ValueAttrs = []string{maskAttr, "missing_value", "valid_min", "valid_max", "valid_range"}

// SettingsAttr names the attribute in which a copy keeps what is particular to the
// format that it came from, as a JSON object of settings, for a copy back.
func SettingsAttr(format string) string { return "NDSLAB_" + strings.ToUpper(format) }

// HoldsSettings reports whether an attribute is the settingsAttr of some format.
func HoldsSettings(a format.Attr) bool {
	return strings.HasPrefix(a.Name, SettingsAttr("")) && json.Unmarshal([]byte(TextOf(a)), new(map[string]string)) == nil
}

// TextOf is the value of an attribute that is one text, or else "".
func TextOf(a format.Attr) string {
	if a.Err != nil || a.Value.Shape.Cells() != 1 {
		return ""
	}
	if texts, err := nd.Values[string](a.Value); err == nil && len(texts) == 1 {
		return texts[0]
	}
	return ""
}

// IsRecord reports whether an attribute is a copy's record of links, a file or a type.
func IsRecord(a format.Attr) bool {
	_, file := fileIn(a)
	_, typ := TypeIn(a)
	return file || typ || linksIn(a) != nil
}

// IsEmptyList reports whether an attribute is JSON's [], which has no type to read as an array of.
func IsEmptyList(a format.Attr) bool {
	return a.Err == nil && a.Value.Type.Kind == nd.JSON && len(a.Value.Shape) == 0 && TextOf(a) == "[]"
}

// EmptyList is what h5py and NumPy make of [].
func EmptyList() nd.Array { return nd.New(nd.Float64, nd.Shape{0}) }

// WithMask adds the attribute that marks missing cells, for an array whose fill value does that.
func WithMask(attrs []format.Attr, info *format.Info) []format.Attr {
	if !info.Masks {
		return attrs
	}
	mask := format.Attr{Name: maskAttr}
	mask.Value, mask.Err = info.Fill.Convert(info.Type.Native())
	i := slices.IndexFunc(attrs, func(a format.Attr) bool { return a.Name == maskAttr })
	if i < 0 {
		return append(slices.Clip(attrs), mask)
	}
	if stated, ok := attrs[i].Value.Refit(nil); ok && attrs[i].Err == nil && mask.Err == nil {
		if stated, err := stated.Convert(mask.Value.Type); err == nil && compare.Cells(stated, mask.Value, compare.Tolerance{}).Count == 0 {
			return attrs
		}
	}
	return slices.Replace(slices.Clone(attrs), i, i+1, mask) // xarray goes by the fill value
}

// ZarrAxesAttr is where xarray names the axes in Zarr 2. There it is read as an array's Dims.
const ZarrAxesAttr = "_ARRAY_DIMENSIONS"

// UnsignedAttr says, in netCDF, that an array's signed integers stand for unsigned ones.
const UnsignedAttr = "_Unsigned"

// WithDefaultMask states the mark of missing cells that netCDF takes from the type of an array, which another type would lose.
func WithDefaultMask(attrs []format.Attr, info *format.Info) []format.Attr {
	stated := slices.ContainsFunc(attrs, func(a format.Attr) bool { return a.Name == maskAttr })
	if stated || info.Type.Kind == nd.Float || !view.HasDefaultFill(info) { // that of floats is the same in each
		return attrs
	}
	mask, _ := view.DefaultFill(info.Type)
	return append(slices.Clip(attrs), format.Attr{Name: maskAttr, Value: mask})
}

// Restates reports whether an attribute of an array's copy says only what the array does in another way.
func Restates(a format.Attr, info *format.Info) bool {
	if a.Name == ZarrAxesAttr && a.Err == nil {
		names, err := nd.Values[string](a.Value)
		return err == nil && info.Dims != nil && slices.Equal(names, info.Dims)
	}
	implied := WithDefaultMask(nil, info)
	value, single := a.Value.Refit(nil)
	return a.Name == maskAttr && a.Err == nil && len(implied) > 0 && single && value.Type.IsNumber() &&
		compare.Cells(value, implied[0].Value, compare.Tolerance{}).Count == 0
}
