package kernel

import "encoding/binary"

// BitShuffle writes bit k of every cell of src as row k of dst, lowest bit first.
// Cells have size bytes, and their count is a multiple of 8. All three buffers
// have one length.
func BitShuffle(dst, src, tmp []byte, size int) {
	cells := len(src) / size
	if size > 1 {
		Shuffle(tmp, src, size, cells)
		src = tmp
	}
	for at := 0; at < len(src); at += cells {
		rows, plane := dst[at:at+cells], src[at:at+cells]
		done := toBitRowsVector(rows, plane)
		toBitRowsPortable(rows, plane, done)
	}
}

// BitUnshuffle undoes [BitShuffle].
func BitUnshuffle(dst, src, tmp []byte, size int) {
	cells := len(src) / size
	if size == 1 {
		tmp = dst
	}
	for at := 0; at < len(src); at += cells {
		plane, rows := tmp[at:at+cells], src[at:at+cells]
		done := fromBitRowsVector(plane, rows)
		fromBitRowsPortable(plane, rows, done)
	}
	if size > 1 {
		Unshuffle(dst, tmp, size, cells)
	}
}

// toBitRowsPortable spreads the bits of plane[from:] over eight rows.
func toBitRowsPortable(rows, plane []byte, from int) {
	stride := len(plane) / 8
	for i := from / 8; i < stride; i++ {
		x := transposeBits(binary.LittleEndian.Uint64(plane[8*i:]))
		for at := i; at < len(rows); at += stride {
			rows[at] = byte(x)
			x >>= 8
		}
	}
}

// fromBitRowsPortable gathers plane[from:] from eight rows.
func fromBitRowsPortable(plane, rows []byte, from int) {
	stride := len(plane) / 8
	for i := from / 8; i < stride; i++ {
		var x uint64
		for at := i; at < len(rows); at += stride {
			x = x>>8 | uint64(rows[at])<<56
		}
		binary.LittleEndian.PutUint64(plane[8*i:], transposeBits(x))
	}
}

// transposeBits transposes a matrix of 8 by 8 bits, by swapping ever larger squares.
func transposeBits(x uint64) uint64 {
	t := (x ^ x>>7) & 0x00aa00aa00aa00aa
	x ^= t ^ t<<7
	t = (x ^ x>>14) & 0x0000cccc0000cccc
	x ^= t ^ t<<14
	t = (x ^ x>>28) & 0x00000000f0f0f0f0
	return x ^ t ^ t<<28
}
