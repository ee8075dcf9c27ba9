//go:build !purego

package moments

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// vectorPart is the leading values that the kernels take: none but floats, in fours.
func vectorPart[T Number](values []T) []float64 {
	floats, _ := any(values).([]float64)
	if !cpu.X86.HasAVX2 {
		return nil
	}
	return floats[:len(floats)&^3]
}

// includeVectors is [IncludeEach] for some of the leading values, which it counts. It gives the same bits.
func includeVectors[T Number, V Real](spreads []Spread[T], values []V) (done int) {
	floats, ok := any(&spreads).(*[]Spread[float64])
	if values = values[:len(values)&^3]; !ok || !cpu.X86.HasAVX2 || len(values) == 0 {
		return 0
	}
	switch values := any(&values).(type) {
	case *[]float64:
		includeDoubles(&(*floats)[:len(*values)][0], *values)
		return len(*values)
	case *[]float32:
		includeSingles(&(*floats)[:len(*values)][0], *values)
		return len(*values)
	}
	var room [128]float64
	for part := range slices.Chunk(values, len(room)) {
		wide := room[:len(part)]
		for i, v := range part {
			wide[i] = float64(v)
		}
		includeDoubles(&(*floats)[done:][:len(part)][0], wide)
		done += len(part)
	}
	return done
}

//go:noescape
func includeDoubles(spreads *Spread[float64], values []float64)

//go:noescape
func includeSingles(spreads *Spread[float64], values []float32)

//go:noescape
func scanVector(values []float64, sums, least, most *lanes)

//go:noescape
func spreadVector(values []float64, centre float64, sums, squares *lanes)

//go:noescape
func extractVector(values []float64, pivot float64, taken, left *lanes)
