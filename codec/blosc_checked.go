package codec

import (
	"bytes"

	"github.com/ndslab/ndslab/codec/internal/zstd"
)

// Blosc has no checksum, but zstd and zlib have. So with those we store no stream
// as it is. The header's flags and cell size lie outside the streams, and get a
// copy before the first block, where readers, who go by the blocks' starts, never look:
//
//	bloscEchoMark, u8 flags, u8 cell size
const (
	bloscEchoMark = "ech\xff" // as a stream's length it is negative, so no other writer has it there
	bloscEchoSize = len(bloscEchoMark) + 2
)

func (h bloscHeader) echo() []byte { return append([]byte(bloscEchoMark), h.flags, byte(h.cell)) }

// afterStarts is what follows the blocks' starts, or nil if the chunk has no blocks.
func (h bloscHeader) afterStarts(src []byte) []byte {
	if h.flags&bloscFlagStored != 0 {
		return nil
	}
	return src[bloscHeaderSize+4*h.blocks():]
}

// contradicted reports whether a chunk has a copy of another header.
func (h bloscHeader) contradicted(src []byte) bool {
	rest := h.afterStarts(src)
	return bytes.HasPrefix(rest, []byte(bloscEchoMark)) && !bytes.HasPrefix(rest, h.echo())
}

// frame wraps a stream in its compressor's framing without compressing it.
func frame(compressor Codec, dst, src []byte) (int, error) {
	if _, ok := compressor.(Zstd); ok {
		return zstd.Store(dst, src), nil
	}
	return Zlib{Level: 0}.Encode(dst, src)
}

// Checks implements [Checker].
func (c Blosc) Checks() bool {
	return (c.Compressor == "zstd" || c.Compressor == "zlib") && c.Level > 0 && !c.Covered
}

// Checked implements [Checker]. Other writers store some streams as they are, and never check the header.
func (Blosc) Checked(src []byte) bool {
	if len(src) < bloscHeaderSize {
		return false
	}
	h := readBloscHeader(src) // src may be only the start of a chunk
	return h.size > 0 && h.block > 0 && bloscHeaderSize+4*h.blocks() <= len(src) && bytes.HasPrefix(h.afterStarts(src), h.echo())
}
