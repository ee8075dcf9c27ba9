package nd

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// MaxRank is the most axes that an array may have, as in NumPy.
const MaxRank = 64

// Shape is an array's length along each axis. A scalar has none.
type Shape []int64

// Cells is the product of the lengths, or math.MaxInt64 if that overflows.
func (s Shape) Cells() int64 { return s.Bytes(1) }

// Bytes is the size of the cells at size bytes each, or math.MaxInt64 if that overflows.
func (s Shape) Bytes(size int) int64 {
	if slices.Contains(s, 0) {
		return 0
	}
	n := uint64(size)
	for _, d := range s {
		hi, lo := bits.Mul64(n, uint64(d))
		if hi != 0 || lo > math.MaxInt64 {
			return math.MaxInt64
		}
		n = lo
	}
	return int64(n)
}

// Check reports a negative length or too many axes.
func (s Shape) Check() error {
	if len(s) > MaxRank {
		return fmt.Errorf("%d axes are more than the limit of %d", len(s), MaxRank)
	}
	if slices.ContainsFunc(s, func(d int64) bool { return d < 0 }) {
		return fmt.Errorf("shape %v has a negative length", s)
	}
	return nil
}

// Strides is the byte step along each axis of a C-order array.
func (s Shape) Strides(size int) []int64 {
	strides := make([]int64, len(s))
	step := int64(size)
	for i := len(s) - 1; i >= 0; i-- {
		strides[i] = step
		step *= s[i]
	}
	return strides
}

// Box covers the whole shape.
func (s Shape) Box() Box { return Box{Lo: make([]int64, len(s)), Hi: slices.Clone(s)} }

// All selects every cell.
func (s Shape) All() Selection {
	sel := make(Selection, len(s))
	for i, d := range s {
		sel[i] = Range{Count: d, Step: 1}
	}
	return sel
}

// String writes the shape as Python does: (3, 4), (3,) or ().
func (s Shape) String() string {
	parts := make([]string, len(s))
	for i, d := range s {
		parts[i] = strconv.FormatInt(d, 10)
	}
	if len(s) == 1 {
		return "(" + parts[0] + ",)"
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Unlimited is the length, in a maximum shape, of an axis that has no limit.
const Unlimited = -1
