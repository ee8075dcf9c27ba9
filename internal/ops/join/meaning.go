package join

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/nd"
)

// The attributes of the CF conventions that say what cells stand for.
var (
	packingAttrs = append([]string{"scale_factor", "add_offset", "_Unsigned"}, convention.ValueAttrs...)
	unitAttrs    = []string{"units", "calendar"}
	flagAttrs    = []string{"flag_values", "flag_masks", "flag_meanings"}
)

// IsPacking reports whether an attribute says how stored cells become values.
func IsPacking(name string) bool { return slices.Contains(packingAttrs, name) }

// Meaning is what an array's cells stand for. Its exported fields, which encode as
// JSON, are enough to compare others with it and to convert others to it.
type Meaning struct {
	Type     nd.Type // of the cells, in the machine's byte order
	Packing  string  // in words; empty if the cells are the values
	Units    string
	Calendar string // of a time
	Flags    string // the names of coded values, in words
	Marker   []byte // a cell that counts as missing, if one is known
	Made     bool   // it is that of converted cells, and of no file

	counts        nd.Type // Type, but unsigned if an attribute says so
	scale, offset float64
	missing       []float64
	missingBits   []uint64 // of 64-bit integers, which a float cannot tell apart
	valid         [2]float64
	validUnpacked bool // the valid range is of values, not of cells
	double        bool // the scale or the offset is wider than a float32
	unclear       bool // an attribute cannot be applied
}

// MeaningOf reads an array's meaning, and the attributes that give it among the others.
func MeaningOf(ctx context.Context, a *object.Array) (Meaning, []format.Attr, error) {
	attrs, err := a.Stored.Attrs(ctx)
	if err != nil {
		return Meaning{}, nil, err
	}
	attrs = convention.WithMask(attrs, a.Data.Info())
	m := Meaning{Type: a.Type(), counts: a.Type(), scale: 1, valid: [2]float64{math.Inf(-1), math.Inf(1)}}
	if m.Type.Kind == nd.Int && strings.EqualFold(textOf(attrs, "_Unsigned"), "true") {
		m.counts.Kind = nd.Uint
	}
	var unclear, flags []string
	for _, attr := range attrs {
		switch isFlag := slices.Contains(flagAttrs, attr.Name); {
		case !isFlag && !IsPacking(attr.Name) && !slices.Contains(unitAttrs, attr.Name):
		case attr.Err != nil:
			return m, nil, fmt.Errorf("attribute %q: %w", attr.Name, attr.Err)
		case isFlag:
			flags = append(flags, inWords(attr))
		case IsPacking(attr.Name) && !m.take(attr):
			unclear = append(unclear, inWords(attr))
		}
	}
	if m.Type.Labels != nil {
		flags = append(flags, fmt.Sprint(m.Type.Labels))
	}
	slices.Sort(flags)
	slices.Sort(unclear)
	m.Flags, m.unclear = strings.Join(flags, ", "), unclear != nil
	dated := attrs
	if textOf(attrs, "units") == "" {
		if dated, err = boundedBy(ctx, a); err != nil {
			return m, nil, err
		}
	}
	if m.Units = strings.ToValidUTF8(textOf(dated, "units"), "\uFFFD"); m.isTime() {
		m.Calendar = calendarNamed(textOf(dated, "calendar"))
	}
	m.Packing = strings.Join(append(m.packing(), unclear...), ", ")
	return m, attrs, nil
}

// boundedBy gives the attributes of the coordinate whose bounds an array holds, if it
// does. Bounds are in their coordinate's units, and need not say so.
func boundedBy(ctx context.Context, a *object.Array) ([]format.Attr, error) {
	if shape := a.Shape(); len(shape) == 0 || shape[len(shape)-1] != 2 || a.Dims() == nil || a.Name == "/" {
		return nil, nil
	}
	parent, err := a.Container.Lookup(ctx, path.Dir(a.Name))
	group, ok := parent.(format.Group)
	if err != nil || !ok {
		return nil, err
	}
	links, err := group.Links(ctx)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		var attrs []format.Attr
		member, err := group.Open(ctx, link)
		if err == nil {
			attrs, err = member.Attrs(ctx)
		}
		if err = format.UnlessDamage(err); err != nil {
			return nil, err
		}
		if name := path.Base(a.Name); textOf(attrs, "bounds") == name || textOf(attrs, "climatology") == name {
			return attrs, nil
		}
	}
	return nil, nil
}

func textOf(attrs []format.Attr, name string) string {
	i := slices.IndexFunc(attrs, func(a format.Attr) bool { return a.Name == name })
	if i < 0 || attrs[i].Null {
		return ""
	}
	return strings.TrimSpace(convention.TextOf(attrs[i]))
}

func inWords(a format.Attr) string {
	words := a.Name
	if !a.Null {
		for cell := range a.Value.Cells() {
			words += fmt.Sprint(" ", a.Value.Value(cell))
		}
	}
	return words
}

func isInteger(t nd.Type) bool { return t.Kind == nd.Int || t.Kind == nd.Uint }
func isReal(t nd.Type) bool    { return isInteger(t) || t.Kind == nd.Float }

func (m *Meaning) isTime() bool   { return strings.Contains(m.Units, " since ") }
func (m *Meaning) isScaled() bool { return m.scale != 1 || m.offset != 0 }

// take notes one of packingAttrs, and reports whether it makes sense.
func (m *Meaning) take(a format.Attr) bool {
	if a.Name == "_Unsigned" {
		return m.Type.Kind != nd.Uint || !strings.EqualFold(convention.TextOf(a), "false")
	}
	if a.Null || !isReal(a.Value.Type) || !isReal(m.Type) {
		return false
	}
	values, err := nd.Values[float64](a.Value)
	switch one := len(values) == 1; {
	case err != nil:
		return false
	case a.Name == "_FillValue" || a.Name == "missing_value":
		for cell := range a.Value.Cells() {
			m.takeMissing(nd.Wrap(a.Value.Type, nil, cell))
		}
	case a.Name == "scale_factor" && one:
		m.scale, m.double = values[0], m.double || a.Value.Type.Size > 4
	case a.Name == "add_offset" && one:
		m.offset, m.double = values[0], m.double || a.Value.Type.Size > 4
	case a.Name == "valid_min" && one:
		m.valid[0] = m.limit(values[0], a.Value.Type)
	case a.Name == "valid_max" && one:
		m.valid[1] = m.limit(values[0], a.Value.Type)
	case a.Name == "valid_range" && len(values) == 2:
		m.valid = [2]float64{m.limit(values[0], a.Value.Type), m.limit(values[1], a.Value.Type)}
	default:
		return false
	}
	return true
}

// takeMissing passes over a value that no cell can have, and NaN, which is missing anyway.
func (m *Meaning) takeMissing(value nd.Array) {
	cell, err := value.Convert(m.Type)
	if err != nil {
		cell, err = value.Convert(m.counts)
	}
	if err != nil || nd.CheckExact(value, cell.Type) != nil {
		return
	}
	if m.Marker == nil {
		m.Marker = cell.Data
	}
	cell.Type = m.counts
	number, err := nd.Values[float64](cell)
	switch {
	case isInteger(m.Type) && m.Type.Size == 8:
		m.missingBits = append(m.missingBits, binary.LittleEndian.Uint64(cell.Data))
	case err == nil && !math.IsNaN(number[0]):
		m.missing = append(m.missing, number[0])
	}
}

// limit is an end of the valid range, as the cells would hold it.
func (m *Meaning) limit(value float64, given nd.Type) float64 {
	switch {
	case given.Kind == nd.Float && isInteger(m.Type):
		m.validUnpacked = true
	case m.counts.Kind != m.Type.Kind && value < 0:
		return value + math.Ldexp(1, 8*m.Type.Size)
	case m.Type.Equal(nd.Float32):
		return float64(float32(value))
	}
	return value
}

// notATime is how NumPy and xarray mark a missing time, with or without an attribute.
const notATime = 1 << 63

// packing words what was taken, alike for all ways of saying the same.
func (m *Meaning) packing() (words []string) {
	if m.isScaled() {
		words = append(words, fmt.Sprintf("scale_factor %v, add_offset %v", m.scale, m.offset))
	}
	if m.counts.Kind != m.Type.Kind {
		words = append(words, fmt.Sprint("unsigned ", m.Type))
	}
	var missing []string
	for _, value := range m.missing {
		if isInteger(m.Type) {
			missing = append(missing, fmt.Sprint(int64(value)))
		} else {
			missing = append(missing, fmt.Sprint(value))
		}
	}
	for _, bits := range m.missingBits {
		if m.counts.Kind == nd.Uint {
			missing = append(missing, fmt.Sprint(bits))
		} else if bits != notATime || !m.isTime() {
			missing = append(missing, fmt.Sprint(int64(bits)))
		}
	}
	if slices.Sort(missing); missing != nil {
		words = append(words, "missing "+strings.Join(slices.Compact(missing), " and "))
	}
	if !math.IsInf(m.valid[0], -1) || !math.IsInf(m.valid[1], 1) {
		words = append(words, fmt.Sprint("valid ", m.valid))
		if m.validUnpacked && m.isScaled() {
			words = append(words, "once unpacked")
		}
	}
	return words
}

// Differs says how the cells of m and of other mean different things, or is empty if they
// do not. Their types may still differ.
func (m *Meaning) Differs(other *Meaning) string {
	for _, d := range [][3]string{
		{"flags", m.Flags, other.Flags}, {"units", m.Units, other.Units},
		{"calendars", m.Calendar, other.Calendar}, {"packing", m.Packing, other.Packing},
	} {
		if d[1] != d[2] {
			return fmt.Sprintf("different %s (%q and %q)", d[0], cmp.Or(d[1], "none"), cmp.Or(d[2], "none"))
		}
	}
	return ""
}

// Decoded is the meaning of m's values as a type, with NaN for those that are
// missing. Cells that are not real numbers have nothing to decode.
func (m *Meaning) Decoded(t nd.Type) Meaning {
	if !isReal(m.Type) {
		return *m
	}
	to := Meaning{Type: t, Units: m.Units, Calendar: m.Calendar, Flags: m.Flags, Made: true}
	if nan, err := nd.Scalar(math.NaN()).Convert(t); err == nil {
		to.Marker = nan.Data
	}
	return to
}
