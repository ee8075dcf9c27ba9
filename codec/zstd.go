package codec

import (
	"fmt"

	"github.com/ndslab/ndslab/codec/internal/zstd"
)

// Zstd is Zstandard frames (RFC 8878). Level is on libzstd's scale, where 0 means 3.
// Checksum adds one when encoding; one that is there is always verified.
type Zstd struct {
	Level    int
	Checksum bool
}

var (
	zstdDecoders pool[zstd.Decoder]
	zstdEncoders pool[zstd.Encoder]
)

func (c Zstd) String() string { return fmt.Sprint("zstd:", c.Level) }

// Bound implements [Codec].
func (Zstd) Bound(n int) int { return n + n/128 + 128 }

// Encode implements [Codec].
func (c Zstd) Encode(dst, src []byte) (int, error) {
	e := zstdEncoders.get()
	defer zstdEncoders.put(e)
	return e.Encode(dst, src, c.Level, c.Checksum), nil
}

// Decode implements [Codec].
func (Zstd) Decode(dst, src []byte) (int, error) {
	d := zstdDecoders.get()
	defer zstdDecoders.put(d)
	return d.Decode(dst, src)
}
