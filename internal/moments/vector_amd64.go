//go:build !purego

package moments

import "golang.org/x/sys/cpu"

// vectorPart is the leading values that the kernels take: none but floats, in fours.
func vectorPart[T Number](values []T) []float64 {
	floats, _ := any(values).([]float64)
	if !cpu.X86.HasAVX2 {
		return nil
	}
	return floats[:len(floats)&^3]
}

//go:noescape
func scanVector(values []float64, sums, least, most *lanes)

//go:noescape
func spreadVector(values []float64, centre float64, sums, squares *lanes)

//go:noescape
func extractVector(values []float64, pivot float64, taken, left *lanes)
