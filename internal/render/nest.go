package render

import (
	"slices"
	"strings"

	"github.com/ndslab/ndslab/nd"
)

// Nest writes the brackets and separators around the cells of a shape, as they come.
type Nest struct {
	shape     nd.Shape
	separator string
	index     []int64 // nil before the first cell
}

// NewNest starts at the first cell.
func NewNest(shape nd.Shape, separator string) *Nest {
	return &Nest{shape: shape, separator: separator}
}

// step moves to the next cell, and returns how many axes begin anew there.
func (n *Nest) step() (begun int, first bool) {
	if n.index == nil {
		n.index = make([]int64, len(n.shape))
		return len(n.shape), true
	}
	for i := len(n.shape) - 1; i >= 0; i-- {
		if n.index[i]++; n.index[i] < n.shape[i] {
			break
		}
		n.index[i] = 0
		begun++
	}
	return begun, false
}

// fork moves past some cells, of which there is at least one, and returns a Nest for those.
func (n *Nest) fork(cells int64) *Nest {
	const apart = 16 // words, so that workers do not count in one line of the cache
	part := &Nest{shape: n.shape, separator: n.separator}
	if n.index != nil {
		part.index = append(make([]int64, 0, apart), n.index...)
	}
	n.step()
	for i, carry := len(n.shape)-1, cells-1; i >= 0; i-- {
		carry += n.index[i]
		n.index[i], carry = carry%n.shape[i], carry/n.shape[i]
	}
	return part
}

// Next adds what comes before the next cell.
func (n *Nest) Next(b []byte) []byte {
	begun, first := n.step()
	return n.brackets(b, begun, first)
}

func (n *Nest) brackets(b []byte, begun int, first bool) []byte {
	if begun == 0 && !first {
		return append(b, n.separator...)
	}
	if !first {
		b = append(append(b, strings.Repeat("]", begun)...), n.separator...)
	}
	return append(b, strings.Repeat("[", begun)...)
}

// End adds what comes after the last cell.
func (n *Nest) End(b []byte) []byte {
	if n.index == nil { // the lists end at the first empty axis
		outer := NewNest(n.shape[:slices.Index(n.shape, 0)], n.separator)
		const most = 1 << 20 // a file may claim any number of them
		if outer.shape.Cells() > most {
			return append(b, "[]"...)
		}
		for range outer.shape.Cells() {
			b = append(outer.Next(b), "[]"...)
		}
		return outer.End(b)
	}
	return append(b, strings.Repeat("]", len(n.shape))...)
}
