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
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// The attributes of the CF conventions that say what cells stand for.
var (
	unitAttrs = []string{"units", "calendar"}
	flagAttrs = []string{"flag_values", "flag_masks", "flag_meanings"}
)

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

	coding view.Coding
}

// MeaningOf reads an array's meaning, and the attributes that give it among the others.
func MeaningOf(ctx context.Context, a *object.Array) (Meaning, []format.Attr, error) {
	attrs, err := a.Stored.Attrs(ctx)
	if err != nil {
		return Meaning{}, nil, err
	}
	attrs = convention.WithMask(attrs, a.Data.Info())
	m := Meaning{Type: a.Type()}
	if m.coding, err = view.ReadCoding(a.Data.Info(), attrs); err != nil {
		return m, nil, err
	}
	var flags []string
	for _, attr := range attrs {
		switch isFlag := slices.Contains(flagAttrs, attr.Name); {
		case !isFlag && !slices.Contains(unitAttrs, attr.Name):
		case attr.Err != nil:
			return m, nil, fmt.Errorf("attribute %q: %w", attr.Name, attr.Err)
		case isFlag:
			flags = append(flags, view.InWords(attr))
		}
	}
	if m.Type.Labels != nil {
		flags = append(flags, fmt.Sprint(m.Type.Labels))
	}
	slices.Sort(flags)
	m.Flags = strings.Join(flags, ", ")
	dated := attrs
	if textOf(attrs, "units") == "" {
		if dated, err = boundedBy(ctx, a); err != nil {
			return m, nil, err
		}
	}
	if m.Units = strings.ToValidUTF8(textOf(dated, "units"), "\uFFFD"); m.IsTime() {
		m.Calendar = calendarNamed(textOf(dated, "calendar"))
	}
	if len(m.coding.Missing) > 0 {
		m.Marker = m.coding.Missing[0].Data
	}
	m.coding.Missing = slices.DeleteFunc(m.coding.Missing, func(cell nd.Array) bool { return m.isNotATime(cell.Data) })
	m.Packing = m.coding.String()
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

func isInteger(t nd.Type) bool { return t.Kind == nd.Int || t.Kind == nd.Uint }
func isReal(t nd.Type) bool    { return isInteger(t) || t.Kind == nd.Float }

// IsCoded reports whether decoding could change any cell's value.
func (m *Meaning) IsCoded() bool { return m.coding.Applies() }

// Stated is what the attributes alone say of the cells, which any copy keeps.
func (m *Meaning) Stated() *Meaning {
	stated := *m
	stated.coding.Unwritten = false
	return &stated
}

// IsTime reports whether the cells count from an epoch.
func (m *Meaning) IsTime() bool { return strings.Contains(m.Units, " since ") }

// isNotATime reports whether a cell is how NumPy and xarray mark a missing time, with or without an attribute.
func (m *Meaning) isNotATime(cell []byte) bool {
	return m.Type.Kind == nd.Int && m.Type.Size == 8 && int64(binary.LittleEndian.Uint64(cell)) == nd.NaT && m.IsTime()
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
