//go:build !purego

package fragment

import "golang.org/x/sys/cpu"

// scanStep is how many values the kernels take at a time.
const scanStep = 16

// The kernels take a multiple of scanStep values. They update each lane's least
// and greatest value, passing over NaNs, and set the sums.

//go:noescape
func scanFloat32(values []float32, least, most *[8]float32, sums *[4]float64)

//go:noescape
func scanFloat64(values []float64, least, most *[4]float64, sums *[4]float64)

func scanFloats[T float32 | float64](values []T, least, most T) (_, _ T, sum float64) {
	if n := len(values) / scanStep * scanStep; cpu.X86.HasAVX && n > 0 {
		var lows, highs [8]T
		var sums [4]float64
		for i := range lows {
			lows[i], highs[i] = least, most
		}
		switch head := any(values[:n]).(type) {
		case []float32:
			scanFloat32(head, any(&lows).(*[8]float32), any(&highs).(*[8]float32), &sums)
		case []float64:
			scanFloat64(head, (*[4]float64)(any(&lows).(*[8]float64)[:]), (*[4]float64)(any(&highs).(*[8]float64)[:]), &sums)
		}
		for i := range lows {
			least, most = min(least, lows[i]), max(most, highs[i])
		}
		values, sum = values[n:], (sums[0]+sums[1])+(sums[2]+sums[3])
	}
	least, most, rest := scanFloatsPortable(values, least, most)
	return least, most, sum + rest
}
