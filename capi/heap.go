//go:build cgo

package main

import (
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// columns calls do for each part of a's cells that is a span, with a view of that part.
func columns(a nd.Array, do func(column nd.Array)) {
	switch t := a.Type; {
	case t.IsSpan():
		do(a)
	case !t.HasSpans():
	case t.Kind == nd.Record:
		for _, f := range t.Fields {
			columns(a.Member(f), do)
		}
	case t.Kind == nd.Nullable:
		columns(a.Member(nd.Field{Type: *t.Elem}), do)
	case t.Kind == nd.Vector:
		a.Type = *t.Elem
		a.Shape = slices.Concat(a.Shape, t.Dims)
		a.Strides = slices.Concat(a.Strides, t.Dims.Strides(t.Elem.Size))
		columns(a, do)
	}
}

// eachRun calls do with a column's spans: all at once if they are adjacent, since a call for each would take longer than its work.
func eachRun(column nd.Array, do func(spans []byte)) {
	if all, adjacent := column.Bytes(); adjacent {
		do(all)
		return
	}
	for cell := range column.Cells() {
		do(cell)
	}
}

// elements views a run of a list column's values.
func elements(column nd.Array, data []byte) nd.Array {
	t := *column.Type.Elem
	size := max(int64(t.Size), 1)
	return nd.Array{Type: t, Shape: nd.Shape{int64(len(data)) / size}, Strides: []int64{size}, Data: data, Heap: column.Heap}
}

func nests(t nd.Type) bool { return t.Kind == nd.List && t.Elem.HasSpans() }

// packedSize is how many bytes [pack] appends.
func packedSize(a nd.Array) (size int64) {
	columns(a, func(column nd.Array) {
		nested := nests(column.Type)
		eachRun(column, func(spans []byte) {
			for ; len(spans) > 0; spans = spans[nd.SpanSize:] {
				_, n := nd.GetSpan(spans)
				size += int64(n)
				if nested {
					size += packedSize(elements(column, column.Heap.Get(spans)))
				}
			}
		})
		if column.Type.Kind != nd.List {
			size += column.Shape.Cells()
		}
	})
	return size
}

// pack appends a's values to heap, which must have room, and points its spans there.
// Workers leave values in any order. Here those of a column follow one another,
// with a NUL after each text, so that a front end converts a column in one call.
func pack(heap []byte, a nd.Array) []byte {
	columns(a, func(column nd.Array) {
		start := len(heap)
		eachRun(column, func(spans []byte) { heap = packRun(heap, spans, column.Heap, column.Type.Kind != nd.List) })
		if nests(column.Type) {
			heap = pack(heap, elements(column, heap[start:]))
		}
	})
	return heap
}

func packRun(heap, spans []byte, from *nd.Heap, text bool) []byte {
	for ; len(spans) > 0; spans = spans[nd.SpanSize:] {
		value := from.Get(spans)
		nd.PutSpan(spans, len(heap), len(value))
		heap = append(heap, value...)
		if text {
			heap = append(heap, 0)
		}
	}
	return heap
}

// checkSpans refuses a caller's array if a span of it leaves the heap.
func checkSpans(a nd.Array) (err error) {
	columns(a, func(column nd.Array) {
		unit, nested := 1, nests(column.Type)
		if column.Type.Kind == nd.List {
			unit = max(column.Type.Elem.Size, 1)
		}
		eachRun(column, func(spans []byte) {
			for ; len(spans) > 0 && err == nil; spans = spans[nd.SpanSize:] {
				switch offset, n := nd.GetSpan(spans); {
				case n == 0:
				case offset < 0 || n < 0 || n > len(a.Heap.Bytes)-offset || unit > 1 && n%unit != 0:
					err = invalidf("a span of %d bytes at %d is no %v within a heap of %d bytes", n, offset, column.Type, len(a.Heap.Bytes))
				case nested:
					err = checkSpans(elements(column, column.Heap.Get(spans)))
				}
			}
		})
	})
	return err
}
