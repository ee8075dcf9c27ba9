package nd

import (
	"fmt"
	"slices"
)

// Copy copies the cells of src to dst, which has the same shape, and converts
// them to dst's type. The two must not overlap. A value that the type cannot
// hold is an [ErrConvert], and leaves dst partly written.
//
// Floats round to the nearest, and lose their fraction on the way to integers.
// Records are matched by member name, and times are scaled exactly.
func Copy(dst, src Array) error {
	c, err := NewCopier(dst.Type, src.Type)
	if err != nil {
		return err
	}
	return c.Copy(dst, src)
}

// Convert is a new C-order copy of a, of type t.
func (a Array) Convert(t Type) (Array, error) {
	b := New(t, a.Shape)
	return b, Copy(b, a)
}

// Zero clears a's cells.
func (a Array) Zero() {
	zero := Array{Shape: a.Shape, Strides: make([]int64, len(a.Shape))}
	size := int64(a.Type.Size)
	_ = eachRun(a, zero, func(dst, _ run, n int64, _ heaps) error { // the kernel cannot fail
		if dst.step == size {
			clear(dst.bytes(n * size))
			return nil
		}
		for i := range n {
			clear(dst.skip(i).bytes(size))
		}
		return nil
	})
}

// Copier is [Copy] prepared for one pair of types. It is safe for concurrent use.
type Copier struct {
	kernel    kernel
	spans     bool
	spansAsIs bool // the values in the heap keep their bytes, so the room that a copy takes is known
	numbers   bool
	verbatim  bool
}

// NewCopier fails with [ErrConvert] if no value of from can become one of to.
func NewCopier(to, from Type) (*Copier, error) {
	k, err := compile(to, from)
	numbers := to.IsNumber() && from.IsNumber()
	return &Copier{kernel: k, spans: to.HasSpans(), spansAsIs: sameSpans(to, from), numbers: numbers, verbatim: sameBytes(to, from)}, err
}

// Verbatim reports whether the copy leaves the bytes of each cell as they are.
func (c *Copier) Verbatim() bool { return c.verbatim }

// Copy is [Copy] for arrays of the Copier's types.
func (c *Copier) Copy(dst, src Array) error {
	if !slices.Equal(dst.Shape, src.Shape) {
		return fmt.Errorf("cannot copy shape %v into shape %v", src.Shape, dst.Shape)
	}
	if c.verbatim {
		moveCells(dst, src)
		return nil
	}
	if c.numbers {
		return convertNumbers(dst, src, c.kernel)
	}
	if heap := dst.Heap; c.spansAsIs {
		var err error
		if dst.Heap, err = heap.lend(spanned(src)); err != nil {
			return err
		}
		defer heap.lent.Done()
	} else if c.spans {
		heap.mu.Lock()
		defer heap.mu.Unlock()
		if src.Heap != nil {
			if err := heap.mayAdd(len(src.Heap.Bytes)); err != nil {
				return err
			}
		}
	}
	return eachRun(dst, src, c.kernel)
}
