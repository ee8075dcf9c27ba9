//go:build !purego

package kernel

// Every arm64 processor that Go runs on has NEON.

// lanes is the cells, or values, that every vector form takes in one step.
const lanes = 16

func shuffleVector(dst, src []byte, size, stride int) int {
	cells := len(src) / size &^ (lanes - 1)
	switch {
	case cells == 0:
	case size == 2:
		shuffle2(&dst[0], &src[0], stride, cells)
	case size == 4:
		shuffle4(&dst[0], &src[0], stride, cells)
	case size == 8:
		shuffle8(&dst[0], &src[0], stride, cells, false)
	default:
		return 0
	}
	return cells
}

func unshuffleVector(dst, src []byte, size, stride int) int {
	cells := len(dst) / size &^ (lanes - 1)
	switch {
	case cells == 0:
	case size == 2:
		unshuffle2(&dst[0], &src[0], stride, cells)
	case size == 4:
		unshuffle4(&dst[0], &src[0], stride, cells)
	case size == 8:
		unshuffle8(&dst[0], &src[0], stride, cells, false)
	default:
		return 0
	}
	return cells
}

func toBitRowsVector(rows, plane []byte) int {
	groups := len(plane) / 8 &^ (lanes - 1)
	if groups > 0 {
		shuffle8(&rows[0], &plane[0], len(plane)/8, groups, true)
	}
	return 8 * groups
}

func fromBitRowsVector(plane, rows []byte) int {
	groups := len(plane) / 8 &^ (lanes - 1)
	if groups > 0 {
		unshuffle8(&plane[0], &rows[0], len(plane)/8, groups, true)
	}
	return 8 * groups
}

// columns holds each lane's sum of values, and its sum of those sums.
type columns [2][lanes]uint32

func sumVector(b []byte, size int) (done int, sum, weighted uint64) {
	rows := len(b) / size / lanes
	if rows == 0 {
		return 0, 0, 0
	}
	var c columns
	sumColumns(&c, &b[0], rows, size == 2)
	for i := range uint64(lanes) {
		sum += uint64(c[0][i])
		weighted += lanes*uint64(c[1][i]) - i*uint64(c[0][i])
	}
	return rows * lanes * size, sum, weighted
}

func sumBytesVector(b []byte) (done int, sum, weighted uint64) { return sumVector(b, 1) }
func sumWordsVector(b []byte) (done int, sum, weighted uint64) { return sumVector(b, 2) }

//go:noescape
func shuffle2(dst, src *byte, stride, cells int)

//go:noescape
func shuffle4(dst, src *byte, stride, cells int)

//go:noescape
func shuffle8(dst, src *byte, stride, cells int, bits bool)

//go:noescape
func unshuffle2(dst, src *byte, stride, cells int)

//go:noescape
func unshuffle4(dst, src *byte, stride, cells int)

//go:noescape
func unshuffle8(dst, src *byte, stride, cells int, bits bool)

//go:noescape
func sumColumns(c *columns, b *byte, rows int, words bool)
