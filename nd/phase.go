package nd

import (
	"iter"
	"slices"
)

// Phased is [Grid.Touched] for a grid whose first chunk starts some cells before index 0.
func (g Grid) Phased(sel Selection, phase []int64) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		shifted := slices.Clone(sel)
		for i := range shifted {
			shifted[i].Start += phase[i]
		}
		for box := range g.Touched(shifted) {
			for i := range shifted {
				box.Lo[i] -= phase[i]
				box.Hi[i] -= phase[i]
			}
			if !yield(box) {
				return
			}
		}
	}
}
