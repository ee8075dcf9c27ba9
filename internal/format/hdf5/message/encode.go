package message

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Each encoder writes the newest version of its message that HDF5 1.8 reads, unless
// it says otherwise. The layouts are beside the parsers.

// Encode makes a dataspace message.
func (d Dataspace) Encode(s wire.Sizes) []byte {
	kind := wire.Flag(len(d.Shape) > 0, 1) | wire.Flag(d.Null, 2)
	return s.Encoder("").Bytes(2, byte(len(d.Shape)), wire.Flag(d.Max != nil, 1), kind).Size(d.Shape...).Size(d.Max...).Data
}

// The times at which storage is allocated, and at which it is given the fill value.
const (
	AllocLate    = 2
	AllocByChunk = 3
	FillNever    = 1
	FillIfSet    = 2
)

// Encode makes a fill value message.
func (f Fill) Encode() []byte {
	stored := len(f.Value) > 0
	e := wire.Sizes{}.Encoder("").Bytes(3, f.AllocTime|f.WriteTime&3<<2|wire.Flag(f.Undefined && !stored, 1<<4)|wire.Flag(stored, 1<<5))
	if stored {
		e.U32(len(f.Value)).Bytes(f.Value...)
	}
	return e.Data
}

// Encode makes a layout message that is not compact. A virtual one, and any index but [BTree1], needs HDF5 1.10.
func (l *Layout) Encode(s wire.Sizes) []byte {
	e := s.Encoder("")
	if l.Class == Contiguous {
		return e.Bytes(3, byte(l.Class)).Addr(l.Addr).Size(l.Size).Data
	}
	if l.Class == Virtual {
		return e.Bytes(4, byte(l.Class)).Addr(l.Addr).U32(int(l.HeapIndex)).Data
	}
	lengths, width := append(slices.Clone(l.Chunks), l.CellSize), 4
	if l.Index == BTree1 {
		e.Bytes(3, byte(l.Class), byte(len(lengths))).Addr(l.Addr)
	} else {
		width = wire.Width(slices.Max(lengths))
		e.Bytes(4, byte(l.Class), l.Flags, byte(len(lengths)), byte(width))
	}
	for _, n := range lengths {
		e.Int(n, width)
	}
	if l.Index == BTree1 {
		return e.Data
	}
	if e.Bytes(byte(l.Index)); l.Flags&FilteredSingle != 0 {
		e.Size(l.Size).Int(int64(l.Mask), 4)
	}
	return e.Bytes(l.Settings...).Addr(l.Addr).Data
}

// EncodeMappings makes the heap object of a virtual dataset. All selections must be [Regular].
func EncodeMappings(s wire.Sizes, mappings []Mapping) []byte {
	e := s.Encoder("").Bytes(0).Size(int64(len(mappings)))
	for _, m := range mappings {
		e.Text(m.File).Text(m.Path)
		m.Source.encode(e)
		m.Virtual.encode(e)
	}
	return e.Seal().Data
}

// encode adds a regular hyperslab in version 2, which is the first with numbers of 8 bytes.
func (s Selection) encode(e *wire.Encoder) {
	const version, regular = 2, 1
	e.U32(int(Blocks)).U32(version).Bytes(regular).U32(4 + 32*len(s.Slabs)).U32(len(s.Slabs))
	for _, slab := range s.Slabs {
		e.Int(slab.Start, 8).Int(slab.Stride, 8).Int(slab.Count, 8).Int(slab.Block, 8)
	}
}

// Encode makes a filter pipeline message.
func (p Pipeline) Encode() []byte {
	e := wire.Sizes{}.Encoder("").Bytes(2, byte(len(p)))
	for _, f := range p {
		var name []byte
		if e.U16(int(f.ID)); f.ID >= 256 {
			if f.Name != "" {
				name = append([]byte(f.Name), 0)
			}
			e.U16(len(name))
		}
		e.U16(int(f.Flags)).U16(len(f.Values)).Bytes(name...)
		for _, v := range f.Values {
			e.Int(int64(v), 4)
		}
	}
	return e.Data
}

// NeedsUTF8 reports whether a name is to be marked as UTF-8, not ASCII.
func NeedsUTF8(name string) bool {
	return utf8.ValidString(name) && utf8.RuneCountInString(name) != len(name)
}

// Check reports a link that only an old-style group can hold.
func (l *Link) Check() error {
	if n := len(l.File) + len(l.Target); n+3 > math.MaxUint16 {
		return format.Markf(format.ErrLimit, "a link's target has %d bytes, and the limit for writing is %d", n, math.MaxUint16-3)
	}
	return nil
}

// Encode makes a link message.
func (l *Link) Encode(s wire.Sizes) []byte {
	size := int64(len(l.Name))
	width := wire.Log2(int64(2*wire.Width(size) - 1))
	e := s.Encoder("").Bytes(1, byte(width)|wire.Flag(l.HasOrder, 1<<2)|wire.Flag(l.Kind != HardLink, 1<<3)|wire.Flag(l.UTF8, 1<<4))
	if l.Kind != HardLink {
		e.Bytes(l.Kind)
	}
	if l.HasOrder {
		e.Int(l.Order, 8)
	}
	if l.UTF8 {
		e.Bytes(1)
	}
	switch e.Int(size, 1<<width).Bytes([]byte(l.Name)...); l.Kind {
	case HardLink:
		return e.Addr(l.Addr).Data
	case ExternalLink:
		return e.Counted("\x00" + l.File + "\x00" + l.Target + "\x00").Data
	}
	return e.Counted(l.Target).Data
}

// NotDense is the Dense of links or attributes that lie in the header.
func NotDense() Dense {
	return Dense{Heap: wire.Undefined, ByName: wire.Undefined, ByOrder: wire.Undefined}
}

// LinkInfo makes a link info message.
func (d Dense) LinkInfo(s wire.Sizes) []byte { return d.encode(s, 8) }

// AttributeInfo makes an attribute info message.
func (d Dense) AttributeInfo(s wire.Sizes) []byte { return d.encode(s, 2) }

func (d Dense) encode(s wire.Sizes, orderWidth int) []byte {
	e := s.Encoder("").Bytes(0, wire.Flag(d.TracksOrder, 1)|wire.Flag(d.IndexesOrder, 2))
	if d.TracksOrder {
		e.Int(d.NextOrder, orderWidth)
	}
	if e.Addr(d.Heap).Addr(d.ByName); d.IndexesOrder {
		e.Addr(d.ByOrder)
	}
	return e.Data
}

// GroupInfo makes the message that leaves a group's tuning to libhdf5's defaults.
func GroupInfo() []byte { return []byte{0, 0} }

// Encode makes an attribute message.
func (a *Attribute) Encode() []byte {
	e := wire.Sizes{}.Encoder("").Bytes(3, wire.Flag(a.SharedType, 1)).U16(len(a.Name) + 1).U16(len(a.Type)).U16(len(a.Space))
	return e.Bytes(wire.Flag(a.UTF8, 1)).Text(a.Name).Bytes(a.Type...).Bytes(a.Space...).Bytes(a.Data...).Data
}

// SharedIn makes the data of a message that stands for one in the object header at addr.
func SharedIn(s wire.Sizes, addr int64) []byte {
	const inHeader = 2
	return s.Encoder("").Bytes(2, inHeader).Addr(addr).Data
}

// Rank counts the selection's axes. It is 0 for all cells or none.
func (s *Selection) Rank() int {
	switch {
	case len(s.Points) > 0:
		return len(s.Points[0])
	case len(s.Blocks) > 0:
		return len(s.Blocks[0].Lo)
	}
	return len(s.Slabs)
}

// numbers are the fields that follow the rank.
func (s *Selection) numbers() (numbers []int64) {
	if s.Kind != Regular {
		numbers = append(numbers, int64(len(s.Points)+len(s.Blocks)))
	}
	for _, p := range s.Points {
		numbers = append(numbers, p...)
	}
	for _, b := range s.Blocks {
		numbers = append(numbers, b.Lo...)
		for _, hi := range b.Hi {
			numbers = append(numbers, hi-1)
		}
	}
	for _, slab := range s.Slabs {
		numbers = append(numbers, slab.Start, slab.Stride, slab.Count, slab.Block)
	}
	return numbers
}

// Encode serialises the selection. A regular one needs HDF5 1.10, and any other
// with an index beyond 32 bits needs 1.12.
func (s *Selection) Encode() []byte {
	e := wire.Sizes{}.Encoder("")
	if s.Kind == None || s.Kind == All {
		return e.U32(int(s.Kind)).U32(1).PadTo(16).Data
	}
	numbers, width := s.numbers(), 8
	switch {
	case s.Kind == Regular:
		e.U32(int(Blocks)).U32(2).Bytes(1).U32(4 + 8*len(numbers))
	case slices.Max(numbers) <= math.MaxUint32:
		width = 4
		e.U32(int(s.Kind)).U32(1).U32(0).U32(4 + 4*len(numbers))
	case s.Kind == Points:
		e.U32(int(Points)).U32(2).Bytes(8)
	default:
		e.U32(int(Blocks)).U32(3).Bytes(0, 8)
	}
	e.U32(s.Rank())
	for _, v := range numbers {
		e.Int(v, width)
	}
	return e.Data
}
