package tiledb

import (
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
)

// checker is the quickest filter that shows damage: TileDB's checksums are cryptographic, and slow.
func checker() filter.Filter {
	zstd := filter.New(filter.Zstd)
	zstd.Level = 3
	return zstd
}

// defaultFilters is the pipeline for a field of which nothing is asked or kept.
func defaultFilters(f *schema.Field) filter.Pipeline {
	if f.Type.Size() == 1 {
		return filter.Of(checker())
	}
	return filter.Of(filter.New(filter.Shuffle), checker())
}

// keptFilters is the pipeline for the copy of a field, which shows damage even if the original does not.
// WebP is not written.
func keptFilters(f *schema.Field) filter.Pipeline {
	if len(f.Filters.Filters) == 0 || slices.ContainsFunc(f.Filters.Filters, func(f filter.Filter) bool { return f.Kind == filter.WebP }) {
		return defaultFilters(f)
	}
	return f.Filters.CheckedBy(checker())
}

// askedFilters is the pipeline that was asked for. It shows damage if the source's could, unless it is "none".
func askedFilters(asked codec.Spec, sourceChecks bool) (filter.Pipeline, error) {
	p, err := filter.FromSpec(asked)
	if sourceChecks && len(asked) > 0 {
		p = p.CheckedBy(filter.New(filter.SHA256))
	}
	return p, err
}

// checkSideFiles makes damage show in the offsets and validity that a schema's fields have.
func checkSideFiles(s *schema.Schema) {
	fields := slices.Concat(s.Dims, s.Attrs)
	if slices.ContainsFunc(fields, func(f schema.Field) bool { return f.Varies() }) {
		s.Offsets = s.Offsets.CheckedBy(checker())
	}
	if slices.ContainsFunc(fields, func(f schema.Field) bool { return f.Nullable }) {
		s.Validity = s.Validity.CheckedBy(checker())
	}
}
