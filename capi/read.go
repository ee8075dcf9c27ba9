package main

// #include "entry.h"
import "C"

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// A read is brief if it decodes no more than this: some tens of milliseconds at
// worst, and at best long enough to hide the cost of watching it.
const smallRead = 16 << 20

// isSmall estimates whether a selection touches few bytes of the array.
func isSmall(a *ndslab.Array, sel nd.Selection) bool {
	size, chunks := float64(a.Type().Size), a.Chunks()
	for i, r := range sel {
		cells := float64(r.Count)
		if i < len(chunks) && chunks[i] > 0 {
			spanned := r.Last()/chunks[i] - r.Start/chunks[i]
			cells = float64(min(r.Count, max(spanned, -spanned)+1)) * float64(chunks[i])
		}
		size *= cells
	}
	return size <= smallRead
}

// targetType is the type that a caller asks for, or else the array's own.
func targetType(a *ndslab.Array, typ *C.const_char) (nd.Type, error) {
	if typ == nil {
		return a.Type(), nil
	}
	return parseType(goString(typ))
}

//export go_read
func go_read(c *C.caller, id C.ndslab_handle, ranges *C.const_range, typ *C.const_char,
	cells unsafe.Pointer, size C.size_t, heap *C.ndslab_bytes,
) C.int {
	return using(c, id, func(h *held, a *ndslab.Array) C.int {
		sel := goSelection(ranges, a.Shape())
		return h.run(c, isSmall(a, sel), func(ctx context.Context) error {
			t, err := targetType(a, typ)
			if err != nil {
				return err
			}
			if err := sel.Check(a.Shape()); err != nil {
				return fmt.Errorf("%s: %w", a, err)
			}
			return result{cells, size, heap}.fill(t, sel.Shape(), func(dst nd.Array) error {
				return a.ReadInto(ctx, dst, sel)
			})
		})
	})
}

//export go_take
func go_take(c *C.caller, id C.ndslab_handle, ranges *C.const_range, axis C.int, indexes *C.const_int64,
	count C.size_t, typ *C.const_char, cells unsafe.Pointer, size C.size_t, heap *C.ndslab_bytes,
) C.int {
	return watchedOn(c, id, func(ctx context.Context, a *ndslab.Array) error {
		t, err := targetType(a, typ)
		if err != nil {
			return err
		}
		list, err := view[int64](indexes, int(count))
		if err != nil {
			return err
		}
		sel := goSelection(ranges, a.Shape())
		if axis < 0 || int(axis) >= len(sel) {
			return fmt.Errorf("%s: %w: shape %v has no axis %d", a, nd.ErrIndex, a.Shape(), axis)
		}
		sel[axis] = nd.Between(0, a.Shape()[axis])
		if err := sel.Check(a.Shape()); err != nil {
			return fmt.Errorf("%s: %w", a, err)
		}
		shape := sel.Shape()
		shape[axis] = int64(len(list))
		return result{cells, size, heap}.fill(t, shape, func(dst nd.Array) error {
			return a.Take(ctx, dst, sel, int(axis), slices.Clone(list))
		})
	})
}

//export go_read_fill
func go_read_fill(c *C.caller, id C.ndslab_handle, cell unsafe.Pointer, size C.size_t, heap *C.ndslab_bytes) C.int {
	return using(c, id, func(_ *held, a *ndslab.Array) C.int {
		return direct(c, func(context.Context) error {
			return result{cell, size, heap}.fill(a.Type(), nil, func(dst nd.Array) error {
				clear(dst.Data)
				if fill := a.Fill(); fill.Type.Kind != nd.Invalid {
					return nd.Copy(dst, fill)
				}
				return nil
			})
		})
	})
}
