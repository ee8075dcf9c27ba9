package guard

import "unsafe"

// Side is the end of a [Region] that a buffer touches.
type Side bool

// Sides lists both, since a buffer can touch only one.
var Sides = [...]Side{false, true}

// Take returns n bytes at one side of the region.
func (r Region) Take(side Side, n int) []byte {
	if side {
		return r[len(r)-n:]
	}
	return r[:n:n]
}

// Values is Take for n numbers.
func Values[T any](r Region, side Side, n int) []T {
	var one T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(r.Take(side, n*int(unsafe.Sizeof(one)))))), n)
}

// Hold returns a copy of b at one side of the region.
func (r Region) Hold(side Side, b []byte) []byte {
	held := r.Take(side, len(b))
	copy(held, b)
	return held
}
