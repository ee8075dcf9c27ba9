package main

// #include "sparse.h"
import "C"

import (
	"context"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
)

//export go_open_matrix
func go_open_matrix(c *C.caller, id C.ndslab_handle, out *C.ndslab_handle) C.int {
	return watchedOn(c, id, func(ctx context.Context, obj ndslab.Object) error {
		m, err := sparse.AsMatrix(ctx, obj)
		if err != nil {
			return err
		}
		return publish(out, m, false)
	})
}

//export go_matrix_describe
func go_matrix_describe(c *C.caller, id C.ndslab_handle, out *C.ndslab_bytes) C.int {
	return watchedOn(c, id, func(_ context.Context, m *sparse.Matrix) error {
		columns, values := m.Types()
		return giveJSON(out, map[string]any{"shape": m.Shape(), "index_type": columns, "type": values})
	})
}

//export go_matrix_rows
func go_matrix_rows(c *C.caller, id C.ndslab_handle, rows unsafe.Pointer, count C.size_t, starts unsafe.Pointer, columns, values *C.ndslab_bytes) C.int {
	return watchedOn(c, id, func(ctx context.Context, m *sparse.Matrix) error {
		list, err := view[int64]((*C.int64_t)(rows), int(count))
		if err != nil {
			return err
		}
		ends, err := view[int64]((*C.int64_t)(starts), int(count)+1)
		if err != nil {
			return err
		}
		csr, err := m.Rows(ctx, list)
		if err != nil {
			return err
		}
		copy(ends, csr.Starts)
		if err := giveBytes(columns, csr.Columns.Data); err != nil {
			return err
		}
		if err = giveBytes(values, csr.Values.Data); err != nil && columns != nil {
			C.free(unsafe.Pointer(columns.data))
			*columns = C.ndslab_bytes{}
		}
		return err
	})
}
