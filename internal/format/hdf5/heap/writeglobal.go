package heap

import (
	"context"

	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

const (
	minCollection = 4096 // which libhdf5 requires
	// maxCollection keeps down what is read for one value, and the count of
	// objects within their index of 16 bits.
	maxCollection = 256 << 10
)

// Collector puts values in collections of the global heap. It is for one goroutine.
type Collector struct {
	Sink *wire.Sink
	// Expect is the [Cost] of the values still to come, if that is known.
	// Otherwise each collection is twice as large as the last.
	Expect int64

	open  wire.Encoder
	addr  int64
	size  int // of the open collection, or 0
	count int
}

func overhead(s wire.Sizes) int { return wire.Align8(8 + s.Length) }

// Cost is the room that a value of n bytes takes in a collection.
func Cost(s wire.Sizes, n int) int64 { return int64(overhead(s) + wire.Align8(n)) }

// Add stores a value, and puts its heap ID, an address and an index (4), in id.
func (c *Collector) Add(ctx context.Context, id, value []byte) {
	cost := int(Cost(c.Sink.Sizes, len(value)))
	into := c
	if len(c.open.Data)+cost > c.size {
		size := 2 * c.size
		if c.Expect > 0 {
			size = overhead(c.Sink.Sizes) + int(min(c.Expect, maxCollection))
		}
		if cost > maxCollection/8 { // on its own, lest the open collection be left nearly empty
			into, size = &Collector{Sink: c.Sink}, 0
			defer into.Flush(ctx)
		}
		into.Flush(ctx)
		into.start(max(min(size, maxCollection), minCollection, overhead(c.Sink.Sizes)+cost))
	}
	c.Expect -= int64(cost)
	into.count++
	into.object(into.count, len(value))
	into.open.Bytes(value...).PadTo(wire.Align8(len(into.open.Data)))
	wire.Put(id[:c.Sink.Offset], into.addr)
	wire.Put(id[c.Sink.Offset:][:4], int64(into.count))
}

func (c *Collector) start(size int) {
	c.addr, c.size, c.count = c.Sink.Alloc(int64(size)), size, 0
	if cap(c.open.Data) < size {
		c.open = wire.Encoder{Sizes: c.Sink.Sizes, Data: make([]byte, 0, size)}
	}
	c.open.Bytes([]byte("GCOL\x01\x00\x00\x00")...).Size(int64(size)).PadTo(overhead(c.Sink.Sizes))
}

func (c *Collector) object(index, size int) {
	c.open.Int(int64(index), 8).Size(int64(size)).PadTo(wire.Align8(len(c.open.Data)))
}

// Flush writes the open collection, which takes no more values.
func (c *Collector) Flush(ctx context.Context) {
	if c.size == 0 {
		return
	}
	if free := c.size - len(c.open.Data); free >= overhead(c.Sink.Sizes) {
		c.object(0, free)
	}
	c.Sink.Write(ctx, c.addr, c.open.PadTo(c.size).Data)
	c.open.Data, c.size = c.open.Data[:0], 0
}
