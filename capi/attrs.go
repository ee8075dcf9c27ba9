package main

// #include "entry.h"
import "C"

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

//export go_get_attrs
func go_get_attrs(c *C.caller, id C.ndslab_handle, out **C.ndslab_attr, count *C.size_t) C.int {
	return using(c, id, func(h *held, object ndslab.Object) C.int {
		return h.run(c, true, func(ctx context.Context) error {
			if out == nil || count == nil {
				return invalidf("the pointer for the attributes or their count is NULL")
			}
			attrs, err := object.Attrs(ctx)
			if err != nil {
				return err
			}
			given, err := allocate[C.ndslab_attr](len(attrs))
			if err != nil {
				return err
			}
			for i, attr := range attrs {
				given[i].name = C.CString(attr.Name)
				err := attr.Err
				if err == nil {
					err = giveAttr(&given[i].value, attr)
				}
				if err != nil {
					given[i].error = C.CString(err.Error())
				}
			}
			*out, *count = unsafe.SliceData(given), C.size_t(len(given))
			return nil
		})
	})
}

// giveAttr copies an attribute's value to C's memory. A null one has shape (0,).
func giveAttr(out *C.ndslab_data, attr ndslab.Attr) error {
	t, shape := attr.Value.Type.Native(), attr.Value.Shape
	if attr.Null {
		shape = nd.Shape{0}
	}
	lengths, err := allocate[int64](len(shape))
	if err != nil {
		return err
	}
	copy(lengths, shape)
	out._type, out.rank = C.CString(formatType(t)), C.int(len(shape))
	out.shape = (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(lengths)))
	cells, err := allocate[byte](int(shape.Bytes(t.Size)))
	if err != nil {
		return err
	}
	out.cells = unsafe.Pointer(unsafe.SliceData(cells))
	if len(cells) == 0 {
		return nil
	}
	var heap C.ndslab_bytes
	err = result{out.cells, C.size_t(len(cells)), &heap}.fill(t, shape, func(dst nd.Array) error {
		return nd.Copy(dst, attr.Value)
	})
	out.heap, out.heap_size = unsafe.Pointer(heap.data), heap.size
	return err
}

// goAttrs views a caller's attributes.
func goAttrs(p *C.const_attr, count C.size_t) ([]ndslab.Attr, error) {
	given, err := view[C.ndslab_attr](p, int(count))
	if err != nil {
		return nil, err
	}
	attrs := make([]ndslab.Attr, len(given))
	for i := range given {
		attrs[i].Name = C.GoString(given[i].name)
		if attrs[i].Value, err = goArray(&given[i].value); err != nil {
			return nil, fmt.Errorf("attribute %q: %w", attrs[i].Name, err)
		}
	}
	return attrs, nil
}
