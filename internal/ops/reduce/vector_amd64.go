//go:build !purego

package reduce

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/ndslab/ndslab/internal/moments"
)

// vectors are the kernels for one type of numbers.
type vectors struct {
	within  func(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int
	add     func(totals, cells unsafe.Pointer, eights int)
	extreme func(best, cells unsafe.Pointer, bytes int, greatest bool)
}

func vectorsFor[T moments.Real]() (_ vectors, ok bool) {
	switch any(T(0)).(type) {
	case uint8:
		return vectors{withinUint8, addUint8, extremeUint8}, cpu.X86.HasAVX2
	case int16:
		return vectors{withinInt16, addInt16, extremeInt16}, cpu.X86.HasAVX2
	case uint16:
		return vectors{withinUint16, addUint16, extremeUint16}, cpu.X86.HasAVX2
	case int32:
		return vectors{withinInt32, addInt32, extremeInt32}, cpu.X86.HasAVX2
	case uint32:
		return vectors{withinUint32, addUint32, extremeUint32}, cpu.X86.HasAVX2
	case float32:
		return vectors{withinFloat32, addFloat32, extremeFloat32}, cpu.X86.HasAVX2
	case float64:
		return vectors{withinFloat64, addFloat64, extremeFloat64}, cpu.X86.HasAVX2
	}
	return vectors{}, false
}

// validVectors counts some of the leading values that lie within two bounds.
func validVectors[T moments.Real](values []T, bounds *[2]T) int {
	const worth = 32
	if len(values) < worth || bounds[0] > bounds[1] {
		return 0
	}
	v, ok := vectorsFor[T]()
	if !ok {
		return 0
	}
	size := int(unsafe.Sizeof(values[0]))
	return v.within(unsafe.Pointer(&values[0]), len(values)*size, unsafe.Pointer(&bounds[0]), unsafe.Pointer(&bounds[1])) / size
}

// addVectors adds some of the leading values to their totals, and counts them. Floats have float totals.
func addVectors[W moments.Number, T moments.Real](totals []W, values []T) int {
	const worth = 16
	if len(values) < worth {
		return 0
	}
	v, ok := vectorsFor[T]()
	if !ok {
		return 0
	}
	v.add(unsafe.Pointer(&totals[:len(values)][0]), unsafe.Pointer(&values[0]), len(values)/8)
	return len(values) &^ 7
}

// addFineVectors is addVectors for totals that keep what they lose, as by twoSum.
func addFineVectors[T moments.Real](totals, lost []float64, values []T) int {
	n := len(values) &^ 3
	if _, doubles := any(T(0)).(float64); !doubles || n == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	addFine(&totals[:n][0], &lost[:n][0], unsafe.Pointer(&values[0]), n)
	return n
}

// extremeVectors does the work of keepEach for some of the leading values, and counts them. None may be NaN.
func extremeVectors[T moments.Real](best, values []T, greatest bool) int {
	const worth = 32
	if len(values) < worth {
		return 0
	}
	v, ok := vectorsFor[T]()
	if !ok {
		return 0
	}
	size := int(unsafe.Sizeof(values[0]))
	bytes := len(values) * size &^ 31
	v.extreme(unsafe.Pointer(&best[:len(values)][0]), unsafe.Pointer(&values[0]), bytes, greatest)
	return bytes / size
}

//go:noescape
func withinUint8(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int

//go:noescape
func addUint8(totals, cells unsafe.Pointer, eights int)

//go:noescape
func extremeUint8(best, cells unsafe.Pointer, bytes int, greatest bool)

//go:noescape
func withinInt16(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int

//go:noescape
func addInt16(totals, cells unsafe.Pointer, eights int)

//go:noescape
func extremeInt16(best, cells unsafe.Pointer, bytes int, greatest bool)

//go:noescape
func withinUint16(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int

//go:noescape
func addUint16(totals, cells unsafe.Pointer, eights int)

//go:noescape
func extremeUint16(best, cells unsafe.Pointer, bytes int, greatest bool)

//go:noescape
func withinInt32(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int

//go:noescape
func addInt32(totals, cells unsafe.Pointer, eights int)

//go:noescape
func extremeInt32(best, cells unsafe.Pointer, bytes int, greatest bool)

//go:noescape
func withinUint32(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int

//go:noescape
func addUint32(totals, cells unsafe.Pointer, eights int)

//go:noescape
func extremeUint32(best, cells unsafe.Pointer, bytes int, greatest bool)

//go:noescape
func withinFloat32(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int

//go:noescape
func addFloat32(totals, cells unsafe.Pointer, eights int)

//go:noescape
func extremeFloat32(best, cells unsafe.Pointer, bytes int, greatest bool)

//go:noescape
func withinFloat64(cells unsafe.Pointer, bytes int, least, most unsafe.Pointer) int

//go:noescape
func addFloat64(totals, cells unsafe.Pointer, eights int)

//go:noescape
func extremeFloat64(best, cells unsafe.Pointer, bytes int, greatest bool)

//go:noescape
func addFine(totals, lost *float64, cells unsafe.Pointer, n int)
