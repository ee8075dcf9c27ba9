//go:build !amd64 || purego

package reduce

import "github.com/ndslab/ndslab/internal/moments"

func validVectors[T moments.Real]([]T, *[2]T) int { return 0 }

func addVectors[W moments.Number, T moments.Real]([]W, []T) int { return 0 }

func extremeVectors[T moments.Real](_, _ []T, _ bool) int { return 0 }

func addFineVectors[T moments.Real](_, _ []float64, _ []T) int { return 0 }
