package netcdf

import (
	"context"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// The attributes in which netCDF and HDF5's dimension scales keep their books.
const (
	propertiesAttr  = "_NCProperties"
	classicAttr     = "_nc3_strict"
	idAttr          = "_Netcdf4Dimid"       // on a scale: its number
	coordinatesAttr = "_Netcdf4Coordinates" // the number of each axis's scale
	scalesAttr      = "DIMENSION_LIST"      // for each axis, a list of references to scales
	usersAttr       = "REFERENCE_LIST"      // on a scale: records of a variable and an axis
	labelsAttr      = "DIMENSION_LABELS"
	classAttr       = "CLASS"
	nameAttr        = "NAME"

	fillAttr = "_FillValue"
)

// What a scale has as its classAttr, and how its nameAttr starts if it holds no coordinates.
const (
	scaleClass = "DIMENSION_SCALE"
	bareName   = "This is a netCDF dimension but not a netCDF variable"
)

type attrs []format.Attr

func attrsOf(ctx context.Context, o format.Object) (attrs, error) { return o.Attrs(ctx) }

func (a attrs) has(name string) bool {
	return slices.ContainsFunc(a, func(attr format.Attr) bool { return attr.Name == name })
}

// get is an attribute's value, which has no cells if it is missing.
func (a attrs) get(name string) (nd.Array, error) {
	for _, attr := range a {
		if attr.Name == name {
			return attr.Value, attr.Err
		}
	}
	return nd.New(nd.Text, nd.Shape{0}), nil
}

// values gives nil for an attribute that is missing, or of another kind than T.
func values[T nd.Element](a attrs, name string) []T {
	value, err := a.get(name)
	if err != nil {
		return nil
	}
	all, _ := nd.Values[T](value)
	return all
}

func (a attrs) isScale() bool {
	return slices.Equal(values[string](a, classAttr), []string{scaleClass})
}

// isBareDimension reports whether a scale holds no coordinates.
func (a attrs) isBareDimension() bool {
	name := values[string](a, nameAttr)
	return len(name) == 1 && strings.HasPrefix(name[0], bareName)
}

// marked reports whether only netCDF would have written the attributes.
func (a attrs) marked() bool {
	return a.has(propertiesAttr) || a.has(classicAttr) || a.has(idAttr) || a.isBareDimension()
}

// shown is the attributes that netCDF lists. It stores one number as a list of
// one, and the empty text as an attribute with no cells.
func (a attrs) shown() []format.Attr {
	hidden := []string{propertiesAttr, classicAttr, idAttr, coordinatesAttr, scalesAttr, usersAttr, labelsAttr}
	if a.isScale() {
		hidden = append(hidden, classAttr, nameAttr)
	}
	var shown []format.Attr
	for _, attr := range a {
		switch {
		case slices.Contains(hidden, attr.Name):
			continue
		case attr.Err != nil:
		case attr.Null && attr.Value.Type.Kind == nd.Bytes:
			attr = format.Attr{Name: attr.Name, Value: nd.Scalar("")}
		case slices.Equal(attr.Value.Shape, nd.Shape{1}):
			attr.Value, _ = attr.Value.Refit(nil)
			attr.Tag = nil
		case attr.Value.Type.Kind == nd.Bytes: // to netCDF it is just text
			attr.Tag = nil
		}
		shown = append(shown, attr)
	}
	return shown
}
