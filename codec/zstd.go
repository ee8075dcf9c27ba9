package codec

import (
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// Zstd is Zstandard frames (RFC 8878). Level is libzstd's, where 0 means 3.
// Checksum adds one when encoding; one that is there is always verified.
type Zstd struct {
	Level    int
	Checksum bool
}

var (
	zstdDecoders pool[struct{ *zstd.Decoder }]
	zstdEncoders pool[struct{ *zstd.Encoder }]
)

func (c Zstd) String() string { return fmt.Sprint("zstd:", c.Level) }

// Bound implements [Codec].
func (Zstd) Bound(n int) int { return n + n/128 + 128 }

// Encode implements [Codec].
func (c Zstd) Encode(dst, src []byte) (n int, err error) {
	e := zstdEncoders.get()
	defer zstdEncoders.put(e)
	if e.Encoder == nil {
		e.Encoder, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false))
		if err != nil {
			return 0, err
		}
	}
	if c.Checksum {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
		return copy(dst, w.EncodeAll(src, nil)), nil
	}
	return len(e.EncodeAll(src, dst[:0])), nil
}

// Decode implements [Codec].
func (Zstd) Decode(dst, src []byte) (n int, err error) {
	d := zstdDecoders.get()
	defer zstdDecoders.put(d)
	if d.Decoder == nil {
		d.Decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return 0, err
		}
	}
	out, err := d.DecodeAll(src, dst[:0:len(dst)])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return 0, ErrTooLarge
	} else if err != nil {
		return 0, fault.Corruptf("zstd: %v", err)
	}
	return len(out), nil
}
