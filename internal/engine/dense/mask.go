package dense

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// mask is the cells that are chosen on some adjacent axes. It takes two bits for each
// of their cells, where lists of the chosen ones could take far more than the result.
type mask struct {
	strides []int64
	words   []uint64
	before  []int64 // the cells chosen before each word
}

func newMask(flags nd.Array) *mask {
	data, _ := flags.Bytes()
	m := &mask{flags.Shape.Strides(1), make([]uint64, len(data)/64+1), make([]int64, len(data)/64+1)}
	var last [64]byte
	copy(last[:], data[len(data)&^63:])
	var chosen int64
	for i := range m.words {
		group := &last
		if i < len(m.words)-1 {
			group = (*[64]byte)(data[64*i:])
		}
		m.words[i], m.before[i] = packFlags(group), chosen
		chosen += int64(bits.OnesCount64(m.words[i]))
	}
	return m
}

// packFlags has a bit for each byte that is not 0.
func packFlags(flags *[64]byte) (word uint64) {
	const low, gatherTops = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	for at := 0; at < len(flags); at += 8 {
		x := binary.LittleEndian.Uint64(flags[at:])
		word = word>>8 | (x&low+low|x)&^low*gatherTops&(0xff<<56)
	}
	return word
}

// place counts the chosen cells before one, in C order.
func (m *mask) place(cell int64) int64 {
	return m.before[cell>>6] + int64(bits.OnesCount64(m.words[cell>>6]&(1<<(cell&63)-1)))
}

// rows calls visit with the first cell of each row of a box, and how far that lies from the box's corner by some strides.
func (m *mask) rows(box nd.Box, strides []int64, visit func(cell, offset int64) bool) {
	index := slices.Clone(box.Lo)
	for more := true; more; {
		var cell, offset int64
		for axis, i := range index {
			cell, offset = cell+i*m.strides[axis], offset+(i-box.Lo[axis])*strides[axis]
		}
		if !visit(cell, offset) {
			return
		}
		more = false
		for axis := len(index) - 2; axis >= 0 && !more; axis-- {
			index[axis]++
			if more = index[axis] < box.Hi[axis]; !more {
				index[axis] = box.Lo[axis]
			}
		}
	}
}

// maskedPoints sorts the chosen cells by the boxes of a grain.
func maskedPoints(p nd.Pick, g grain) points {
	first, end := p.Axis, p.Axis+len(p.Mask.Shape)
	set := points{mask: newMask(p.Mask)}
	for axis := first; axis < end; axis++ {
		set.lists = append(set.lists, list{axis: axis})
	}
	for box := range g.grid[first:end].Phased(p.Mask.Shape.All(), g.phase[first:end]) {
		if c := set.mask.cluster(box.Intersect(p.Mask.Shape.Box())); c.count > 0 {
			set.clusters = append(set.clusters, c)
		}
	}
	return set
}

// cluster is the chosen cells of a box. One that is alone there becomes a listed point, and so is read alone.
func (m *mask) cluster(box nd.Box) cluster {
	c, last := cluster{bounds: box}, len(box.Lo)-1
	var row int64 // the last that has any
	m.rows(box, m.strides, func(cell, _ int64) bool {
		if n := m.place(cell+box.Hi[last]-box.Lo[last]) - m.place(cell); n > 0 {
			c.count, row = c.count+n, cell
		}
		return true
	})
	if c.count != 1 {
		return c
	}
	cell := m.next(row)
	c.points, c.first = []point{{place: int(m.place(cell))}}, make([]int64, len(box.Lo))
	for axis, stride := range m.strides {
		box.Lo[axis], box.Hi[axis], cell = cell/stride, cell/stride+1, cell%stride
	}
	return c
}

// next is the first chosen cell from one on. There must be one.
func (m *mask) next(cell int64) int64 {
	for m.words[cell>>6]>>(cell&63) == 0 {
		cell = cell&^63 + 64
	}
	return cell + int64(bits.TrailingZeros64(m.words[cell>>6]>>(cell&63)))
}

// jumps yields those of the chosen cells of a box, as many as fit in room at a time.
// step is from one to the next in the result, and strides are those of the mask's axes in the box.
func (m *mask) jumps(room []jump, box nd.Box, step int64, strides []int64, yield func([]jump) bool) {
	last, n, more := len(strides)-1, 0, true
	m.rows(box, strides, func(cell, offset int64) bool {
		to := m.place(cell) * step
		for end := cell + box.Hi[last] - box.Lo[last]; cell < end && more; {
			width := min(64-cell&63, end-cell)
			word := m.words[cell>>6] >> (cell & 63) & (1<<width - 1)
			added := wordJumps(room[n:], word, jump{to, offset}, jump{step, strides[last]})
			cell, offset, to, n = cell+width, offset+width*strides[last], to+int64(added)*step, n+added
			if n+64 > len(room) {
				more, n = yield(room[:n]), 0
			}
		}
		return more
	})
	if more && n > 0 {
		yield(room[:n])
	}
}

//go:noinline
func wordJumps(jumps []jump, word uint64, start, step jump) (n int) {
	for ; word != 0; word, n = word&(word-1), n+1 {
		jumps[n] = jump{start.dst, start.src + int64(bits.TrailingZeros64(word))*step.src}
		start.dst += step.dst
	}
	return n
}
