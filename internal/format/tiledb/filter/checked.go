package filter

import (
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// Checks reports whether damage would show in the tiles that ndslab writes with the pipeline.
func (p Pipeline) Checks() bool {
	return slices.ContainsFunc(p.Filters, func(f Filter) bool { return f.Kind == Zstd || f.Kind.alwaysChecks() })
}

// alwaysChecks leaves out zstd, to which libtiledb gives no checksum.
func (k Kind) alwaysChecks() bool { return k == Gzip || k == Bzip2 || k == MD5 || k == SHA256 }

// CheckedBy is the pipeline, with f as its last filter if damage would not show without.
func (p Pipeline) CheckedBy(f Filter) Pipeline {
	if !p.Checks() && len(p.Filters) < maxFilters {
		p.Filters = append(slices.Clip(p.Filters), f)
	}
	return p
}

// Checks implements codec.Checker.
func (c *Codec) Checks() bool { return c.pipeline.Checks() || c.encrypts() }

func (c *Codec) encrypts() bool {
	return slices.ContainsFunc(c.stages, func(s stage) bool { _, ok := s.(*Key); return ok })
}

// Checked implements codec.Checker. It needs only the start of a tile.
func (c *Codec) Checked(tile []byte) bool {
	filters := c.pipeline.Filters
	if c.encrypts() || slices.ContainsFunc(filters, func(f Filter) bool { return f.Kind.alwaysChecks() }) {
		return true
	}
	if len(filters) == 0 || filters[len(filters)-1].Kind != Zstd {
		return false
	}
	r := wire.Reader{Rest: tile}
	r.Bytes(8 + 4 + 4) // the count of chunks, and the sizes of the first one's cells and data
	r.Sized(4)         // its metadata
	return r.Err() == nil && codec.Zstd{}.Checked(r.Rest)
}

func (p packed) Checks() bool             { return p.tile.Checks() }
func (p packed) Checked(tile []byte) bool { return p.tile.Checked(tile) }
