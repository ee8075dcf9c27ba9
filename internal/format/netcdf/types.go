package netcdf

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

func checkName(name string) error {
	const longest = 256
	if name == "." || len(name) > longest || strings.Contains(name, "/") || !utf8.ValidString(name) {
		return format.Unsupportedf("netCDF cannot have the name %.300q: a name is at most %d bytes of UTF-8, with no slash", name, longest)
	}
	return nil
}

// atomic is the type of netCDF's own that holds every value of t.
func atomic(t nd.Type) (_ nd.Type, ok bool) {
	switch {
	case t.Kind == nd.Bool:
		return nd.Int8, true
	case t.Kind == nd.Float && t.Size == 2:
		return nd.Float32, true
	case t.Kind == nd.Runes, t.Kind == nd.Bytes && t.Size > 1:
		return nd.Text, true
	case t.Kind == nd.Int, t.Kind == nd.Uint:
		return t, t.Labels == nil
	}
	return t, t.Kind == nd.Float && t.Size <= 8 || t.Kind == nd.Bytes || t.Kind == nd.String || t.Kind == nd.JSON
}

// isClassic reports whether the classic data model has an atomic type.
func isClassic(t nd.Type) bool {
	return t.Kind == nd.Float || t.Kind == nd.Bytes || t.Kind == nd.Int && t.Size < 8 && t.Labels == nil
}

// isUserDefined reports whether netCDF has such a type, once that has been given a name.
func isUserDefined(t nd.Type) bool {
	return t.Labels != nil || slices.Contains([]nd.Kind{nd.Record, nd.List, nd.Opaque, nd.Complex}, t.Kind)
}

func unsupportedType(t nd.Type) error {
	if t.Kind == nd.Time || t.Kind == nd.Duration {
		return format.Unsupportedf("netCDF has no type %v; store numbers with units, such as \"days since 2000-01-01\"", t)
	}
	return format.Unsupportedf("type %v cannot be written to netCDF, which takes real numbers and text", t)
}

// adapt gives an attribute of the item the form in which netCDF reads it.
func (it *item) adapt(a format.Attr) (_ format.Attr, err error) {
	t := a.Value.Type
	to, ok := atomic(t)
	isText := to.Kind == nd.String || to.Kind == nd.Bytes
	switch {
	case a.Tag != nil && isUserDefined(t): // it is a copy, and so is its type
		return a, nil
	case !ok:
		return a, unsupportedType(t)
	case a.Null:
		return a, nil
	case len(a.Value.Shape) > 1:
		return a, format.Unsupportedf("in netCDF it can have one axis, and it has %d", len(a.Value.Shape))
	case a.Name == fillAttr && it.cells != nil:
		if fill, err := asFill(a.Value, it.cells.Info().Type); err == nil {
			return format.Attr{Name: a.Name, Value: fill}, nil
		} else if !it.copied {
			return a, err
		}
	case isText && len(a.Value.Shape) == 0:
		return asChars(a), nil
	}
	if !isText && !to.Equal(t) {
		a.Tag = nil
		a.Value, err = a.Value.Convert(to)
	}
	return a, err
}

// asChars makes ASCII text the characters that every netCDF program reads.
func asChars(a format.Attr) format.Attr {
	texts, _ := nd.Values[string](a.Value)
	if a.Value.Type.Kind == nd.Bytes || len(texts) != 1 || texts[0] == "" ||
		strings.ContainsFunc(texts[0], func(r rune) bool { return r == 0 || r >= utf8.RuneSelf }) {
		return a
	}
	return chars(a.Name, texts[0])
}

func chars(name, text string) format.Attr {
	return format.Attr{Name: name, Value: nd.Wrap(nd.Type{Kind: nd.Bytes, Size: len(text), ASCII: true}, nil, []byte(text))}
}

// asFill is the value of a fillAttr, which must have its variable's type.
func asFill(value nd.Array, t nd.Type) (nd.Array, error) {
	shape := nd.Shape{1}
	if t.Kind == nd.Bytes {
		shape = nil
	}
	one, ok := value.Refit(shape)
	if !ok {
		return one, fmt.Errorf("it must be one value, not %v", value)
	}
	if err := nd.CheckExact(one, t.Native()); err != nil {
		return one, err
	}
	return one.Convert(t.Native())
}
