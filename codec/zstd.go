package codec

import (
	"fmt"

	"github.com/ndslab/ndslab/codec/internal/lz"
	"github.com/ndslab/ndslab/codec/internal/zstd"
)

// Zstd is Zstandard frames (RFC 8878). Level is on libzstd's scale, where 0 means 3.
// Every frame is written with its checksum, and one that is there is always verified.
type Zstd struct {
	Level    int
	Checksum bool // the array's metadata promises that every frame has one
}

var (
	zstdDecoders pool[zstd.Decoder]
	zstdEncoders pool[zstd.Encoder]
)

func (c Zstd) String() string { return fmt.Sprint("zstd:", c.Level) }

// Bound implements [Codec].
func (Zstd) Bound(n int) int { return n + n/128 + 128 }

// Encode implements [Codec].
func (c Zstd) Encode(dst, src []byte) (int, error) { return c.encode(dst, src, nil), nil }

func (c Zstd) encode(dst, src []byte, hint *lz.Hint) int {
	e := zstdEncoders.get()
	defer zstdEncoders.put(e)
	return e.Encode(dst, src, c.Level, true, hint)
}

// Decode implements [Codec].
func (Zstd) Decode(dst, src []byte) (int, error) {
	d := zstdDecoders.get()
	defer zstdDecoders.put(d)
	return d.Decode(dst, src)
}

// Checks implements [Checker].
func (Zstd) Checks() bool { return true }

// Checked implements [Checker]. It goes by the first frame.
func (c Zstd) Checked(src []byte) bool {
	if src == nil {
		return c.Checksum
	}
	return zstd.HasChecksum(src)
}

// bareZstd writes no checksum, for data that another covers.
type bareZstd struct{ Zstd }

func (c bareZstd) Encode(dst, src []byte) (int, error) {
	e := zstdEncoders.get()
	defer zstdEncoders.put(e)
	return e.Encode(dst, src, c.Level, false, nil), nil
}
