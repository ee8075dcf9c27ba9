package szip

import "encoding/binary"

// group is the samples that the vector forms take at a time.
const group = 8

// writer undoes prediction, and stores samples.
type writer struct {
	top       uint32 // the greatest sample
	width     int
	predict   bool
	bigEndian bool
	order     [16]byte // of the bytes of four samples, as they are stored
}

func newWriter(p Params, width int) *writer {
	w := &writer{top: uint32(1<<p.Bits - 1), width: width, predict: p.Predict, bigEndian: p.BigEndian}
	for i := range 4 * width {
		if w.order[i] = byte(i/width*4 + i%width); p.BigEndian {
			w.order[i] ^= byte(width - 1)
		}
	}
	return w
}

// write stores a line, which it changes. It may also change the rest of dst.
func (w *writer) write(dst []byte, line []uint32) {
	if w.predict {
		w.unfoldPortable(line[w.unfoldVector(line):])
	}
	done := w.putVector(dst, line)
	w.putPortable(dst[done*w.width:], line[done:])
}

// unfoldPortable turns differences into samples, after the first. They alternate in sign
// (0, -1, 1, ...) while both signs stay within 0 to top, and then count away from the nearer limit.
func (w *writer) unfoldPortable(line []uint32) {
	value, top := line[0], w.top
	for i, folded := range line[1:] {
		next, size := value+(folded>>1^-(folded&1)), folded-folded>>1
		if value < size {
			next = folded
		}
		if value > top-size {
			next = folded ^ top
		}
		value, line[i+1] = next, next
	}
}

func (w *writer) putPortable(dst []byte, line []uint32) {
	switch {
	case w.width == 1:
		for i, sample := range line {
			dst[i] = byte(sample)
		}
	case w.width == 2 && w.bigEndian:
		for i, sample := range line {
			binary.BigEndian.PutUint16(dst[2*i:], uint16(sample))
		}
	case w.width == 2:
		for i, sample := range line {
			binary.LittleEndian.PutUint16(dst[2*i:], uint16(sample))
		}
	case w.bigEndian:
		for i, sample := range line {
			binary.BigEndian.PutUint32(dst[4*i:], sample)
		}
	default:
		for i, sample := range line {
			binary.LittleEndian.PutUint32(dst[4*i:], sample)
		}
	}
}
