package codec

import (
	"bytes"

	"github.com/ndslab/ndslab/codec/internal/xz"
)

// LZMA is an .xz or .lzma stream, or, if it has Filters, liblzma's raw data.
type LZMA struct {
	ReadOnly
	Filters []LZMAFilter
}

// LZMAFilter is one of liblzma's filters, by its ID there.
type LZMAFilter = xz.Filter

func (LZMA) String() string { return "lzma" }

// Bound implements [Codec].
func (LZMA) Bound(n int) int { return n + n/8 + 1024 }

// Decode implements [Codec].
func (c LZMA) Decode(dst, src []byte) (int, error) {
	if len(c.Filters) > 0 {
		return xz.DecodeRaw(dst, bytes.NewReader(src), c.Filters)
	}
	return xz.Decode(dst, src)
}

// Checks implements [Checker].
func (LZMA) Checks() bool { return false }

// Checked implements [Checker].
func (c LZMA) Checked(src []byte) bool { return len(c.Filters) == 0 && xz.Checked(src) }
