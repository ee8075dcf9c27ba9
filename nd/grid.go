package nd

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// Grid cuts an array into chunks of one shape, the first at index 0. Every
// length is at least 1.
type Grid Shape

// Counts is the number of chunks along each axis of an array.
func (g Grid) Counts(shape Shape) Shape {
	counts := make(Shape, len(g))
	for i, d := range shape {
		if d > 0 {
			counts[i] = (d-1)/g[i] + 1
		}
	}
	return counts
}

// Index is the position in the grid of the chunk that holds a cell.
func (g Grid) Index(cell []int64) []int64 {
	index := make([]int64, len(g))
	for i := range g {
		index[i] = cell[i] / g[i]
	}
	return index
}

// Chunk is the whole box of the chunk at index. It may pass the array's edge.
func (g Grid) Chunk(index []int64) Box {
	b := Box{Lo: index, Hi: index}.Clone()
	for i, n := range g {
		b.Lo[i] *= n
		b.Hi[i] = b.Lo[i] + min(n, math.MaxInt64-b.Lo[i])
	}
	return b
}

// Touched yields, in C order, the whole box of each chunk that holds a cell of
// a rising selection. It spends no time on chunks that a stride passes over.
// The boxes are the caller's to keep.
func (g Grid) Touched(sel Selection) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		if slices.ContainsFunc(sel, func(r Range) bool { return r.Count == 0 }) {
			return
		}
		index := make([]int64, len(g))
		for i, r := range sel {
			index[i] = r.Start / g[i]
		}
		for yield(g.Chunk(index)) && g.advance(index, sel) {
		}
	}
}

// advance moves index to the next chunk that sel touches, if there is one.
func (g Grid) advance(index []int64, sel Selection) bool {
	for i := len(g) - 1; i >= 0; i-- {
		r := sel[i]
		if index[i] < r.Last()/g[i] {
			index[i] = (r.Start + r.Before((index[i]+1)*g[i])*r.Step) / g[i]
			return true
		}
		index[i] = r.Start / g[i]
	}
	return false
}

// Slabs is the grid whose chunks are the longest runs of a C-order array that
// hold at most the given number of cells, or one.
func Slabs(shape Shape, cells int64) Grid {
	g := make(Grid, len(shape))
	for i := len(g) - 1; i >= 0; i-- {
		g[i] = max(min(shape[i], cells), 1)
		cells /= max(shape[i], 1)
	}
	return g
}

// DefaultChunks chooses chunks of about 1 MiB for cells of size bytes. It halves
// the longest axis first, so that slices in any direction read little that they
// do not need, but favours the last axis, where cells are neighbours in memory.
func DefaultChunks(shape Shape, size int) Shape {
	const (
		usual    = 1 << 20
		lastBias = 4
	)
	target := int64(usual)
	if n := len(shape); n > 0 && shape[0] == 0 { // each commit of a few rows writes the last chunk again
		target /= 4
	}
	chunks := slices.Clone(shape)
	if n := len(shape); n > 2 { // frames are read whole, so those near a chunk's size are kept whole
		if frame := shape[n-2:].Bytes(size); usual/16 <= frame && frame <= 4*usual {
			leading := slices.Clone(shape[:n-2])
			for i, d := range leading {
				leading[i] = cmp.Or(d, usual)
			}
			return append(Shape(Slabs(leading, max(target/frame, 1))), shape[n-2:]...)
		}
	}
	for i, d := range chunks {
		if d == 0 { // an empty axis is one that will grow
			chunks[i] = target
		}
	}
	for chunks.Bytes(size) > target && chunks.Cells() > 1 {
		last := len(chunks) - 1
		longest := last
		for i, d := range chunks[:last] {
			if d > 1 && (longest == last && d >= chunks[last]/lastBias || longest != last && d > chunks[longest]) {
				longest = i
			}
		}
		chunks[longest] -= chunks[longest] / 2
	}
	return chunks
}
