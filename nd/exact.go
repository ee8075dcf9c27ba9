package nd

import (
	"bytes"
	"fmt"
	"slices"
)

// CheckExact fails with [ErrConvert] if converting cells to a type would drop a
// fraction or round an integer, which [Copy] does unasked. A float may be rounded
// to a narrower float. Every other loss is an error of the conversion itself.
func CheckExact(cells Array, to Type) error {
	check := compileExact(to, cells.Type)
	if check == nil {
		return nil
	}
	return eachRun(cells, cells, func(_, src run, n int64, h heaps) error { return check(src, n, h.src) })
}

// exactness checks n cells.
type exactness func(src run, n int64, heap *Heap) error

// compileExact is nil if no value can be changed.
func compileExact(to, from Type) exactness {
	to = to.present()
	switch {
	case from.Kind == Nullable:
		return exactParts(compileExact(to, *from.Elem), func(cell run, _ *Heap) (run, int64) {
			return cell, int64(min(cell.shift(from.Elem.Size).bytes(1)[0], 1))
		})
	case to.IsNumber() && from.IsNumber():
		return exactNumber(to.part().Native(), from.part())
	case to.Kind == Record && from.Kind == Record:
		return exactRecord(to, from)
	case to.Kind == Vector && from.Kind == Vector:
		return exactParts(compileExact(*to.Elem, *from.Elem), func(cell run, _ *Heap) (run, int64) {
			cell.step = int64(from.Elem.Size)
			return cell, from.Dims.Cells()
		})
	case to.Kind == List && from.Kind == List:
		return exactParts(compileExact(*to.Elem, *from.Elem), func(cell run, heap *Heap) (run, int64) {
			items := heap.Get(cell.bytes(SpanSize))
			return runOf(items, int64(from.Elem.Size)), int64(len(items) / max(from.Elem.Size, 1))
		})
	}
	return nil
}

// exactParts checks the values that each cell holds.
func exactParts(check exactness, parts func(cell run, heap *Heap) (run, int64)) exactness {
	if check == nil {
		return nil
	}
	return func(src run, n int64, heap *Heap) error {
		for i := range n {
			values, count := parts(src.skip(i), heap)
			if err := check(values, count, heap); err != nil {
				return err
			}
		}
		return nil
	}
}

func exactRecord(to, from Type) exactness {
	checks := make([]exactness, len(from.Fields))
	for i, f := range from.Fields {
		if g, ok := to.Field(f.Name); ok {
			checks[i] = compileExact(g.Type, f.Type)
		}
	}
	if !slices.ContainsFunc(checks, func(check exactness) bool { return check != nil }) {
		return nil
	}
	return func(src run, n int64, heap *Heap) error {
		for i, f := range from.Fields {
			if checks[i] == nil {
				continue
			}
			if err := checks[i](src.shift(f.Offset), n, heap); err != nil {
				return fmt.Errorf("member %q: %w", f.Name, err)
			}
		}
		return nil
	}
}

// exactNumber converts real numbers there and back.
func exactNumber(to, from Type) exactness {
	drops := from.Kind == Float && to.isInteger()
	rounds := from.isInteger() && to.Kind == Float && to.digits() < from.digits()
	if !drops && !rounds {
		return nil
	}
	native, size := from.Native(), int64(from.Size)
	gather, there, back := compileNumber(native, from), denseNumber(to, native), denseNumber(native, to)
	// changed is the index of a number that does not come back, or -1.
	changed := func(in, between, out []byte) int {
		if bad := there(between, in); bad >= 0 {
			return bad
		}
		if bad := back(out, between); bad >= 0 || bytes.Equal(in, out) {
			return bad
		}
		for at := 0; at < len(in); at += from.Size {
			a, b := in[at:at+from.Size], out[at:at+from.Size]
			if !bytes.Equal(a, b) && (rounds || real64(a) != real64(b)) { // -0 is 0
				return at / from.Size
			}
		}
		return -1
	}
	return func(src run, n int64, _ *Heap) error {
		room := batches.Get().(*[2][batchBytes]byte)
		defer batches.Put(room)
		for n > 0 {
			m := min(n, batchBytes/2/max(size, int64(to.Size)))
			in, out := room[0][:m*size], room[0][batchBytes/2:][:m*size]
			if err := gather(runOf(in, size), src, m, heaps{}); err != nil {
				return err
			}
			if bad := changed(in, room[1][:m*int64(to.Size)], out); bad >= 0 {
				return unfit(Array{Type: native}.Value(in[bad*from.Size:]), to)
			}
			src, n = src.skip(m), n-m
		}
		return nil
	}
}
