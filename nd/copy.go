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
	_ = eachRun(a, zero, false, func(dst, _ run, n int64) error { // the kernel cannot fail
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
	kernel   kernel
	spans    bool
	texts    bool // both types are spans of bytes, so the room that a copy takes is known
	verbatim bool
}

// NewCopier fails with [ErrConvert] if no value of from can become one of to.
func NewCopier(to, from Type) (*Copier, error) {
	k, err := compile(to, from)
	texts := to.isText() && from.isText() && to.IsSpan() && from.IsSpan()
	return &Copier{kernel: k, spans: to.HasSpans(), texts: texts, verbatim: sameBytes(to, from)}, err
}

// Verbatim reports whether the copy leaves the bytes of each cell as they are.
func (c *Copier) Verbatim() bool { return c.verbatim }

// Copy is [Copy] for arrays of the Copier's types.
func (c *Copier) Copy(dst, src Array) error {
	if !slices.Equal(dst.Shape, src.Shape) {
		return fmt.Errorf("cannot copy shape %v into shape %v", src.Shape, dst.Shape)
	}
	if heap := dst.Heap; c.texts {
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
	return eachRun(dst, src, c.verbatim, c.kernel)
}

// run is evenly spaced cells.
type run struct {
	data     []byte
	at, step int64
	heap     *Heap
}

func (r run) bytes(n int64) []byte { return r.data[r.at : r.at+n] }
func (r run) skip(cells int64) run { r.at += cells * r.step; return r }
func (r run) shift(bytes int) run  { r.at += int64(bytes); return r }

// kernel copies n cells from one run to another.
type kernel func(dst, src run, n int64) error

// axis is one loop of a copy: its length, and its strides on both sides.
type axis struct{ n, dst, src int64 }

// eachRun cuts two arrays of one shape into the longest runs that both allow.
// verbatim says that k only moves bytes.
func eachRun(dst, src Array, verbatim bool, k kernel) error {
	var room [8]axis
	axes := room[:0]
	for i, n := range dst.Shape {
		a := axis{n, dst.Strides[i], src.Strides[i]}
		switch last := len(axes) - 1; {
		case n == 0:
			return nil
		case n == 1:
		case last >= 0 && axes[last].dst == n*a.dst && axes[last].src == n*a.src:
			a.n *= axes[last].n
			axes[last] = a
		default:
			axes = append(axes, a)
		}
	}
	if len(axes) == 0 {
		axes = append(axes, axis{1, int64(dst.Type.Size), int64(src.Type.Size)})
	}
	d, s := run{dst.Data, dst.Offset, 0, dst.Heap}, run{src.Data, src.Offset, 0, src.Heap}
	last := len(axes) - 1
	d.step, s.step = axes[last].dst, axes[last].src
	if size := int64(dst.Type.Size); verbatim && last > 0 && d.step == size && s.step == size {
		rows := axes[last-1]
		return loop(axes[:last-1], d, s, axes[last].n*size, func(dst, src run, n int64) error {
			moveRows(dst, src, rows, n)
			return nil
		})
	}
	// In a transposition another axis is the near one on one side. Tiles over
	// that pair keep both sides in cache.
	near := slices.IndexFunc(axes[:last], func(a axis) bool {
		return a.src != 0 && abs(a.src) < abs(s.step) && abs(a.src) <= 16 || abs(a.dst) < abs(d.step) && abs(a.dst) <= 16
	})
	if near < 0 {
		return loop(axes[:last], d, s, axes[last].n, k)
	}
	across, n := axes[near], axes[last].n
	return loop(slices.Delete(axes[:last], near, near+1), d, s, n, tiled(across, k))
}

func loop(outer []axis, dst, src run, n int64, k kernel) error {
	if len(outer) == 0 {
		return k(dst, src, n)
	}
	for range outer[0].n {
		if err := loop(outer[1:], dst, src, n, k); err != nil {
			return err
		}
		dst.at += outer[0].dst
		src.at += outer[0].src
	}
	return nil
}

// tiled extends k over a second axis, a square at a time.
func tiled(across axis, k kernel) kernel {
	const side = 64
	return func(dst, src run, n int64) error {
		for i := int64(0); i < across.n; i += side {
			rows := [1]axis{{min(side, across.n-i), across.dst, across.src}}
			for j := int64(0); j < n; j += side {
				d, s := dst.skip(j), src.skip(j)
				d.at += i * across.dst
				s.at += i * across.src
				if err := loop(rows[:], d, s, min(side, n-j), k); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func abs(n int64) int64 { return max(n, -n) }

// mover is the kernel that copies cells of size bytes unchanged.
func mover(size int) kernel {
	return func(dst, src run, n int64) error {
		move(dst, src, n, int64(size))
		return nil
	}
}

func move(dst, src run, n, size int64) {
	switch {
	case dst.step == size && src.step == size:
		copy(dst.bytes(n*size), src.bytes(n*size))
	case dst.step == size && src.step == 0:
		out := dst.bytes(n * size)
		for done := copy(out, src.bytes(size)); done < len(out); {
			done += copy(out[done:], out[:done])
		}
	case size == 1:
		moveAs[uint8](dst, src, n, size)
	case size == 2:
		moveAs[uint16](dst, src, n, size)
	case size == 4:
		moveAs[uint32](dst, src, n, size)
	case size == 8:
		moveAs[uint64](dst, src, n, size)
	case size == 16:
		moveAs[complex128](dst, src, n, size)
	default:
		for i := range n {
			copy(dst.skip(i).bytes(size), src.skip(i).bytes(size))
		}
	}
}

func moveAs[T any](dst, src run, n, size int64) {
	d, s := dst.at, src.at
	for range n {
		*cell[T](dst.data[d : d+size]) = *cell[T](src.data[s : s+size])
		d += dst.step
		s += src.step
	}
}
