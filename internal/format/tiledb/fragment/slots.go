package fragment

import (
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
)

// Layout is the fields that a fragment stores. Its metadata has a slot for each:
// the attributes, from 0; the zipped coordinates of versions before 5; the
// dimensions; then the cells' times, and their delete times and conditions.
type Layout struct {
	Schema  *schema.Schema
	Version uint32
	Timed   bool // it has TimeSlot
	Marked  bool // it has DeleteTimeSlot and DeleteIndexSlot
}

func (l Layout) coordsSlot() int { return len(l.Schema.Attrs) }

// DimSlot is the slot of a dimension.
func (l Layout) DimSlot(dim int) int { return l.coordsSlot() + 1 + dim }

// TimeSlot holds the uint64 time at which each cell was written.
func (l Layout) TimeSlot() int { return l.DimSlot(len(l.Schema.Dims)) }

// DeleteTimeSlot holds the uint64 time at which each cell was deleted, or all ones.
func (l Layout) DeleteTimeSlot() int {
	if l.Timed {
		return l.TimeSlot() + 1
	}
	return l.TimeSlot()
}

// DeleteIndexSlot holds the uint64 index of the condition that deleted each cell, or all ones.
func (l Layout) DeleteIndexSlot() int { return l.DeleteTimeSlot() + 1 }

// Slots counts the slots.
func (l Layout) Slots() int {
	switch {
	case l.Version < 5:
		return l.coordsSlot() + 1
	case l.Marked:
		return l.DeleteIndexSlot() + 1
	}
	return l.DeleteTimeSlot()
}

// Attr is the slot of an attribute of a later schema; ok is false if the fragment
// lacks it, so that it reads as its fill value.
func (l Layout) Attr(attr *schema.Field) (slot int, ok bool) {
	if slot = l.Schema.Attr(attr.Name); slot < 0 {
		return 0, false
	}
	own := &l.Schema.Attrs[slot] // it may have been dropped, and its name given to another
	return slot, own.Type == attr.Type && own.Count == attr.Count && own.Nullable == attr.Nullable
}

// The files of a slot.
const (
	fixedFile = iota // cells of one size, or else their offsets
	varyingFile
	validityFile
	fileKinds
)

// field is what a slot stores, and how.
type field struct {
	schema.Field
	stem   string // how its files' names start
	packed bool   // its offsets lie with its values
	codecs [fileKinds]*filter.Codec
}

func (l Layout) field(slot int, key *filter.Key) *field {
	s, dim := l.Schema, slot-l.DimSlot(0)
	f := &field{Field: schema.Field{Type: datatype.Uint64, Count: 1}}
	switch {
	case slot < l.coordsSlot():
		f.Field, f.stem = s.Attrs[slot], "a"+strconv.Itoa(slot)
	case slot == l.coordsSlot():
		f.Name, f.Type, f.Count = "__coords", s.Dims[0].Type, uint32(len(s.Dims))
	case dim < len(s.Dims):
		f.Field, f.stem = s.Dims[dim], "d"+strconv.Itoa(dim)
	case slot == l.TimeSlot() && l.Timed:
		f.stem = "t"
	case slot == l.DeleteTimeSlot():
		f.stem = "dt"
	default:
		f.stem = "dci"
	}
	if l.Version < 8 {
		f.stem = f.Name
	} else if l.Version == 8 {
		f.stem = escapeV8.Replace(f.Name)
	}
	if slot >= l.coordsSlot() && len(f.Filters.Filters) == 0 {
		f.Filters = s.Coords
	}
	if f.Varies() {
		f.packed = f.Filters.Packs(f.Type, l.Version)
		f.codecs[fixedFile] = s.Offsets.Bind(datatype.Uint64, 8, l.Version, key)
		f.codecs[varyingFile] = f.Filters.Bind(f.Type, f.Type.Size(), l.Version, key)
	} else {
		f.codecs[fixedFile] = f.Filters.Bind(f.Type, f.CellSize(), l.Version, key)
	}
	if f.Nullable {
		f.codecs[validityFile] = s.Validity.Bind(datatype.Uint8, 1, l.Version, key)
	}
	return f
}

// escapeV8 is how version 8 names files. The last four are libtiledb's own mistakes.
var escapeV8 = strings.NewReplacer(
	"!", "%21", "#", "%23", "$", "%24", "%", "%25", "&", "%26", "'", "%27", "(", "%28", ")", "%29", "*", "%2A",
	"+", "%2B", ",", "%2C", "/", "%2F", ":", "%3A", ";", "%3B", "=", "%3D", "?", "%3F", "@", "%40", "[", "%5B",
	"]", "%5D", `"`, "%22", "<", "%20", ">", "%2D", `\`, "%30", "|", "%3C")

func (f *field) fileName(kind int) string {
	return f.stem + [fileKinds]string{".tdb", "_var.tdb", "_validity.tdb"}[kind]
}

// chain is the codec of one of the field's files.
func (f *field) chain(kind int) codec.Chain { return codec.Chain{f.codecs[kind]} }
