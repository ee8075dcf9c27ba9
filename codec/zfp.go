package codec

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/zfp"
	"github.com/ndslab/ndslab/nd"
)

// Zfp is a zfp stream. The zero value is for streams that start with their header, as zfpy's do.
type Zfp struct {
	ReadOnly
	BigEndian bool       // of the decoded cells
	header    zfp.Header // of rank 0 if the stream has it
}

// ZfpMode is the limits of zfp's expert mode, of which its others are special cases.
type ZfpMode = zfp.Mode

// ZfpWithHeader is the codec for streams whose full header is kept apart, as in HDF5.
func ZfpWithHeader(header []byte) (Zfp, error) {
	h, _, err := zfp.ParseHeader(header)
	return Zfp{header: h}, err
}

// ZfpFor is the codec for streams that have no header. The mode starts with no limits, and limit sets some.
func ZfpFor(c Chunk, limit func(*ZfpMode)) (Zfp, error) {
	kind := slices.IndexFunc([]nd.Type{nd.Int32, nd.Int64, nd.Float32, nd.Float64}, c.Type.Equal)
	h := zfp.Header{Type: zfp.Type(kind), Rank: max(len(c.Shape), 1), Dims: [4]int{1}, Mode: zfp.Open}
	if kind < 0 || h.Rank > len(h.Dims) {
		return Zfp{}, fmt.Errorf("zfp on %v in %d axes: %w", c.Type, h.Rank, errors.ErrUnsupported)
	}
	for i, length := range c.Shape {
		h.Dims[h.Rank-1-i] = int(min(length, math.MaxInt32))
	}
	limit(&h.Mode)
	if min(h.MinBits, h.MaxBits, h.MaxPrec) < 0 || max(h.MinBits, h.MaxPrec) > math.MaxUint16 {
		return Zfp{}, fault.Corruptf("zfp: invalid parameters")
	}
	return Zfp{header: h}, nil
}

func (Zfp) String() string { return "zfp" }

// Lossy implements [LossyCodec].
func (c Zfp) Lossy() bool { return !c.header.Reversible() }

// Bound implements [Codec]. With the header unknown, it allows for chunks that are one cell thick along two axes.
func (c Zfp) Bound(n int) int {
	if c.header.Rank == 0 {
		return 17*n + 4096
	}
	return c.header.Bound(n)
}

// Decode implements [Codec].
func (c Zfp) Decode(dst, src []byte) (_ int, err error) {
	h, start := c.header, 0
	if h.Rank == 0 {
		if h, start, err = zfp.ParseHeader(src); err != nil {
			return 0, err
		}
	}
	n, err := zfp.Decode(dst, src, start, h)
	if c.BigEndian {
		for cell := range slices.Chunk(dst[:n], h.Type.Size()) {
			slices.Reverse(cell)
		}
	}
	return n, err
}
