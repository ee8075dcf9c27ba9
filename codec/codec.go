// Package codec holds the compressors, shuffles and checksums that chunks are
// encoded with, and a registry to which users can add their own.
package codec

import "github.com/ndslab/ndslab/codec/internal/fault"

// Errors that decoding can end in.
var (
	// ErrCorrupt marks bytes that the codec cannot have written, or a checksum that fails.
	ErrCorrupt = fault.ErrCorrupt
	// ErrTooLarge marks data that decodes to more than the buffer given for it. It is a kind of ErrCorrupt.
	ErrTooLarge = fault.ErrTooLarge
)

// Codec is one reversible step, bound to its parameters. It is safe for
// concurrent use, never changes src, and keeps neither buffer.
type Codec interface {
	// Bound is the most that n bytes can encode to, by any writer.
	Bound(n int) int
	// Encode encodes src into dst, which has Bound(len(src)) bytes, and returns
	// the length used.
	Encode(dst, src []byte) (int, error)
	// Decode decodes src into dst and returns the length used. It may write
	// anywhere in dst, but never past len(dst): dst may be part of a result.
	Decode(dst, src []byte) (int, error)
}

// BlockDecoder is a Codec that can decode a block at a time, so that blocks
// that nobody needs are skipped, and the others are used while still in cache.
type BlockDecoder interface {
	// DecodeBlocks gives sink the blocks of src, in order. It fails unless src
	// decodes to exactly size bytes.
	DecodeBlocks(sink Sink, src []byte, size int) error
}

// Sink takes decoded bytes a block at a time. A block may end within a cell.
type Sink interface {
	// Next returns the buffer for the n bytes at offset, or nil to skip them.
	Next(offset, n int) []byte
	// Done says that the buffer from Next is filled.
	Done() error
}

// Chain is codecs in the order of writing. An empty chain stores bytes as they are.
type Chain []Codec
