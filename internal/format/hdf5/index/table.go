package index

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// Table is the chunks that a change has stored, over those that a tree in the file
// holds. It is safe for concurrent use.
type Table struct {
	order *Order // C order, which stays as it is when rows are added
	base  Index  // nil unless it is a tree

	mu       sync.RWMutex
	sorted   []numbered
	strays   map[int64]Entry // those that came out of order
	replaced []Entry         // those that later ones have taken the place of
	left     Index           // the index in the file that it no longer shares, if any
}

type numbered struct {
	n int64
	Entry
}

func byNumber(a, b numbered) int { return cmp.Compare(a.n, b.n) }

// NewTable makes an empty table for an array that grows only along its first axis.
func NewTable(shape, chunks nd.Shape) (*Table, error) {
	if nd.Grid(chunks).Counts(shape).Cells() == math.MaxInt64 {
		return nil, format.Markf(format.ErrLimit, "shape %v has 2^63 or more chunks of %v; use larger chunks", shape, chunks)
	}
	order, err := NewOrder(append(nd.Shape{wire.Unlimited}, shape[1:]...), chunks)
	return &Table{order: order}, err
}

// Inherit starts the table from a dataset's index. A tree stays in the file, to be
// shared with its successor. An array index cannot be, since each of its blocks
// names its header, so its entries are taken over.
func (t *Table) Inherit(ctx context.Context, x Index, l *message.Layout, shape nd.Shape) error {
	if _, array := x.(*linear); !array && l.Flags&message.PlainEdges == 0 {
		t.base = x
		return nil
	}
	t.left = x
	return t.Load(ctx, x, l, shape)
}

// Load sets each chunk of an index that lies within its dataset.
func (t *Table) Load(ctx context.Context, x Index, l *message.Layout, shape nd.Shape) error {
	plainEdges := l.Flags&message.PlainEdges != 0
	counts := nd.Grid(l.Chunks).Counts(shape)
	return x.Walk(ctx, func(position []int64, e Entry) error {
		for i, p := range position {
			if p < 0 || p >= counts[i] {
				return nil
			}
			if plainEdges && p >= shape[i]/l.Chunks[i] {
				e.Mask = math.MaxUint32
			}
		}
		t.Set(position, e)
		return nil
	})
}

// Shares reports whether the table lies over a tree, whose kind and settings its index keeps.
func (t *Table) Shares() bool { return t.base != nil }

// Set records the chunk at a position.
func (t *Table) Set(position []int64, e Entry) {
	entry := numbered{t.order.Number(position), e}
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := len(t.sorted); n == 0 || t.sorted[n-1].n < entry.n {
		t.sorted = append(t.sorted, entry)
	} else if i, found := slices.BinarySearchFunc(t.sorted, entry, byNumber); found {
		t.replaced = append(t.replaced, t.sorted[i].Entry)
		t.sorted[i] = entry
	} else {
		if t.strays == nil {
			t.strays = map[int64]Entry{}
		}
		if old, found := t.strays[entry.n]; found {
			t.replaced = append(t.replaced, old)
		}
		t.strays[entry.n] = e
	}
}

// Clear records that a chunk of a table with no tree beneath it is not stored.
func (t *Table) Clear(position []int64) {
	if _, found := t.get(position); found {
		t.Set(position, absent)
	}
}

func (t *Table) get(position []int64) (Entry, bool) {
	n := t.order.Number(position)
	t.mu.RLock()
	defer t.mu.RUnlock()
	if i, found := slices.BinarySearchFunc(t.sorted, numbered{n: n}, byNumber); found {
		return t.sorted[i].Entry, true
	}
	e, found := t.strays[n]
	return e, found
}

// Finder finds the chunks of the table and of the tree beneath it.
func (t *Table) Finder() Finder {
	var old Finder
	if t.base != nil {
		old = t.base.Finder()
	}
	return func(ctx context.Context, position []int64) (Entry, error) {
		if e, found := t.get(position); found {
			return e, nil
		}
		if old == nil {
			return absent, nil
		}
		return old(ctx, position)
	}
}

// stored is the table's own chunks, in order.
func (t *Table) stored() []numbered {
	t.mu.Lock()
	defer t.mu.Unlock()
	for n, e := range t.strays {
		t.sorted = append(t.sorted, numbered{n, e})
	}
	t.sorted, t.strays = slices.DeleteFunc(t.sorted, func(e numbered) bool { return e.Addr == wire.Undefined }), nil
	slices.SortFunc(t.sorted, byNumber)
	return t.sorted
}

// All yields the table's own chunks in C order. The caller must not keep the position.
func (t *Table) All(yield func(position []int64, e Entry) bool) {
	position := make([]int64, len(t.order.axes))
	for _, e := range t.stored() {
		if t.order.Position(position, e.n); !yield(position, e.Entry) {
			return
		}
	}
}
