package codec

import "github.com/ndslab/ndslab/codec/internal/kernel"

// Shuffle stores the first bytes of all cells, then their second bytes, and so on.
// Size is the bytes in a cell. Bytes after the last whole cell stay where they are.
type Shuffle struct{ Size int }

// cacheBlock is the size of the blocks that are free to choose: one stays in the
// first-level cache until its sink has used it.
const cacheBlock = 32 << 10

func (Shuffle) String() string { return "shuffle" }

// Bound implements [Codec].
func (Shuffle) Bound(n int) int { return n }

// Encode implements [Codec].
func (c Shuffle) Encode(dst, src []byte) (int, error) {
	size := max(c.Size, 1)
	cells := len(src) / size
	kernel.Shuffle(dst, src[:cells*size], size, cells)
	copy(dst[cells*size:], src[cells*size:])
	return len(src), nil
}

// Decode implements [Codec].
func (c Shuffle) Decode(dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, ErrTooLarge
	}
	size := max(c.Size, 1)
	cells := len(src) / size
	kernel.Unshuffle(dst[:cells*size], src, size, cells)
	copy(dst[cells*size:], src[cells*size:])
	return len(src), nil
}

// DecodeBlocks implements [BlockDecoder].
func (c Shuffle) DecodeBlocks(sink Sink, src []byte, size int) error {
	if err := checkSize("shuffle", uint64(len(src)), size); err != nil {
		return err
	}
	return c.deliver(sink, 0, src, nil)
}

// deliver gives sink the cells of src, which belong at offset. If there is a
// prepare, it fills src, but only once sink wants some.
func (c Shuffle) deliver(sink Sink, offset int, src []byte, prepare func() error) error {
	size := max(c.Size, 1)
	cells, step := len(src)/size, max(cacheBlock/size, 1)*size
	for at := 0; at < len(src); at += step {
		err := deliver(sink, offset+at, min(step, len(src)-at), func(dst []byte) (err error) {
			if prepare != nil {
				err, prepare = prepare(), nil
			}
			whole := len(dst) / size * size
			kernel.Unshuffle(dst[:whole], src[at/size:], size, cells)
			copy(dst[whole:], src[at+whole:])
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
