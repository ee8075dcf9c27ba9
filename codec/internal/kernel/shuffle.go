// Package kernel holds the loops that touch every byte of a chunk: shuffles and
// checksums. Each has a portable form, which finishes what a vector form leaves.
package kernel

// Shuffle writes byte b of cell i of src to dst[b*stride+i]. Cells have size bytes.
func Shuffle(dst, src []byte, size, stride int) {
	cells := len(src) / size
	if cells == 0 {
		return
	}
	if size == 1 {
		copy(dst, src)
		return
	}
	_ = dst[(size-1)*stride+cells-1]
	done := shuffleVector(dst, src, size, stride)
	shufflePortable(dst[done:], src[done*size:], size, stride)
}

// Unshuffle fills byte b of cell i of dst from src[b*stride+i]. Cells have size bytes.
func Unshuffle(dst, src []byte, size, stride int) {
	cells := len(dst) / size
	if cells == 0 {
		return
	}
	if size == 1 {
		copy(dst, src)
		return
	}
	_ = src[(size-1)*stride+cells-1]
	done := unshuffleVector(dst, src, size, stride)
	unshufflePortable(dst[done*size:], src[done:], size, stride)
}

// tileCells is how many cells the portable loops take at a time, so that they
// stay in cache while each of their bytes is moved.
const tileCells = 256

func shufflePortable(dst, src []byte, size, stride int) {
	for first, cells := 0, len(src)/size; first < cells; first += tileCells {
		n, tile := min(tileCells, cells-first), src[first*size:]
		for b := range size {
			plane := dst[b*stride+first:][:n]
			for i := range plane {
				plane[i] = tile[i*size+b]
			}
		}
	}
}

func unshufflePortable(dst, src []byte, size, stride int) {
	for first, cells := 0, len(dst)/size; first < cells; first += tileCells {
		n, tile := min(tileCells, cells-first), dst[first*size:]
		for b := range size {
			for i, v := range src[b*stride+first:][:n] {
				tile[i*size+b] = v
			}
		}
	}
}
