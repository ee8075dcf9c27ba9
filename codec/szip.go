package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/szip"
)

// Szip is HDF5's filter 4: the decoded size (u32, little-endian), then a CCSDS 121
// stream. The fields are the filter's parameters, in order. It only decodes.
type Szip struct{ Options, PixelsPerBlock, BitsPerPixel, PixelsPerScanline int }

const (
	szipBigEndian = 16
	szipPredict   = 32 // "nearest neighbour"
)

func (Szip) String() string { return "szip" }

// Bound implements [Codec]. Padding can make a scanline twice as long.
func (Szip) Bound(n int) int { return 3*n + 4096 }

// Encode implements [Codec], and always fails.
func (Szip) Encode(_, _ []byte) (int, error) {
	return 0, fmt.Errorf("szip is read but not written; choose another codec: %w", errors.ErrUnsupported)
}

// Decode implements [Codec].
func (c Szip) Decode(dst, src []byte) (int, error) {
	if len(src) < 4 {
		return 0, fault.Corruptf("szip: the header is cut short")
	}
	size := binary.LittleEndian.Uint32(src)
	if uint64(size) > uint64(len(dst)) {
		return 0, ErrTooLarge
	}
	p := szip.Params{
		Bits: c.BitsPerPixel, Block: c.PixelsPerBlock, Line: c.PixelsPerScanline,
		BigEndian: c.Options&szipBigEndian != 0, Predict: c.Options&szipPredict != 0,
	}
	if p.Bits != 32 && p.Bits != 64 {
		return int(size), szip.Decode(dst[:size], src[4:], p)
	}
	// Wide pixels are shuffled, and coded as bytes.
	p.Bits = 8
	shuffled := getScratch(int(size))
	defer shuffled.release()
	if err := szip.Decode(shuffled.b, src[4:], p); err != nil {
		return 0, err
	}
	return Shuffle{c.BitsPerPixel / 8}.Decode(dst, shuffled.b)
}
