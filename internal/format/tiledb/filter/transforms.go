package filter

import (
	"fmt"
	"math"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// The codecs of the transform stages. Their dst always has the exact size.

// bitshuffle transposes the bits of elements of this size, a block at a time.
type bitshuffle int

const bitshuffleBlock = 8192

func (bitshuffle) Bound(n int) int { return n }

func (b bitshuffle) Encode(dst, src []byte) (int, error) {
	return b.blocks(dst, src, codec.BitTranspose{Size: int(b)}.Encode)
}

func (b bitshuffle) Decode(dst, src []byte) (int, error) {
	return b.blocks(dst, src, codec.BitTranspose{Size: int(b)}.Decode)
}

func (bitshuffle) blocks(dst, src []byte, do func(dst, src []byte) (int, error)) (int, error) {
	if len(src)%8 != 0 {
		return copy(dst, src), nil
	}
	for at := 0; at < len(src); at += bitshuffleBlock {
		end := min(at+bitshuffleBlock, len(src))
		if _, err := do(dst[at:end], src[at:end]); err != nil {
			return 0, err
		}
	}
	return len(src), nil
}

// xor stores each element of this size as its difference in bits from the one before.
type xor int

func (xor) Bound(n int) int { return n }

func (x xor) Encode(dst, src []byte) (int, error) {
	if len(src)%int(x) != 0 {
		return 0, errRagged(XOR, len(src), int(x))
	}
	for i := copy(dst, src[:x]); i < len(src); i++ {
		dst[i] = src[i] ^ src[i-int(x)]
	}
	return len(src), nil
}

func (x xor) Decode(dst, src []byte) (int, error) {
	switch x {
	case 1:
		return undoXOR[uint8](dst, src), nil
	case 2:
		return 2 * undoXOR[uint16](dst, src), nil
	case 4:
		return 4 * undoXOR[uint32](dst, src), nil
	}
	return 8 * undoXOR[uint64](dst, src), nil
}

func undoXOR[T wire.Integer](dst, src []byte) int {
	var last T
	out := recast.Slice[T](dst)
	for i, v := range recast.Slice[T](src) {
		last ^= v
		out[i] = last
	}
	return len(out)
}

func errRagged(kind Kind, n, size int) error {
	return fmt.Errorf("TileDB's %v filter works on whole values of %d bytes, but the filter before it gives %d; "+
		"put %[1]v earlier in the codec", kind, size, n)
}

// floatScale stores floats of size bytes as rounded multiples of scale above offset.
type floatScale struct {
	scale, offset float64
	size          int
	stored        datatype.Type
}

// scales reports whether a FloatScale filter's options are usable.
func (f Filter) scales() bool {
	_, ok := signed[int(f.Width)]
	return ok && f.Scale != 0 && !math.IsNaN(f.Scale*0+f.Offset*0)
}

func (f floatScale) Bound(n int) int { return n / f.size * f.stored.Size() }

func (f floatScale) Encode(dst, src []byte) (int, error) {
	if len(src)%f.size != 0 {
		return 0, errRagged(FloatScale, len(src), f.size)
	}
	if f.size == 4 {
		return scaleDown(f, dst, recast.Slice[float32](src))
	}
	return scaleDown(f, dst, recast.Slice[float64](src))
}

// scaleDown refuses a value that does not fit, which libtiledb would store as nonsense.
func scaleDown[T float32 | float64](f floatScale, dst []byte, values []T) (int, error) {
	width := f.stored.Size()
	limit := math.Ldexp(1, 8*width-1)
	for i, v := range values {
		scaled := math.Round(float64((v - T(f.offset)) / T(f.scale)))
		if !(scaled >= -limit && scaled < limit) {
			return 0, fmt.Errorf("floatscale with scale %v and offset %v cannot hold %v in %d bytes", f.scale, f.offset, v, width)
		}
		putUint(dst[i*width:][:width], uint64(int64(scaled)))
	}
	return len(values) * width, nil
}

func (f floatScale) Decode(dst, src []byte) (int, error) {
	if f.size == 4 {
		scaleUp(f, recast.Slice[float32](dst), src)
	} else {
		scaleUp(f, recast.Slice[float64](dst), src)
	}
	return len(dst), nil
}

func scaleUp[T float32 | float64](f floatScale, values []T, src []byte) {
	width := f.stored.Size()
	for i := range values {
		scaled := T(f.stored.Int(src[i*width:][:width]))
		values[i] = T(float64(f.scale*float64(scaled)) + f.offset) // the conversion forbids a fused multiply-add
	}
}

// putUint fills b with the low bytes of v.
func putUint(b []byte, v uint64) {
	word := [1]uint64{v}
	copy(b, recast.Slice[byte](word[:]))
}
