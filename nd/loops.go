package nd

import (
	"slices"
	"unsafe"
)

// run is evenly spaced cells. It has only four words, since the compiler keeps no larger struct in registers.
type run struct {
	base     *byte // and size, of the memory that the cells lie in
	size     int
	at, step int64
}

func runOf(data []byte, step int64) run {
	return run{base: unsafe.SliceData(data), size: len(data), step: step}
}

func (r run) data() []byte         { return unsafe.Slice(r.base, r.size) }
func (r run) bytes(n int64) []byte { return r.data()[r.at : r.at+n] }
func (r run) skip(cells int64) run { r.at += cells * r.step; return r }
func (r run) shift(bytes int) run  { r.at += int64(bytes); return r }

func (a Array) start() run { return runOf(a.Data, 0).shift(int(a.Offset)) }

// heaps holds what the spans of two runs point to.
type heaps struct{ dst, src *Heap }

// kernel copies n cells from one run to another.
type kernel func(dst, src run, n int64, h heaps) error

// planeKernel is a kernel with a loop around it.
type planeKernel func(dst, src run, rows axis, n int64) error

// axis is one loop of a copy: its length, and its strides on both sides.
type axis struct{ n, dst, src int64 }

// appendLoops lists the fewest loops that visit two arrays of one shape. There are none only if there are no cells.
func appendLoops(axes []axis, dst, src *Array) []axis {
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
	return axes
}

// eachRun cuts two arrays of one shape into long runs.
func eachRun(dst, src Array, k kernel) error {
	const short = 16 // cells, which take less time to convert than a run takes to start
	var room [8]axis
	h := heaps{dst.Heap, src.Heap}
	return eachPlane(dst.start(), src.start(), appendLoops(room[:0], &dst, &src), short, func(dst, src run, rows axis, n int64) error {
		return k.eachRow(dst, src, rows, n, h)
	})
}

func (k kernel) eachRow(dst, src run, rows axis, n int64, h heaps) error {
	for range rows.n {
		if err := k(dst, src, n, h); err != nil {
			return err
		}
		dst.at, src.at = dst.at+rows.dst, src.at+rows.src
	}
	return nil
}

// eachPlane gives k two of the loops, and runs the others. It avoids an inner loop of fewer than short steps.
func eachPlane(dst, src run, axes []axis, short int64, k planeKernel) error {
	const cacheLine = 64
	if len(axes) == 0 {
		return nil
	}
	outer, inner, rows := axes[:len(axes)-1], axes[len(axes)-1], axis{n: 1}
	// In a transposition another axis is the near one on one side. Tiles over
	// that pair keep both sides in cache.
	near := slices.IndexFunc(outer, func(a axis) bool {
		return a.src != 0 && abs(a.src) < min(abs(inner.src), cacheLine) || abs(a.dst) < min(abs(inner.dst), cacheLine)
	})
	tiles := near >= 0
	if tiles {
		rows = outer[near]
		outer = slices.Delete(outer, near, near+1)
	} else if last := len(outer) - 1; last >= 0 {
		rows, outer = outer[last], outer[:last]
	}
	if inner.n < min(short, rows.n) {
		rows, inner, tiles = inner, rows, true
	}
	dst.step, src.step = inner.dst, inner.src
	if tiles {
		return loop(outer, dst, src, rows, inner.n, tiled(k))
	}
	return loop(outer, dst, src, rows, inner.n, k)
}

func loop(outer []axis, dst, src run, rows axis, n int64, k planeKernel) error {
	if len(outer) == 0 {
		return k(dst, src, rows, n)
	}
	for range outer[0].n {
		if err := loop(outer[1:], dst, src, rows, n, k); err != nil {
			return err
		}
		dst.at += outer[0].dst
		src.at += outer[0].src
	}
	return nil
}

// tiled is k for a square at a time, or for as many cells of a few rows.
func tiled(k planeKernel) planeKernel {
	const side, cacheWays = 64, 8
	return func(dst, src run, rows axis, n int64) error {
		width := max(side, 16*side/rows.n)
		if crowded(dst.step) || crowded(src.step) {
			width = cacheWays
		}
		for i := int64(0); i < rows.n; i += side {
			band := axis{min(side, rows.n-i), rows.dst, rows.src}
			for j := int64(0); j < n; j += width {
				d, s := dst.skip(j), src.skip(j)
				d.at += i * rows.dst
				s.at += i * rows.src
				if err := k(d, s, band, min(width, n-j)); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// crowded says that cells so far apart compete for the same few places in a cache.
func crowded(step int64) bool { return step != 0 && step%1024 == 0 }

func abs(n int64) int64 { return max(n, -n) }
