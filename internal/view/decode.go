package view

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// codingAttrs say, by the CF conventions, what the stored cells of an array mean.
var codingAttrs = []string{"scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value", "valid_range", "valid_min", "valid_max"}

// Decode views the values that d's cells mean: floats, with NaN for those that are missing.
// The view lacks the attributes that it has applied. If there are none to apply, it is d itself.
func Decode(ctx context.Context, d format.Dataset) (format.Dataset, error) {
	info := d.Info()
	if t := info.Type; t.Kind != nd.Int && t.Kind != nd.Uint && t.Kind != nd.Float || t.Labels != nil {
		return d, nil
	}
	attrs, err := d.Attrs(ctx)
	if err != nil {
		return nil, err
	}
	c, err := readCoding(info, attrs)
	if err != nil || c.isIdentity() {
		return d, err
	}
	m, err := newMapped(d, c.result(), c.converter())
	return &plain{m, m.info}, err
}

// plain is a dataset whose cells mean just what they are.
type plain struct {
	format.Dataset
	info format.Info
}

func (d *plain) Info() *format.Info { return &d.info }

func (d *plain) Attrs(ctx context.Context) ([]format.Attr, error) {
	attrs, err := d.Dataset.Attrs(ctx)
	return slices.DeleteFunc(slices.Clone(attrs), func(a format.Attr) bool { return slices.Contains(codingAttrs, a.Name) }), err
}

// coding is how numbers are stored.
type coding struct {
	stored        nd.Type
	unsigned      bool // signed cells stand for unsigned ones
	scale, offset float64
	packed, wide  bool // there is a scale or an offset; one is not a float32
	missing       []nd.Array
	// The valid ranges, of the stored cells and of the values.
	low, high, least, most float64
}

func readCoding(info *format.Info, attrs []format.Attr) (*coding, error) {
	c := &coding{stored: info.Type.Native(), scale: 1, low: math.Inf(-1), high: math.Inf(1), least: math.Inf(-1), most: math.Inf(1)}
	given := map[string]nd.Array{}
	for _, a := range attrs {
		if !slices.Contains(codingAttrs, a.Name) || a.Null {
			continue
		} else if a.Err != nil {
			return nil, fmt.Errorf("attribute %q: %w", a.Name, a.Err)
		}
		given[a.Name] = a.Value
	}
	c.unsigned = c.stored.Kind == nd.Int && strings.EqualFold(textOf(given["_Unsigned"]), "true")
	for name, into := range map[string]*float64{"scale_factor": &c.scale, "add_offset": &c.offset} {
		if value, ok := given[name]; ok {
			numbers, err := nd.Values[float64](numeric(value))
			if err != nil || len(numbers) != 1 {
				return nil, format.Unsupportedf("its attribute %s is not one number, so its values cannot be decoded", name)
			}
			*into, c.packed, c.wide = numbers[0], true, c.wide || !value.Type.Native().Equal(nd.Float32)
		}
	}
	if c.missing = []nd.Array{c.asStored(given["_FillValue"]), c.asStored(given["missing_value"])}; info.Masks {
		c.missing = append(c.missing, c.asStored(info.Fill))
	}
	c.bound(given["valid_min"], &c.low, &c.least, 0, 1)
	c.bound(given["valid_max"], &c.high, &c.most, 0, 1)
	c.bound(given["valid_range"], &c.low, &c.least, 0, 2)
	c.bound(given["valid_range"], &c.high, &c.most, 1, 2)
	return c, nil
}

func textOf(value nd.Array) string {
	if value.Type.Kind != nd.Invalid {
		if texts, _ := nd.Values[string](value); len(texts) == 1 {
			return texts[0]
		}
	}
	return ""
}

// numeric is the numbers in an attribute, which may be missing, or spell one as text.
func numeric(value nd.Array) nd.Array {
	if value.Type.IsNumber() {
		return value
	} else if v, err := strconv.ParseFloat(strings.TrimSpace(textOf(value)), 64); err == nil {
		return nd.Scalar(v)
	}
	return nd.New(nd.Float64, nd.Shape{0})
}

// asStored makes the numbers in an attribute comparable with the cells.
func (c *coding) asStored(value nd.Array) nd.Array {
	value = numeric(value)
	if c.stored.Kind != nd.Float && (!c.unsigned || value.Type.Kind != nd.Int) {
		return value
	}
	same, err := value.Convert(c.stored)
	if err != nil {
		return value
	} else if c.unsigned {
		same.Type.Kind = nd.Uint
	}
	return same
}

// bound takes one of the n numbers of an attribute as an end of a valid range. By
// netCDF's conventions, floats on packed integers bound the values and not the cells.
func (c *coding) bound(attr nd.Array, ofCells, ofValues *float64, i, n int) {
	numbers, _ := nd.Values[float64](c.asStored(attr))
	switch {
	case len(numbers) != n || math.IsNaN(numbers[i]):
	case c.packed && attr.Type.Kind == nd.Float && c.stored.Kind != nd.Float:
		*ofValues = numbers[i]
	default:
		*ofCells = numbers[i]
	}
}

func (c *coding) isIdentity() bool {
	bounded := slices.ContainsFunc([]float64{c.low, c.high}, func(v float64) bool { return !math.IsInf(v, 0) })
	return !c.packed && !c.unsigned && !bounded && len(exactly[float64](c.missing))+len(exactly[int64](c.missing))+len(exactly[uint64](c.missing)) == 0
}

// result is the narrowest float that loses nothing of the cells or of the packing.
func (c *coding) result() nd.Type {
	if !c.wide && (c.stored.Size <= 2 || c.stored.Equal(nd.Float32)) {
		return nd.Float32
	}
	return nd.Float64
}

type wide interface{ int64 | uint64 | float64 }

// exactly is the numbers in some arrays that a W can be equal to.
func exactly[W wide](arrays []nd.Array) (all []W) {
	for _, a := range arrays {
		for cell := range a.Cells() {
			one := nd.Wrap(a.Type, nil, cell)
			if v, err := nd.Values[W](one); err == nil && nd.CheckExact(one, nd.TypeOf[W]()) == nil && !math.IsNaN(float64(v[0])) {
				all = append(all, v[0])
			}
		}
	}
	return all
}

func (c *coding) converter() func(dst, src nd.Array) error {
	switch {
	case c.stored.Kind == nd.Float:
		return convertAs[float64](c)
	case c.stored.Kind == nd.Uint || c.unsigned:
		return convertAs[uint64](c)
	}
	return convertAs[int64](c)
}

// convertAs decodes cells through a type that holds them exactly, a batch at a time.
func convertAs[W wide](c *coding) func(dst, src nd.Array) error {
	const batch = 4096
	missing := exactly[W](c.missing)
	return func(dst, src nd.Array) error {
		if c.unsigned {
			src.Type.Kind = nd.Uint
		}
		most := min(src.Shape.Cells(), batch)
		cells, values := make([]W, most), make([]float64, most)
		for box := range nd.Slabs(src.Shape, batch).Touched(src.Shape.All()) {
			box = box.Intersect(src.Shape.Box())
			part, shape := box.Selection(), box.Shape()
			n := shape.Cells()
			if err := nd.Copy(shaped(cells[:n], shape), src.Slice(part)); err != nil {
				return err
			}
			for i, cell := range cells[:n] {
				v := float64(float64(cell)*c.scale) + c.offset // not fused, so that all machines agree
				if float64(cell) < c.low || float64(cell) > c.high || v < c.least || v > c.most || slices.Contains(missing, cell) {
					v = math.NaN()
				}
				values[i] = v
			}
			if err := nd.Copy(dst.Slice(part), shaped(values[:n], shape)); err != nil {
				return err
			}
		}
		return nil
	}
}

func shaped[W wide](values []W, shape nd.Shape) nd.Array {
	return nd.Wrap(nd.TypeOf[W](), shape, nd.From(values).Data)
}
