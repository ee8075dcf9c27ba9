// Package index finds a dataset's chunks, in any of HDF5's six kinds of index.
// A chunk's position counts chunks, not cells, along each axis.
package index

import (
	"context"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// Entry is where a chunk is stored.
type Entry struct {
	Addr int64 // wire.Undefined if the chunk was never written
	Size int64
	Mask uint32 // a bit for each filter that the chunk skipped
}

var absent = Entry{Addr: wire.Undefined}

// Finder gives the entry of the chunk at a position within the dataset. It reads
// only the nodes that lead there, and holds them for the next call. It is for one goroutine.
type Finder func(ctx context.Context, position []int64) (Entry, error)

// Visitor takes a stored chunk. It must not keep the position.
type Visitor func(position []int64, e Entry) error

// Searcher finds the chunks of one dataset. It is safe for concurrent use.
type Searcher interface{ Finder() Finder }

// Index is a Searcher that is stored in a file.
type Index interface {
	Searcher
	// Walk visits every stored chunk, in the index's own order. An implicit
	// index has all those of the maximum shape.
	Walk(ctx context.Context, visit Visitor) error
}

// Open opens the index of a chunked layout that has an address and the rank of space.
func Open(ctx context.Context, s *wire.Source, l *message.Layout, space message.Dataspace) (Index, error) {
	size := l.Chunks.Bytes(int(l.CellSize))
	switch l.Index {
	case message.BTree1:
		return openTree1(s, l), nil
	case message.BTree2:
		return openTree2(ctx, s, l, size)
	}
	order, err := NewOrder(space.Limits(), l.Chunks)
	if err != nil {
		return nil, err
	}
	if order.Unlimited != (l.Index == message.ExtensibleArray) {
		return nil, format.Corruptf("a %v index does not suit a maximum shape of %v", l.Index, space.Limits())
	}
	entries := entryFormat{offsetSize: s.Offset, plainSize: size}
	x := &linear{order: order, source: s}
	switch l.Index {
	case message.FixedArray:
		x.array, err = readFixed(ctx, s, l.Addr, entries)
	case message.ExtensibleArray:
		x.array, err = readExtensible(ctx, s, l.Addr, entries)
	default:
		x.array, err = openImplicit(s, l, order.Count, size)
	}
	return x, err
}

// Order numbers the chunks for the array indexes: in C order over the maximum
// shape, but with the unlimited axis, if there is one, the slowest.
type Order struct {
	Unlimited bool
	Count     int64   // of all chunks, or of those in one step along the unlimited axis
	axes      []int   // from slowest to fastest
	strides   []int64 // by axis
}

// NewOrder is the Order of a maximum shape with at most one unlimited axis.
func NewOrder(limits, chunks nd.Shape) (*Order, error) {
	o := &Order{Count: 1, strides: make([]int64, len(limits))}
	slowest := slices.Index(limits, wire.Unlimited)
	for i, n := range slices.Backward(nd.Grid(chunks).Counts(limits)) {
		if i == slowest {
			continue
		}
		o.axes, o.strides[i] = append(o.axes, i), o.Count
		if o.Count = (nd.Shape{o.Count, max(n, 1)}).Cells(); o.Count == math.MaxInt64 || limits[i] < 0 {
			return nil, format.Corruptf("an array index cannot number the chunks of a maximum shape of %v", limits)
		}
	}
	if o.Unlimited = slowest >= 0; o.Unlimited {
		o.axes, o.strides[slowest] = append(o.axes, slowest), o.Count
	}
	slices.Reverse(o.axes)
	return o, nil
}

// Number is the number of the chunk at a position, or math.MaxInt64 if that overflows.
func (o *Order) Number(position []int64) int64 {
	if slowest := o.axes[0]; o.Unlimited && position[slowest] >= math.MaxInt64/o.Count {
		return math.MaxInt64
	}
	var n int64
	for i, p := range position {
		n += p * o.strides[i]
	}
	return n
}

// Position is the reverse of Number.
func (o *Order) Position(position []int64, n int64) {
	for _, i := range o.axes {
		position[i], n = n/o.strides[i], n%o.strides[i]
	}
}
