package nd

import "unsafe"

// Copies that leave the bytes of each cell as they are.

// moveCells copies between arrays of one shape. Cells that lie end to end on both sides move as one item.
func moveCells(dst, src Array) {
	var room [8]axis
	axes, size := appendLoops(room[:0], &dst, &src), int64(dst.Type.Size)
	if last := len(axes) - 1; last > 0 && axes[last].dst == size && axes[last].src == size {
		axes, size = axes[:last], axes[last].n*size
	}
	short := int64(unrolled)
	if size >= longItem {
		short = 1024 / size // a call should move that many bytes
	}
	_ = eachPlane(dst.start(), src.start(), axes, short, func(dst, src run, rows axis, n int64) error { // it cannot fail
		movePlane(dst, src, rows, n, size)
		return nil
	})
}

// mover is the kernel that copies cells of size bytes unchanged.
func mover(size int) kernel {
	return func(dst, src run, n int64, _ heaps) error {
		move(dst, src, n, int64(size))
		return nil
	}
}

func move(dst, src run, n, size int64) { movePlane(dst, src, axis{n: 1}, n, size) }

const (
	longItem = 32 // bytes, from which on an item takes a loop of its own
	unrolled = 4  // items
)

// movePlane copies rows of n items of size bytes.
func movePlane(dst, src run, rows axis, n, size int64) {
	if n == 0 || size == 0 {
		return
	}
	if dst.step == size && src.step == size { // each row is one item
		if rows.n == 1 {
			copy(dst.bytes(n*size), src.bytes(n*size))
			return
		}
		dst.step, src.step = rows.dst, rows.src
		rows, n, size = axis{n: 1}, rows.n, n*size
	}
	repeats := dst.step == size && src.step == 0 && n >= 64
	if !repeats && size < longItem {
		cols := axis{n, dst.step, src.step}
		d := dst.checked((rows.n-1)*rows.dst, n, size)
		s := src.checked((rows.n-1)*rows.src, n, size)
		moveShort(d, s, rows, cols, size)
		return
	}
	for range rows.n {
		if repeats {
			repeat(dst.bytes(n*size), src.bytes(size))
		} else {
			moveRows(dst, src, axis{n, dst.step, src.step}, size)
		}
		dst.at, src.at = dst.at+rows.dst, src.at+rows.src
	}
}

func repeat(dst, item []byte) {
	for done := copy(dst, item); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

// checked is the address of a plane whose last row starts some bytes from its first.
// It panics unless all of the plane lies in the data, so that the loops need check nothing.
func (r run) checked(lastRow, n, size int64) unsafe.Pointer {
	lastItem := (n - 1) * r.step
	lo, hi := r.at+min(lastRow, 0)+min(lastItem, 0), r.at+max(lastRow, 0)+max(lastItem, 0)
	data := r.data()
	_, _ = data[lo], data[hi+size-1]
	return unsafe.Pointer(&data[r.at])
}

func moveShort(dst, src unsafe.Pointer, rows, cols axis, size int64) {
	switch {
	case size == 1:
		moveWords[[1]byte](dst, src, rows, cols)
	case size == 2:
		moveWords[[2]byte](dst, src, rows, cols)
	case size == 3:
		moveEnds[[2]byte](dst, src, rows, cols, size-2)
	case size == 4:
		moveWords[[4]byte](dst, src, rows, cols)
	case size < 8:
		moveEnds[[4]byte](dst, src, rows, cols, size-4)
	case size == 8:
		moveWords[[8]byte](dst, src, rows, cols)
	case size < 16:
		moveEnds[[8]byte](dst, src, rows, cols, size-8)
	case size == 16:
		moveWords[[16]byte](dst, src, rows, cols)
	default:
		moveEnds[[16]byte](dst, src, rows, cols, size-16)
	}
}

// moveWords copies items of one word. It counts in offsets, since no pointer may pass the end of its memory.
func moveWords[W any](dst, src unsafe.Pointer, rows, cols axis) {
	for row := range rows.n {
		d, s, left := row*rows.dst, row*rows.src, cols.n
		for ; left >= unrolled; left -= unrolled {
			to, from := unsafe.Add(dst, d), unsafe.Add(src, s)
			*(*W)(to) = *(*W)(from)
			*(*W)(unsafe.Add(to, cols.dst)) = *(*W)(unsafe.Add(from, cols.src))
			*(*W)(unsafe.Add(to, 2*cols.dst)) = *(*W)(unsafe.Add(from, 2*cols.src))
			*(*W)(unsafe.Add(to, 3*cols.dst)) = *(*W)(unsafe.Add(from, 3*cols.src))
			d, s = d+unrolled*cols.dst, s+unrolled*cols.src
		}
		for ; left > 0; left-- {
			*(*W)(unsafe.Add(dst, d)) = *(*W)(unsafe.Add(src, s))
			d, s = d+cols.dst, s+cols.src
		}
	}
}

// moveEnds copies each item as two words that overlap, of which the second starts at tail.
func moveEnds[W any](dst, src unsafe.Pointer, rows, cols axis, tail int64) {
	for row := range rows.n {
		d, s := row*rows.dst, row*rows.src
		for range cols.n {
			to, from := unsafe.Add(dst, d), unsafe.Add(src, s)
			*(*W)(to) = *(*W)(from)
			*(*W)(unsafe.Add(to, tail)) = *(*W)(unsafe.Add(from, tail))
			d, s = d+cols.dst, s+cols.src
		}
	}
}
