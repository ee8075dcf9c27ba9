package schema

import (
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// Enumeration is the values that an attribute's cells index:
//
//	u32 version, u32 + name, u32 + file, u8 type, u32 count, u8 ordered, u64 + values, u64 + offsets if they vary
type Enumeration struct {
	Name    string
	Type    datatype.Type
	Count   uint32 // elements in a value, or Varying
	Ordered bool
	Values  format.Column
}

// ParseEnumeration reads the content of an enumeration's file.
func ParseEnumeration(content []byte) (*Enumeration, error) {
	r := wire.Reader{Rest: content}
	if version := r.U32(); version > 0 {
		return nil, format.Unsupportedf("an enumeration has version %d; ndslab reads version 0", version)
	}
	e := &Enumeration{Name: r.Text(4)}
	r.Sized(4)
	e.Type, e.Count, e.Ordered, e.Values.Data = datatype.Read(&r), r.U32(), r.Bool(), r.Sized(8)
	if e.Count == Varying {
		var err error
		if e.Values.Offsets, err = CloseOffsets(r.Sized(8), len(e.Values.Data), e.Type); err != nil {
			r.Fail(err)
		}
	} else if e.Values.Size = int(e.Count) * e.Type.Size(); e.Count == 0 || e.Values.Size > maxCell || len(e.Values.Data)%e.Values.Size != 0 {
		r.Failf("enumeration %q ends within a value", e.Name)
	}
	return e, r.Err()
}

// Encode is the reverse of ParseEnumeration, for the file of this name.
func (e *Enumeration) Encode(file string) []byte {
	var w wire.Writer
	w.U32(0)
	w.Text(4, e.Name)
	w.Text(4, file)
	w.U8(uint8(e.Type))
	w.U32(e.Count)
	w.Bool(e.Ordered)
	if e.Count != Varying {
		w.Sized(8, e.Values.Data)
		return w
	}
	offsets, values := OpenOffsets(e.Values)
	w.Sized(8, values)
	w.Sized(8, recast.Slice[byte](offsets))
	return w
}

// CloseOffsets checks the stored offsets of cells of type t that take size bytes
// in all, and gives a copy of them with the size added, as a format.Column has.
func CloseOffsets(stored []byte, size int, t datatype.Type) ([]uint64, error) {
	offsets := slices.Concat(recast.Slice[uint64](stored), []uint64{uint64(size)})
	var last, all uint64
	for _, offset := range offsets {
		if offset < last {
			return nil, format.Corruptf("the offsets of variable-length cells fall, or pass their %d bytes", size)
		}
		last, all = offset, all|offset
	}
	if all%uint64(t.Size()) != 0 {
		return nil, format.Corruptf("a variable-length cell ends within a %v", t)
	}
	return offsets, nil
}

// OpenOffsets is variable-length cells as they are stored: offsets from 0, with no
// closing one, and values. Both may share the column's memory.
func OpenOffsets(c format.Column) (offsets []uint64, values []byte) {
	n := c.Len()
	if n == 0 {
		return nil, nil
	}
	offsets, values = c.Offsets[:n], c.Data[c.Offsets[0]:c.Offsets[n]]
	if first := offsets[0]; first > 0 {
		offsets = slices.Clone(offsets)
		for i := range offsets {
			offsets[i] -= first
		}
	}
	return offsets, values
}
