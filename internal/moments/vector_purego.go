//go:build !amd64 || purego

package moments

func vectorPart[T Number]([]T) []float64 { return nil }

func includeVectors[T Number, V Real]([]Spread[T], []V) int { return 0 }

func scanVector(_ []float64, _, _, _ *lanes)            {}
func spreadVector(_ []float64, _ float64, _, _ *lanes)  {}
func extractVector(_ []float64, _ float64, _, _ *lanes) {}
