package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/ndslab/ndslab/codec/internal/fault"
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
	copy(dst, src[:min(c.Size, len(src))])
	for at := c.Size; at < len(src); at += c.Size {
		before, cell := c.load(src[at-c.Size:]), c.load(src[at:])
		difference := c.add(cell, before, -1)
		if c.Float && c.add(before, difference, 1) != cell {
			return 0, errors.New("delta would change these floating-point values; choose another codec")
		}
		c.store(dst[at:], difference)
	}
	return len(src), nil
}

// Decode implements [Codec].
func (c Delta) Decode(dst, src []byte) (int, error) {
	if err := c.check(len(src)); err != nil {
		return 0, err
	}
	if len(src) > len(dst) {
		return 0, ErrTooLarge
	}
	var sum uint64
	for at := 0; at < len(src); at += c.Size {
		if cell := c.load(src[at:]); at == 0 {
			sum = cell
		} else {
			sum = c.add(sum, cell, 1)
		}
		c.store(dst[at:], sum)
	}
	return len(src), nil
}

// add gives a + sign*b, for cells given by their bits.
func (c Delta) add(a, b uint64, sign int64) uint64 {
	switch {
	case !c.Float:
		return a + uint64(sign)*b
	case c.Size == 4:
		return uint64(math.Float32bits(math.Float32frombits(uint32(a)) + float32(sign)*math.Float32frombits(uint32(b))))
	}
	return math.Float64bits(math.Float64frombits(a) + float64(sign)*math.Float64frombits(b))
}

func (c Delta) order() binary.ByteOrder {
	if c.BigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func (c Delta) load(b []byte) uint64 {
	switch c.Size {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(c.order().Uint16(b))
	case 4:
		return uint64(c.order().Uint32(b))
	}
	return c.order().Uint64(b)
}

func (c Delta) store(b []byte, v uint64) {
	switch c.Size {
	case 1:
		b[0] = byte(v)
	case 2:
		c.order().PutUint16(b, uint16(v))
	case 4:
		c.order().PutUint32(b, uint32(v))
	default:
		c.order().PutUint64(b, v)
	}
}
