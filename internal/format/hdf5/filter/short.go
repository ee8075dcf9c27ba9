package filter

import (
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
)

// MayEndAt is the chain for a chunk that passes the dataset's end after some bytes. Programs
// that encode chunks themselves may store no more than those, and libhdf5 reads that.
func MayEndAt(chain codec.Chain, needed int) codec.Chain {
	if chain = slices.Clone(chain); len(chain) == 0 {
		chain = codec.Chain{codec.Shuffle{Size: 1}} // a plain copy
	}
	first := short{chain[0], needed}
	if blocks, ok := first.Codec.(codec.BlockDecoder); ok {
		chain[0] = shortBlocks{first, blocks}
	} else {
		chain[0] = first
	}
	return chain
}

// short pads what a codec decodes with zeros.
type short struct {
	codec.Codec
	needed int
}

func (s short) String() string          { return codec.Chain{s.Codec}.Spec().String() }
func (s short) Checks() bool            { return codec.Chain{s.Codec}.Checks() }
func (s short) Checked(src []byte) bool { return codec.Chain{s.Codec}.Checked(src) }

func (s short) Decode(dst, src []byte) (int, error) {
	n, err := s.Codec.Decode(dst, src)
	if err != nil || n != s.needed {
		return n, err
	}
	clear(dst[n:])
	return len(dst), nil
}

// shortBlocks is short for a codec that works in blocks.
type shortBlocks struct {
	short
	blocks codec.BlockDecoder
}

// DecodeBlocks tries the usual size first. Each codec checks the size before it gives any block.
func (s shortBlocks) DecodeBlocks(sink codec.Sink, src []byte, size int) error {
	watched := &watchedSink{Sink: sink}
	err := s.blocks.DecodeBlocks(watched, src, size)
	if watched.used || !format.IsDamage(err) {
		return err
	}
	if err := s.blocks.DecodeBlocks(sink, src, s.needed); err != nil {
		return err
	}
	const most = 32 << 10
	for at := s.needed; at < size; at += most {
		if dst := sink.Next(at, min(most, size-at)); dst != nil {
			clear(dst)
			if err := sink.Done(); err != nil {
				return err
			}
		}
	}
	return nil
}

type watchedSink struct {
	codec.Sink
	used bool
}

func (w *watchedSink) Next(offset, n int) []byte {
	w.used = true
	return w.Sink.Next(offset, n)
}
