package main

// #include "sparse.h"
import "C"

import (
	"fmt"
	"runtime"
	"runtime/cgo"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab"
)

// Batches go to C here, not through arrow-go's cdata, which leaves Go's memory
// unpinned, and whose release callback enters Go even in a forked child.

var errNoCMemory = fmt.Errorf("%w: cannot allocate Arrow's structures", ndslab.ErrMemory)

// nothing stands for an empty buffer, since not every consumer takes NULL.
var nothing = C.calloc(1, 64)

// exportBatch lends a batch's memory to C, as a struct array.
func exportBatch(batch arrow.RecordBatch, out *C.struct_ArrowArray) error {
	if C.start_array(out, 1, C.int(batch.NumCols()), 0, 0) == 0 {
		return errNoCMemory
	}
	out.length = C.int64_t(batch.NumRows())
	for i, child := range unsafe.Slice(out.children, out.n_children) {
		if err := exportData(batch.Column(i).Data().(*array.Data), child); err != nil {
			C.drop_array(out)
			return err
		}
	}
	return nil
}

// exportData takes the layouts that a query gives, which all start with a validity bitmap.
func exportData(data *array.Data, out *C.struct_ArrowArray) error {
	var labelled C.int
	if data.DataType().ID() == arrow.DICTIONARY {
		labelled = 1
	}
	pinner := new(runtime.Pinner)
	pins := cgo.NewHandle(pinner)
	if C.start_array(out, C.int(len(data.Buffers())), C.int(len(data.Children())), labelled, C.uintptr_t(pins)) == 0 {
		pins.Delete()
		return errNoCMemory
	}
	out.length, out.null_count, out.offset = C.int64_t(data.Len()), C.int64_t(data.NullN()), C.int64_t(data.Offset())
	pointers := unsafe.Slice(out.buffers, out.n_buffers)
	for i, buffer := range data.Buffers() {
		if buffer != nil && buffer.Len() > 0 {
			first := unsafe.Pointer(&buffer.Bytes()[0])
			pinner.Pin(first)
			pointers[i] = first
		} else if i > 0 {
			pointers[i] = nothing
		}
	}
	for i, child := range unsafe.Slice(out.children, out.n_children) {
		if err := exportData(data.Children()[i].(*array.Data), child); err != nil {
			return err
		}
	}
	if labelled == 0 {
		return nil
	}
	return exportData(data.Dictionary().(*array.Data), out.dictionary)
}

//export go_unpin
func go_unpin(pins C.uintptr_t) {
	cgo.Handle(pins).Value().(*runtime.Pinner).Unpin()
	cgo.Handle(pins).Delete()
}
