package main

// #include "sparse.h"
import "C"

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"sort"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
)

type cursorOptions struct {
	selectOptions
	Bits    int    `json:"offset_bits"`
	Unit    string `json:"offset_unit"`
	Closing bool   `json:"closing_offset"`
}

// cursor copies a raw query's batches, which have 64-bit offsets, into a caller's buffers.
type cursor struct {
	*query
	offsetSize int
	inElements bool
	closing    bool

	batch arrow.RecordBatch // nil before the first, and at the end
	row   int               // the first of batch that is not yet given
}

//export go_cursor
func go_cursor(c *C.caller, id C.ndslab_handle, options *C.const_char, out *C.ndslab_handle) C.int {
	return onSparse(c, id, options, func(ctx context.Context, a *sparse.Array, o *cursorOptions) error {
		bits, unit := cmp.Or(o.Bits, 64), cmp.Or(o.Unit, "bytes")
		if bits != 32 && bits != 64 || unit != "bytes" && unit != "elements" {
			return invalidf(`offsets have 32 or 64 bits, and count "bytes" or "elements", not %d and %q`, bits, unit)
		}
		sel := o.selection()
		sel.Raw, sel.LargeOffsets = true, true
		q, err := startQuery(ctx, a, sel)
		if err != nil {
			return err
		}
		return publish(out, &cursor{query: q, offsetSize: bits / 8, inElements: unit == "elements", closing: o.Closing}, false)
	})
}

//export go_fill
func go_fill(c *C.caller, id C.ndslab_handle, columns *C.ndslab_column, count C.size_t, cells *C.size_t, state *C.ndslab_fill_state) C.int {
	return watchedOn(c, id, func(ctx context.Context, cur *cursor) error {
		if cells == nil || state == nil {
			return invalidf("the pointer for the count of cells or for the state is NULL")
		}
		*cells, *state = 0, C.NDSLAB_INCOMPLETE
		given, err := view[C.ndslab_column](columns, int(count))
		if err != nil {
			return err
		}
		cur.mu.Lock()
		defer cur.mu.Unlock()
		targets, err := cur.targets(given)
		if err != nil {
			return err
		}
		n, err := cur.fill(ctx, targets)
		switch {
		case err != nil:
			return err
		case cur.batch == nil:
			*state = C.NDSLAB_COMPLETE
		case n == 0:
			*state = C.NDSLAB_TOO_SMALL
			return cur.needs(targets)
		}
		*cells = C.size_t(n)
		return nil
	})
}

func (cur *cursor) targets(columns []C.ndslab_column) ([]target, error) {
	fields := cur.reader.Schema().Fields()
	if len(columns) != len(fields) {
		return nil, invalidf("the query has %d columns, not %d", len(fields), len(columns))
	}
	targets := make([]target, len(fields))
	for i, f := range fields {
		t := newTarget(cur, f, &columns[i])
		for _, b := range []*C.ndslab_buffer{&t.values, &t.offsets, &t.validity} {
			if b.used = 0; b.data == nil && b.size > 0 || b.size > math.MaxInt64/2 {
				return nil, invalidf("a buffer of %q is NULL but has a size, or its size is out of range", f.Name)
			}
		}
		targets[i] = t
	}
	return targets, nil
}

// fill copies cells until a buffer is full. It stops on a cell, or with no batch at the end.
func (cur *cursor) fill(ctx context.Context, targets []target) (total int, err error) {
	for {
		if cur.batch == nil || cur.row == int(cur.batch.NumRows()) {
			cur.row = 0
			if cur.batch, err = cur.next(ctx); cur.batch == nil {
				break
			}
		}
		n := sort.Search(int(cur.batch.NumRows())-cur.row, func(n int) bool {
			for i := range targets {
				if !targets[i].holds(cur.batch.Column(i).Data(), n+1) {
					return true
				}
			}
			return false
		})
		if n == 0 {
			break
		}
		for i := range targets {
			targets[i].add(cur.batch.Column(i).Data(), n)
		}
		cur.row, total = cur.row+n, total+n
	}
	for i := range targets {
		if t := &targets[i]; t.varies && cur.closing && int(t.offsets.size) >= cur.offsetSize {
			t.addOffset(int(t.values.used))
		}
	}
	return total, err
}

// needs tells the caller what the next cell takes.
func (cur *cursor) needs(targets []target) error {
	var short []string
	for i := range targets {
		t := &targets[i]
		values, offsets, validity := t.takes(cur.batch.Column(i).Data(), 1)
		t.values.used, t.offsets.used, t.validity.used = C.size_t(values), C.size_t(offsets), C.size_t(validity)
		for n, b := range []C.ndslab_buffer{t.values, t.offsets, t.validity} {
			if b.used > b.size {
				short = append(short, fmt.Sprintf("%d bytes for the %s of %q, not %d", b.used, []string{"values", "offsets", "validity"}[n], t.name, b.size))
			}
		}
		if values > t.reach() {
			short = append(short, fmt.Sprintf("64-bit offsets for %q", t.name))
		}
	}
	return fmt.Errorf("%w: the next cell needs %s", ndslab.ErrLimit, strings.Join(short, "; "))
}

type buffers = C.ndslab_column

// target is the buffers of one column. Its methods take cells from the cursor's row on.
type target struct {
	*buffers
	cur       *cursor
	name      string
	varies    bool
	validates bool
	element   int // bytes
	elements  int // in a cell that does not vary
}

func newTarget(cur *cursor, f arrow.Field, column *C.ndslab_column) target {
	t := target{buffers: column, cur: cur, name: f.Name, validates: f.Nullable || column.validity.data != nil, element: 1, elements: 1}
	element := f.Type
	switch list := f.Type.(type) {
	case *arrow.FixedSizeListType:
		element, t.elements = list.Elem(), int(list.Len())
	case *arrow.LargeListType:
		element, t.varies = list.Elem(), true
	case *arrow.LargeBinaryType:
		t.varies = true
	}
	if fixed, ok := element.(arrow.FixedWidthDataType); ok {
		t.element = max(fixed.BitWidth()/8, 1)
	}
	return t
}

// start is the first element of the nth cell.
func (t *target) start(data arrow.ArrayData, n int) int {
	if t.varies {
		return int(binary.NativeEndian.Uint64(data.Buffers()[1].Bytes()[8*(t.cur.row+n):]))
	}
	return (t.cur.row + n) * t.elements
}

// takes is the bytes that n cells take in each buffer, with the closing offset.
func (t *target) takes(data arrow.ArrayData, n int) (values, offsets, validity int) {
	if t.varies {
		if offsets = n * t.cur.offsetSize; t.cur.closing {
			offsets += t.cur.offsetSize
		}
	}
	if t.validates {
		validity = n
	}
	return (t.start(data, n) - t.start(data, 0)) * t.element, offsets, validity
}

// unit is the bytes that an offset counts.
func (t *target) unit() int {
	if t.cur.inElements {
		return t.element
	}
	return 1
}

// reach is the most bytes of values that offsets can span, even if read as signed.
func (t *target) reach() int {
	if t.varies && t.cur.offsetSize == 4 {
		return math.MaxInt32 * t.unit()
	}
	return math.MaxInt
}

func (t *target) holds(data arrow.ArrayData, n int) bool {
	values, offsets, validity := t.takes(data, n)
	return int(t.values.used)+values <= min(int(t.values.size), t.reach()) &&
		int(t.offsets.used)+offsets <= int(t.offsets.size) && int(t.validity.used)+validity <= int(t.validity.size)
}

func (t *target) add(data arrow.ArrayData, n int) {
	first, end := t.start(data, 0), t.start(data, n)
	for i := 0; t.varies && i < n; i++ {
		t.addOffset(int(t.values.used) + (t.start(data, i)-first)*t.element)
	}
	if t.validates {
		var bits []byte
		if data.NullN() > 0 {
			bits = data.Buffers()[0].Bytes()
		}
		unpack(take(&t.validity, n), bits, t.cur.row)
	}
	if len(data.Children()) > 0 {
		data = data.Children()[0]
	}
	to, from := take(&t.values, (end-first)*t.element), data.Buffers()[len(data.Buffers())-1].Bytes()
	if data.DataType().ID() == arrow.BOOL {
		unpack(to, from, first)
	} else {
		copy(to, from[first*t.element:])
	}
}

func (t *target) addOffset(bytes int) {
	if to := take(&t.offsets, t.cur.offsetSize); len(to) == 4 {
		binary.NativeEndian.PutUint32(to, uint32(bytes/t.unit()))
	} else {
		binary.NativeEndian.PutUint64(to, uint64(bytes/t.unit()))
	}
}

// take uses the next n bytes of a buffer.
func take(b *C.ndslab_buffer, n int) []byte {
	b.used += C.size_t(n)
	return unsafe.Slice((*byte)(b.data), b.size)[int(b.used)-n : b.used]
}

// unpack makes a byte of each bit from first on. With no bits, all are set.
func unpack(to, bits []byte, first int) {
	for i := range to {
		if to[i] = 1; bits != nil && !bitutil.BitIsSet(bits, first+i) {
			to[i] = 0
		}
	}
}
