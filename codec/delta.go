package codec

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/internal/recast"
)

// Delta stores the first cell and then each cell's difference from the one before,
// as numcodecs does. Size is 1, 2, 4 or 8 for integers, which wrap around, and 4
// or 8 for floats. Floats that the differences would not restore exactly are refused.
type Delta struct {
	Size      int
	Float     bool
	BigEndian bool
}

func (Delta) String() string { return "delta" }

// Bound implements [Codec].
func (Delta) Bound(n int) int { return n }

func (c Delta) check(n int) error {
	if c.Size != 4 && c.Size != 8 && (c.Float || c.Size != 1 && c.Size != 2) {
		return fmt.Errorf("delta on cells of %d bytes: %w", c.Size, errors.ErrUnsupported)
	}
	if n%c.Size != 0 {
		return fault.Corruptf("delta: %d bytes are not whole cells of %d", n, c.Size)
	}
	return nil
}

// Encode implements [Codec].
func (c Delta) Encode(dst, src []byte) (int, error) {
	if err := c.check(len(src)); err != nil {
		return 0, err
	}
	dst = dst[:copy(dst, src)]
	c.reorder(dst)
	if !c.arithmetic().subtract(dst) {
		return 0, errors.New("delta would change these floating-point values; choose another codec")
	}
	c.reorder(dst)
	return len(dst), nil
}

// Decode implements [Codec].
func (c Delta) Decode(dst, src []byte) (int, error) {
	if err := c.check(len(src)); err != nil {
		return 0, err
	}
	if len(src) > len(dst) {
		return 0, ErrTooLarge
	}
	dst = dst[:copy(dst, src)]
	c.reorder(dst)
	c.arithmetic().accumulate(dst)
	c.reorder(dst)
	return len(dst), nil
}

// reorder changes cells between their stored byte order and the machine's.
func (c Delta) reorder(cells []byte) {
	if c.BigEndian {
		for cell := range slices.Chunk(cells, c.Size) {
			slices.Reverse(cell)
		}
	}
}

// arithmetic works in place on cells of one type.
type arithmetic interface {
	// subtract reports whether accumulate would restore every bit.
	subtract(cells []byte) bool
	accumulate(cells []byte)
}

func (c Delta) arithmetic() arithmetic {
	switch {
	case c.Float && c.Size == 4:
		return differences[float32, uint32]{}
	case c.Float:
		return differences[float64, uint64]{}
	}
	return [...]arithmetic{
		1: differences[uint8, uint8]{}, 2: differences[uint16, uint16]{}, 4: differences[uint32, uint32]{}, 8: differences[uint64, uint64]{},
	}[c.Size]
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// differences is the arithmetic of numbers of type T, whose bits are a B.
type differences[T word | float32 | float64, B word] struct{}

func (differences[T, B]) subtract(cells []byte) bool {
	values := recast.Slice[T](cells)
	for i := len(values) - 1; i > 0; i-- {
		cell, before := values[i], values[i-1]
		values[i] = cell - before
		restored := before + values[i]
		if *(*B)(unsafe.Pointer(&restored)) != *(*B)(unsafe.Pointer(&cell)) {
			return false
		}
	}
	return true
}

func (differences[T, B]) accumulate(cells []byte) {
	values := recast.Slice[T](cells)
	if len(values) == 0 {
		return
	}
	sum := values[0]
	for i := 1; i < len(values); i++ {
		sum += values[i]
		values[i] = sum
	}
}
