package index

import (
	"context"
	"math"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// array is an index that lists its chunks by number.
type array interface {
	// run reads the entries that are stored together with number n.
	run(ctx context.Context, n int64) (run, error)
}

// run is the entries from first up to end. If at is nil, none of them was written.
type run struct {
	first, end int64
	at         func(i int64) Entry // counts from first
}

// rest is the run of all numbers from n on.
func rest(n int64) run { return run{first: n, end: math.MaxInt64} }

// linear finds positions in an array.
type linear struct {
	array  array
	order  *Order
	source *wire.Source
}

func (x *linear) Finder() Finder {
	var r run
	return func(ctx context.Context, position []int64) (_ Entry, err error) {
		n := x.order.Number(position)
		if n < r.first || n >= r.end {
			if r, err = x.array.run(ctx, n); err != nil {
				r = run{}
			}
		}
		if r.at == nil {
			return absent, err
		}
		return r.at(n - r.first), nil
	}
}

func (x *linear) Walk(ctx context.Context, visit Visitor) error {
	position := make([]int64, len(x.order.axes))
	for n, steps := int64(0), int64(0); n < math.MaxInt64; steps++ {
		r, err := x.array.run(ctx, n)
		if r.at != nil {
			steps += r.end - r.first
		}
		if steps/8 > x.source.Size() { // each entry or gap takes at least a bit of the file
			return format.Corruptf("a chunk index has one block in several places")
		}
		for ; err == nil && r.at != nil && n < r.end; n++ {
			if e := r.at(n - r.first); e.Addr != wire.Undefined {
				x.order.Position(position, n)
				err = visit(position, e)
			}
		}
		if err != nil {
			return err
		}
		n = r.end
	}
	return nil
}

// entryFormat decodes the entries of arrays and of version 2 B-trees.
//
//	address, and if the dataset has filters: size (as wide as is left), mask (4)
type entryFormat struct {
	size       int
	offsetSize int
	plainSize  int64 // of a chunk with no filters
}

// fits reports whether the size suits entries with or without filters.
func (f entryFormat) fits(filtered bool) bool {
	width := f.size - f.offsetSize - 4
	return !filtered && f.size == f.offsetSize || filtered && width > 0
}

func (f entryFormat) decode(b []byte) Entry {
	addr := wire.Uint(b[:f.offsetSize])
	if addr == math.MaxUint64>>(64-8*min(f.offsetSize, 8)) {
		return absent
	}
	e := Entry{Addr: int64(addr), Size: f.plainSize}
	if f.size > f.offsetSize {
		e.Size, e.Mask = int64(wire.Uint(b[f.offsetSize:f.size-4])), uint32(wire.Uint(b[f.size-4:f.size]))
	}
	return e
}

// run is the run of the entries in data.
func (f entryFormat) run(first int64, data []byte) run {
	return run{first, first + int64(len(data)/f.size), func(i int64) Entry { return f.decode(data[int(i)*f.size:]) }}
}

// block is the verified bytes of one part of an array, less signature and checksum.
type block struct {
	data []byte
	size int64
}

// readBlock reads size bytes that are followed by a checksum. A block with a signature starts:
//
//	signature, version, kind of entry, address of the array's header
func readBlock(ctx context.Context, s *wire.Source, signature string, header, addr, size int64) ([]byte, error) {
	const what = "a block of a chunk index"
	if signature != "" {
		size += blockPrefix(s)
	}
	b, err := wire.Cached(s, addr, func() (*block, int, error) {
		c := s.OpenSealed(ctx, what, signature, addr, size)
		if signature != "" {
			c.Version(0, 0)
			if c.Skip(1); c.Addr() != header {
				c.Failf("it belongs to another index")
			}
		}
		data := c.Bytes(c.Len())
		return &block{data, size}, len(data), c.Err()
	})
	if err == nil && (b.size != size || (signature == "") != (int64(len(b.data)) == size)) {
		err = format.Corruptf("%s does not belong where it is", what)
	}
	if err != nil {
		return nil, wire.At(addr, err)
	}
	return b.data, nil
}

func blockPrefix(s *wire.Source) int64 { return int64(6 + s.Offset) }

// bit reads a bitmap that starts at the most significant bit.
func bit(bitmap []byte, i int64) bool { return bitmap[i/8]&(0x80>>(i%8)) != 0 }

// implicit is chunks of one size that lie end to end. A single chunk is the shortest case.
type implicit struct {
	first Entry
	count int64
}

func openImplicit(s *wire.Source, l *message.Layout, count, size int64) (array, error) {
	x := implicit{Entry{Addr: l.Addr, Size: size}, count}
	if l.Index == message.SingleChunk && l.Flags&message.FilteredSingle != 0 {
		x.first.Size, x.first.Mask = l.Size, l.Mask
	}
	if l.Index == message.SingleChunk && count != 1 {
		return nil, format.Corruptf("a dataset of %d chunks has the index of a single one", count)
	}
	if count > 1 && count > s.Size()/size {
		return nil, format.Corruptf("%d chunks of %d bytes do not fit the file, which may be truncated", count, size)
	}
	return x, nil
}

func (x implicit) run(_ context.Context, n int64) (run, error) {
	if n >= x.count {
		return rest(n), nil
	}
	return run{0, x.count, func(i int64) Entry {
		e := x.first
		e.Addr += i * e.Size
		return e
	}}, nil
}
