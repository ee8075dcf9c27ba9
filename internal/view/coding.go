package view

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

var codingAttrs = []string{"scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value", "valid_range", "valid_min", "valid_max"}

// IsCoding reports whether an attribute says, by the CF conventions, how stored cells become values.
func IsCoding(name string) bool { return slices.Contains(codingAttrs, name) }

// Coding is how an array's values are stored.
type Coding struct {
	// Counts is the type of the cells, with the sign that an attribute gives them.
	Counts nd.Type
	// Missing are the cells that count as missing, as scalars of that type.
	Missing []nd.Array
	// Unwritten says that the [DefaultFill] is missing too. No attribute says so, and so it is no part of the coding's words.
	Unwritten bool

	stored        nd.Type
	scale, offset float64
	double        bool // the scale or the offset is not a float32
	// The valid ranges, of the cells and of the values.
	cells, values [2]float64
	unclear       []string // the attributes that cannot be applied, in words
}

var unbounded = [2]float64{math.Inf(-1), math.Inf(1)}

func isReal(t nd.Type) bool { return t.Kind == nd.Int || t.Kind == nd.Uint || t.Kind == nd.Float }

// ReadCoding finds an array's coding. A marker or a bound that no cell could have is passed over.
func ReadCoding(info *format.Info, attrs []format.Attr) (Coding, error) {
	c := Coding{stored: info.Type.Native(), Counts: info.Type.Native(), scale: 1, cells: unbounded, values: unbounded}
	given := map[string]nd.Array{}
	for _, a := range attrs {
		switch {
		case !IsCoding(a.Name) || a.Null:
		case a.Err != nil:
			return c, fmt.Errorf("attribute %q: %w", a.Name, a.Err)
		case !isReal(c.stored):
			c.unclear = append(c.unclear, InWords(a))
		default:
			given[a.Name] = a.Value
		}
	}
	switch sign := strings.ToLower(textOf(given["_Unsigned"])); {
	case sign == "true" && c.stored.Kind == nd.Int:
		c.Counts.Kind = nd.Uint
	case sign == "false" && c.stored.Kind == nd.Uint:
		c.Counts.Kind = nd.Int
	}
	c.takeFactor(given, "scale_factor", &c.scale)
	c.takeFactor(given, "add_offset", &c.offset)
	c.takeMissing(given["_FillValue"])
	c.takeMissing(given["missing_value"])
	if info.Masks && isReal(c.stored) {
		c.takeMissing(info.Fill)
	}
	_, stated := given["_FillValue"]
	c.Unwritten = !stated && c.stored.Size > 1 && HasDefaultFill(info) // bytes have too few values to spare one
	c.takeBounds(given["valid_min"], 0)
	c.takeBounds(given["valid_max"], 1)
	c.takeBounds(given["valid_range"], 0, 1)
	slices.Sort(c.unclear)
	return c, nil
}

// InWords is an attribute's name and value.
func InWords(a format.Attr) string {
	words := a.Name
	if !a.Null {
		for cell := range a.Value.Cells() {
			words += fmt.Sprint(" ", a.Value.Value(cell))
		}
	}
	return words
}

func textOf(value nd.Array) string {
	if value.Type.Kind != nd.Invalid {
		if texts, _ := nd.Values[string](value); len(texts) == 1 {
			return strings.TrimSpace(texts[0])
		}
	}
	return ""
}

// numeric is the numbers in an attribute, which may be missing, or spell one as text.
func numeric(value nd.Array) nd.Array {
	if value.Type.IsNumber() {
		return value
	} else if v, err := strconv.ParseFloat(textOf(value), 64); err == nil {
		return nd.Scalar(v)
	}
	return nd.New(nd.Float64, nd.Shape{0})
}

func (c *Coding) takeFactor(given map[string]nd.Array, name string, into *float64) {
	value, ok := given[name]
	if !ok {
		return
	}
	numbers, err := nd.Values[float64](numeric(value))
	if err != nil || len(numbers) != 1 {
		c.unclear = append(c.unclear, InWords(format.Attr{Name: name, Value: value}))
		return
	}
	*into = numbers[0]
	c.double = c.double || !value.Type.Native().Equal(nd.Float32)
}

// asCell is one number of an attribute as a cell would hold it, if any can. A float is rounded as the cells were.
func (c *Coding) asCell(number nd.Array) (nd.Array, bool) {
	for _, t := range []nd.Type{c.stored, c.Counts} {
		if cell, err := number.Convert(t); err == nil && (t.Kind == nd.Float || nd.CheckExact(number, t) == nil) {
			cell.Type = c.Counts
			return cell, true
		}
	}
	return number, false
}

func (c *Coding) takeMissing(attr nd.Array) {
	numbers := numeric(attr)
	for number := range numbers.Cells() {
		if cell, ok := c.asCell(nd.Wrap(numbers.Type, nil, number)); ok {
			c.Missing = append(c.Missing, cell)
		}
	}
}

// takeBounds takes an attribute's numbers as the given ends of a valid range. By
// netCDF's conventions, floats on packed integers bound the values and not the cells.
func (c *Coding) takeBounds(attr nd.Array, ends ...int) {
	numbers := numeric(attr)
	if numbers.Shape.Cells() != int64(len(ends)) {
		return
	}
	for i, number := range slices.Collect(numbers.Cells()) {
		bound, bounded := nd.Wrap(numbers.Type, nil, number), &c.cells
		if c.Scaled() && attr.Type.Kind == nd.Float && c.stored.Kind != nd.Float {
			bounded = &c.values
		} else {
			bound, _ = c.asCell(bound)
		}
		if v, err := nd.Values[float64](bound); err == nil && !math.IsNaN(v[0]) {
			bounded[ends[i]] = v[0]
		}
	}
}

// Scaled reports whether the values differ from the cells that are not missing.
func (c *Coding) Scaled() bool { return c.scale != 1 || c.offset != 0 }

// Single reports whether a float32 loses nothing of the cells or of their packing.
func (c *Coding) Single() bool {
	return nd.Lossless(c.Counts, nd.Float32) && (!c.double || !c.Scaled())
}

func (c *Coding) result() nd.Type {
	if c.Single() {
		return nd.Float32
	}
	return nd.Float64
}

// Check fails if the coding cannot be applied.
func (c *Coding) Check() error {
	if c.unclear != nil {
		return format.Unsupportedf("%v cannot be decoded by %q", c.stored, c.unclear)
	}
	return nil
}

// String is alike for all ways of saying the same, and empty if the cells are the values.
func (c *Coding) String() string {
	var words, missing []string
	if c.Scaled() {
		words = append(words, fmt.Sprintf("scale_factor %v, add_offset %v", c.scale, c.offset))
	}
	if c.Counts.Kind != c.stored.Kind {
		words = append(words, fmt.Sprintf("%v taken as %v", c.stored, c.Counts))
	}
	for _, cell := range c.Missing {
		value := cell.Value(cell.Data)
		if single, ok := value.(float32); ok { // 1e20 is another number in each precision
			value = float64(single)
		}
		missing = append(missing, fmt.Sprint(value))
	}
	slices.Sort(missing)
	// NaN is missing anyway.
	if missing = slices.DeleteFunc(slices.Compact(missing), func(word string) bool { return word == "NaN" }); len(missing) > 0 {
		words = append(words, "missing "+strings.Join(missing, " and "))
	}
	if c.cells != unbounded {
		words = append(words, fmt.Sprint("valid ", c.cells))
	}
	if c.values != unbounded {
		words = append(words, fmt.Sprint("valid ", c.values, " once unpacked"))
	}
	return strings.Join(append(words, c.unclear...), ", ")
}

// Applies reports whether there is anything to decode. Integers do not become floats for their default fill value alone.
func (c *Coding) Applies() bool { return c.String() != "" || c.Unwritten && c.stored.Kind == nd.Float }

// markers is all cells that count as missing.
func (c *Coding) markers() []nd.Array {
	if !c.Unwritten {
		return c.Missing
	}
	fill, _ := DefaultFill(c.stored)
	fill.Type = c.Counts
	return append(slices.Clip(c.Missing), fill)
}

// Pack is the reverse of Apply. It rounds values to the step of a scale, and refuses those that no cell can stand for.
func (c *Coding) Pack(values []float64) (nd.Array, error) {
	counts := slices.Clone(values)
	for i, v := range values {
		if math.IsNaN(v) && len(c.Missing) > 0 {
			counts[i] = 0
		} else if counts[i] = (v - c.offset) / c.scale; c.Scaled() && c.Counts.Kind != nd.Float {
			counts[i] = math.RoundToEven(counts[i])
		}
	}
	cells, err := nd.From(counts).Convert(c.Counts)
	if err == nil && c.Counts.Kind != nd.Float {
		err = nd.CheckExact(nd.From(counts), c.Counts)
	}
	if err != nil {
		return cells, fmt.Errorf("packed by %s: %w", c, err)
	}
	for i, v := range values {
		if math.IsNaN(v) && len(c.Missing) > 0 {
			copy(cells.Data[i*c.Counts.Size:], c.Missing[0].Data)
		}
	}
	if err := c.Apply(nd.From(counts), cells); err != nil {
		return cells, err
	}
	for i, v := range values {
		if math.IsNaN(counts[i]) && !math.IsNaN(v) {
			return cells, format.Markf(nd.ErrConvert, "%v would count as missing, by %s", v, c)
		}
	}
	cells.Type = c.stored
	return cells, nil
}
