package zstd

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// Encoder holds the tables of a block. Its zero value is ready for use.
type Encoder struct {
	parser lz.Parser
	literalEncoder
	sequenceEncoder
	body []byte
}

// window is the greatest distance that we use, but for the optimal search's, which is twice that. Every decoder accepts both.
const window = 4 << 20

// tooShort is a length at which coding cannot repay even its start, as for the few numbers of a TileDB filter.
const tooShort = 8

// efforts is the search that does as well as each of libzstd's levels. Higher ones are optimal.
var efforts = [...]lz.Effort{5: 2, 6: 3, 7: 4, 8: 4, 9: 4, 10: 5, 11: 5, 12: 5, 13: 6, 14: 6, 15: 6}

// These are the lengths that end an optimal search, by level, in up to 256 KiB and in more.
var (
	enoughInLittle = [...]int{11: 16, 24, 32, 32, 128, 128, 256}
	enoughInMuch   = [...]int{16: 48, 64, 128, 256}
)

// options follows libzstd, which looks for shorter matches at higher levels, and tries harder on less data.
func options(level, n int) lz.Options {
	if level == 0 {
		level = 3
	}
	o := lz.Options{Window: window, MaxBlock: maxBlock, MinMatch: min(max(8-level, 5), 7), Repeats: true, Estimates: true, Tolerance: 6}
	if level == 4 {
		o.Roomy = 2
	} else if level >= 3 {
		o.Roomy = 1
	}
	optimalFrom, enough := len(efforts), enoughInLittle[:]
	switch {
	case n <= 16<<10:
		o.MinMatch, optimalFrom = max(o.MinMatch-2, 4), 11
	case n <= 128<<10:
		o.MinMatch, optimalFrom = max(o.MinMatch-1, 5), 13
	case n <= 256<<10:
		o.MinMatch, optimalFrom = o.MinMatch-1, 13
	default:
		enough = enoughInMuch[:]
	}
	switch {
	case level >= optimalFrom:
		o.Effort, o.Window, o.Enough = lz.Optimal, 2*window, enough[min(level, len(enough)-1)]
		if o.Tolerance /= 2; level >= 19 { // the search is itself a little behind
			o.Tolerance = 0
		}
	case level > 3 && n <= 256<<10:
		o.Effort = efforts[level+1]
	default:
		o.Effort = efforts[max(level, 0)]
	}
	if o.Effort > lz.Quick { // our chains are themselves a little behind libzstd's
		o.Tolerance /= 2
	}
	return o
}

// Encode writes src to dst as one frame that states its size, and returns the
// length used. Beyond the length of src, dst needs a byte for each KiB, and 32 more.
func (e *Encoder) Encode(dst, src []byte, level int, checksum bool, hint *lz.Hint) int {
	if len(src) <= tooShort && checksum {
		return Store(dst, src)
	}
	o := options(level, len(src))
	out := appendFrameHeader(dst[:0], len(src), o.Window, checksum)
	e.recent = initialOffsets
	hash, done := newHasher(), 0
	e.parser.Parse(src, o, hint, func(b *lz.Block) {
		if out, done = e.appendBlock(out, b), done+len(b.Data); checksum {
			hash.catchUp(src[:done])
		}
	})
	if checksum {
		out = binary.LittleEndian.AppendUint32(out, hash.sum(src))
	}
	return len(out)
}

// Store is Encode with a checksum and no compression, so its frame is longer than src.
func Store(dst, src []byte) int {
	hash := newHasher()
	out := appendFrameHeader(dst[:0], len(src), window, true)
	for at := 0; at == 0 || at < len(src); at += maxBlock {
		end := min(at+maxBlock, len(src))
		out = appendBlock(out, typeRaw, end-at, src[at:end], end == len(src))
	}
	return len(binary.LittleEndian.AppendUint32(out, hash.sum(src)))
}

func appendNumber(out []byte, v uint64, length int) []byte {
	var word [8]byte
	putWord(word[:], v)
	return append(out, word[:length]...)
}

func appendFrameHeader(out []byte, size, window int, checksum bool) []byte {
	var flags, sizeLog byte
	stated := uint64(size)
	switch {
	case stated >= 1<<32:
		sizeLog = 3
	case size >= 1<<16+256:
		sizeLog = 2
	case size >= 256:
		sizeLog, stated = 1, stated-256
	}
	if flags = sizeLog << 6; checksum {
		flags |= flagChecksum
	}
	out = binary.LittleEndian.AppendUint32(out, frameMagic)
	if size <= window {
		out = append(out, flags|flagSingleSegment)
	} else {
		out = append(out, flags, byte(bits.TrailingZeros(uint(window))-10)<<3)
	}
	return appendNumber(out, stated, 1<<sizeLog)
}

// worthCoding says whether coding n bytes as coded saves enough to pay for decoding.
func worthCoding(coded, n int) bool { return coded+n/64+2 < n }

// isRun says whether b is one byte, repeated.
func isRun(b []byte) bool { return len(b) > 1 && bytes.Equal(b[1:], b[:len(b)-1]) }

func (e *Encoder) appendBlock(out []byte, b *lz.Block) []byte {
	kind, body := typeRaw, b.Data
	if !b.Noise && len(b.Sequences) < 4 && isRun(body) {
		return appendBlock(out, typeRun, len(body), body[:1], b.Last)
	} else if !b.Noise {
		room := 2*len(b.Literals) + sequenceBytes*len(b.Sequences) + 1024 // a literal takes at most 11 bits
		e.body = slices.Grow(e.body[:0], room)[:room]
		recent := e.recent
		n := e.writeLiterals(e.body, b.Literals, b.Counts())
		if n += e.writeSequences(e.body[n:], b.Sequences); worthCoding(n, len(b.Data)) {
			kind, body = typeCompressed, e.body[:n]
		} else {
			e.recent = recent
		}
	}
	return appendBlock(out, kind, len(body), body, b.Last)
}

func appendBlock(out []byte, kind, size int, body []byte, last bool) []byte {
	header := size<<3 | kind<<1
	if last {
		header |= 1
	}
	return append(appendNumber(out, uint64(header), 3), body...)
}
