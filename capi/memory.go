package main

// #include "entry.h"
import "C"

import (
	"context"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/nd"
)

// goString copies a C string. NULL is empty.
func goString(s *C.const_char) string { return C.GoString(s) }

// view is a caller's array of n values, as Ts of the same layout.
func view[T, P any](p *P, n int) ([]T, error) {
	if n < 0 || p == nil && n > 0 {
		return nil, invalidf("a pointer to %d values is NULL, or the count is out of range", n)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(p)), n), nil
}

// allocate makes n zeroed Ts in C's memory. Unlike C.malloc it fails without a crash.
func allocate[T any](n int) ([]T, error) {
	size := unsafe.Sizeof(*new(T))
	p := C.calloc(C.size_t(max(n, 1)), C.size_t(size))
	if p == nil {
		return nil, fmt.Errorf("%w: cannot allocate %d bytes", ndslab.ErrMemory, n*int(size))
	}
	return unsafe.Slice((*T)(p), max(n, 1))[:n], nil
}

// giveBytes hands the caller a copy of data, unless out is NULL.
func giveBytes(out *C.ndslab_bytes, data []byte) error {
	if out == nil {
		return nil
	}
	copied, err := allocate[byte](len(data) + 1)
	if err != nil {
		return err
	}
	copy(copied, data)
	*out = C.ndslab_bytes{data: (*C.char)(unsafe.Pointer(&copied[0])), size: C.size_t(len(data))}
	return nil
}

// result is a caller's memory for the cells that a call reads.
type result struct {
	cells unsafe.Pointer
	size  C.size_t
	heap  *C.ndslab_bytes
}

// fill has read write an array of the type and shape into r.
func (r result) fill(t nd.Type, shape nd.Shape, read func(dst nd.Array) error) error {
	need := shape.Bytes(t.Size)
	if uint64(need) > uint64(r.size) {
		return invalidf("a result of %v with shape %v takes %d bytes, and the buffer has %d", t, shape, need, r.size)
	}
	cells, err := view[byte]((*byte)(r.cells), int(need))
	if err != nil {
		return err
	}
	dst := nd.Wrap(t, shape, cells)
	if dst.Heap != nil && r.heap == nil {
		return invalidf("values of %v vary in length: pass a heap to receive them", t)
	}
	if dst.Heap != nil {
		dst.Heap.MayGrow = exec.CheckBlock
	}
	if r.heap != nil {
		*r.heap = C.ndslab_bytes{}
	}
	if err := read(dst); err != nil || dst.Heap == nil {
		return err
	}
	size := packedSize(dst)
	if err := exec.CheckResult(nd.Uint8, nd.Shape{size}); err != nil {
		return err
	}
	heap, err := allocate[byte](int(size) + 1)
	if err != nil {
		return err
	}
	pack(heap[:0], dst)
	*r.heap = C.ndslab_bytes{data: (*C.char)(unsafe.Pointer(&heap[0])), size: C.size_t(size)}
	return nil
}

// goShape copies a caller's shape.
func goShape(rank C.int, lengths *C.const_int64) (nd.Shape, error) {
	shape, err := view[int64](lengths, int(rank))
	if err != nil {
		return nil, err
	}
	if err := nd.Shape(shape).Check(); err != nil {
		return nil, invalid{err}
	}
	return append(nd.Shape(nil), shape...), nil
}

// goSelection copies a caller's ranges. NULL selects everything.
func goSelection(ranges *C.const_range, shape nd.Shape) nd.Selection {
	if ranges == nil {
		return shape.All()
	}
	return slices.Clone(unsafe.Slice((*nd.Range)(unsafe.Pointer(ranges)), len(shape)))
}

// goArray views a caller's array, for as long as the call lasts.
func goArray(d *C.ndslab_data) (a nd.Array, err error) {
	if d == nil {
		return a, invalidf("the data is NULL")
	}
	if a.Type, err = parseType(C.GoString(d._type)); err != nil {
		return a, err
	}
	if a.Shape, err = goShape(d.rank, d.shape); err != nil {
		return a, err
	}
	a.Strides = a.Shape.Strides(a.Type.Size)
	if d.strides != nil {
		copy(a.Strides, unsafe.Slice((*int64)(unsafe.Pointer(d.strides)), len(a.Shape)))
	}
	if a.Shape.Cells() > 0 {
		before, after := reach(a)
		if d.cells == nil || before+after > math.MaxInt64/2 {
			return a, invalidf("the cells of an array of shape %v are NULL, or too many for memory", a.Shape)
		}
		a.Offset = int64(before)
		a.Data = unsafe.Slice((*byte)(unsafe.Add(d.cells, -a.Offset)), int(before)+int(after))
	}
	if !a.Type.HasSpans() {
		return a, nil
	}
	a.Heap = new(nd.Heap)
	if a.Heap.Bytes, err = view[byte]((*byte)(d.heap), int(d.heap_size)); err != nil {
		return a, err
	}
	return a, checkSpans(a)
}

// reach is how many bytes a's cells take before the first one, and from it on.
// They are floats so that absurd shapes do not overflow; real sizes are exact.
func reach(a nd.Array) (before, after float64) {
	after = float64(a.Type.Size)
	for i, stride := range a.Strides {
		span := float64(a.Shape[i]-1) * float64(stride)
		before, after = before+max(-span, 0), after+max(span, 0)
	}
	return before, after
}

//export go_check_memory
func go_check_memory(c *C.caller, typ *C.const_char, rank C.int, lengths *C.const_int64) C.int {
	return direct(c, func(context.Context) error {
		t, err := parseType(goString(typ))
		if err != nil {
			return err
		}
		shape, err := goShape(rank, lengths)
		if err != nil {
			return err
		}
		return exec.CheckResult(t, shape)
	})
}
