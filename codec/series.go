package codec

import "github.com/ndslab/ndslab/codec/internal/lz"

// Series encodes neighbouring chunks in turn, on one goroutine. What a compressor has
// found to suit one it tries first on the next, which makes small chunks much quicker.
// The bytes depend only on the chunks and their order. Its zero value is ready for use.
type Series struct {
	hint    lz.Hint
	streams []Series // for each place in a block of Blosc
}

// SeriesLength is how many chunks of a size are worth encoding as one [Series], out of so many.
func SeriesLength(size, chunks int64) int64 {
	// There must be enough series to share out, unless each would then be too short to repay its trials.
	const longest, leastBytes, mostBytes = 64, 512 << 10, 8 << 20
	size = max(size, 1)
	length := max(min(chunks/16, 16), min(chunks/4, leastBytes/size))
	return max(min(length, longest, mostBytes/size), 1)
}

// SeriesEncoder is a codec that hands pieces of its data to other codecs, and can do so through a [Series].
type SeriesEncoder interface {
	// EncodeIn is Encode for the next chunk of s.
	EncodeIn(s *Series, dst, src []byte) (int, error)
}

// learner is a codec that can start from what suited the last chunk. The hint may be nil.
type learner interface {
	encode(dst, src []byte, hint *lz.Hint) int
}

// Encode is c.Encode for the next chunk. With a nil Series, each chunk stands alone.
func (s *Series) Encode(c Codec, dst, src []byte) (int, error) {
	if s == nil {
		return c.Encode(dst, src)
	}
	switch c := c.(type) {
	case SeriesEncoder:
		return c.EncodeIn(s, dst, src)
	case Blosc:
		return c.encode(dst, src, s)
	case Zlib, Gzip, Zstd: // and no type that embeds one, which may encode in a way of its own
		return c.(learner).encode(dst, src, &s.hint), nil
	}
	return c.Encode(dst, src)
}

// joint gives n series for the streams of the next chunk. Only its whole size matters,
// so what noisy streams have to spare saves searching the others hard.
func (s *Series) joint(n int) []Series {
	if len(s.streams) != n {
		s.streams = make([]Series, n)
	}
	spare := new(0)
	for i := range s.streams {
		s.streams[i].hint.Spare = spare
	}
	return s.streams
}
