package nd

import (
	"math"

	"github.com/x448/float16"

	"github.com/ndslab/ndslab/internal/recast"
)

func isHalf(t Type) bool { return t.Kind == Float && t.Size == 2 }

// denseHalf converts to or from float16, by way of float32.
func denseHalf(to, from Type) dense {
	floats := to.Kind == Float && from.Kind == Float
	switch {
	case floats && to.Size == 4:
		return func(dst, src []byte) int {
			widenHalves(recast.Slice[float32](dst), recast.Slice[float16.Float16](src))
			return -1
		}
	case floats && from.Size == 4:
		return func(dst, src []byte) int {
			return toHalves(recast.Slice[float16.Float16](dst), recast.Slice[float32](src))
		}
	case floats && from.Size == 8:
		return doublesToHalves
	}
	return through(Float32, to, from) // which rounds only integers that are too large anyway
}

// toHalves returns the index of a value that is too large, or -1.
func toHalves(dst []float16.Float16, src []float32) int {
	if !narrowToHalves(dst, src) {
		return -1
	}
	for i, v := range src {
		if dst[i].IsInf(0) && !math.IsInf(float64(v), 0) {
			return i
		}
	}
	return -1
}

func doublesToHalves(dst, src []byte) int {
	var room [256]float32
	out, in := recast.Slice[float16.Float16](dst), recast.Slice[float64](src)
	for done := 0; done < len(in); done += len(room) {
		singles := room[:min(len(room), len(in)-done)]
		for i := range singles {
			singles[i] = roundToOdd(in[done+i])
		}
		if bad := toHalves(out[done:], singles); bad >= 0 {
			return done + bad
		}
	}
	return -1
}

// roundToOdd narrows v so that rounding it again gives what rounding once would. A finite value stays finite.
func roundToOdd(v float64) float32 {
	const dropped = 1<<29 - 1 // the bits that a float32 lacks
	b := math.Float64bits(v)
	sticky := (b&dropped + dropped) & (dropped + 1)
	if math.Abs(v) > math.MaxFloat32 && !math.IsInf(v, 0) {
		return math.MaxFloat32
	}
	return float32(math.Float64frombits(b&^dropped | sticky))
}
