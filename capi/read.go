package main

// #include "entry.h"
// #include "ndslab_reduce.h"
import "C"

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// A call is small if the chunks that it touches hold no more than this: a fraction
// of a second at worst. Anything larger hides the cost of watching it.
const smallCall = 8 << 20

// isSmall estimates whether a read touches few bytes of an array. A few cells may lie in
// more, since a loop that reads such cells mostly finds their chunks in the cache.
func isSmall(cellSize int, chunks nd.Shape, sel nd.Selection) bool {
	const fewCells, cached = 4 << 10, 8 * smallCall
	touched := touchedBytes(cellSize, chunks, sel)
	return touched <= smallCall || touched <= cached && sel.Shape().Cells() <= fewCells
}

// touchedBytes estimates the size of the chunks that a selection touches, up to a GiB.
func touchedBytes(cellSize int, chunks nd.Shape, sel nd.Selection) int64 {
	size := float64(cellSize)
	for i, r := range sel {
		cells := float64(r.Count)
		if i < len(chunks) && chunks[i] > 0 {
			spanned := r.Last()/chunks[i] - r.Start/chunks[i]
			cells = float64(min(r.Count, max(spanned, -spanned)+1)) * float64(chunks[i])
		}
		size *= cells
	}
	return int64(min(size, 1<<30))
}

// spread stands for some lists in an estimate. It has as many indexes, as far apart as they can be.
func spread(sel nd.Selection, whole nd.Shape, picks []nd.Pick) nd.Selection {
	sel = slices.Clone(sel)
	for _, p := range picks {
		switch n := int64(len(p.Indexes)); {
		case p.Axis < 0 || p.Axis >= len(sel): // the call reports it
		case p.Mask.Shape != nil:
			copy(sel[p.Axis:], p.Mask.Shape.All())
		case p.Paired:
			sel[p.Axis] = nd.Between(0, whole[p.Axis])
		default:
			sel[p.Axis] = nd.Range{Count: n, Step: whole[p.Axis]/max(n, 1) + 1}
		}
	}
	return sel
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
		whole := a.Shape()
		sel := goSelection(ranges, whole)
		return h.run(c, isSmall(a.StoredType().Size, a.Chunks(), sel), func(ctx context.Context) error {
			t, err := targetType(a, typ)
			if err != nil {
				return err
			}
			if err := sel.Check(whole); err != nil {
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
	pick := C.ndslab_pick{axis: axis, indexes: indexes, count: count}
	return go_gather(c, id, ranges, &pick, 1, typ, cells, size, heap)
}

//export go_gather
func go_gather(c *C.caller, id C.ndslab_handle, ranges *C.const_range, lists *C.ndslab_pick, count C.size_t,
	typ *C.const_char, cells unsafe.Pointer, size C.size_t, heap *C.ndslab_bytes,
) C.int {
	return using(c, id, func(h *held, a *ndslab.Array) C.int {
		whole := a.Shape()
		picks, err := goPicks(lists, count, whole)
		if err != nil {
			return status(c, err)
		}
		sel := goSelection(ranges, whole)
		shape, err := sel.Picked(whole, picks...)
		if err != nil {
			return status(c, fmt.Errorf("%s: %w", a, err))
		}
		small := isSmall(a.StoredType().Size, a.Chunks(), spread(sel, whole, picks))
		for i := 0; i < len(picks) && small; i++ { // the work may start again, after it has filled the memory that they lie in
			picks[i].Indexes, picks[i].Mask.Data = slices.Clone(picks[i].Indexes), slices.Clone(picks[i].Mask.Data)
		}
		return h.run(c, small, func(ctx context.Context) error {
			t, err := targetType(a, typ)
			if err != nil {
				return err
			}
			return result{cells, size, heap}.fill(t, shape, func(dst nd.Array) error { return a.Gather(ctx, dst, sel, picks...) })
		})
	})
}

// goPicks views a caller's lists, for as long as the call lasts.
func goPicks(lists *C.ndslab_pick, count C.size_t, shape nd.Shape) ([]nd.Pick, error) {
	given, err := view[C.ndslab_pick](lists, int(count))
	if err != nil {
		return nil, err
	}
	picks := make([]nd.Pick, len(given))
	for i, p := range given {
		picks[i] = nd.Pick{Axis: int(p.axis), Paired: p.paired != 0}
		if p.mask_axes == 0 {
			picks[i].Indexes, err = view[int64](p.indexes, int(p.count))
		} else {
			picks[i].Mask, err = goMask(p, shape)
		}
		if err != nil {
			return nil, err
		}
	}
	return picks, nil
}

func goMask(p C.ndslab_pick, shape nd.Shape) (nd.Array, error) {
	first, end := int(p.axis), int(p.axis)+int(p.mask_axes)
	if first < 0 || end < first || end > len(shape) || uint64(shape[first:end].Cells()) != uint64(p.count) {
		return nd.Array{}, fmt.Errorf("%w: %d flags are no mask for %d axes of shape %v, from axis %d on", nd.ErrIndex, p.count, p.mask_axes, shape, first)
	}
	flags, err := view[byte](p.mask, int(p.count))
	return nd.Wrap(nd.Boolean, shape[first:end], flags), err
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
