package codec

import (
	"fmt"

	"github.com/ndslab/ndslab/codec/internal/bzip2"
)

// Bzip2 is a bzip2 stream. Level, from 1 to 9, is the block size in 100 kB; any other means 9.
type Bzip2 struct{ Level int }

var (
	bzip2Encoders pool[bzip2.Encoder]
	bzip2Decoders pool[bzip2.Decoder]
)

func (c Bzip2) level() int {
	if c.Level < 1 || c.Level > 9 {
		return 9
	}
	return c.Level
}

func (c Bzip2) String() string { return fmt.Sprint("bzip2:", c.level()) }

// Bound implements [Codec].
func (Bzip2) Bound(n int) int { return n + n/4 + n/16 + 1024 }

// Encode implements [Codec].
func (c Bzip2) Encode(dst, src []byte) (int, error) {
	e := bzip2Encoders.get()
	defer bzip2Encoders.put(e)
	return store(dst, e.Append(dst[:0], src, c.level()))
}

// Decode implements [Codec].
func (Bzip2) Decode(dst, src []byte) (int, error) {
	d := bzip2Decoders.get()
	defer bzip2Decoders.put(d)
	return d.Decode(dst, src)
}
