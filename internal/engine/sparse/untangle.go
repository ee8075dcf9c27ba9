package sparse

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// matched is a field of one byte, beside those of the format: 1 if a cell meets
// the condition and is not deleted. Tiles asked for it give every cell in range.
const matched = -3

// untangle emits the matches of fragments that overlap in any way, in the
// query's order. It sorts all versions of their cells, newest first, and keeps
// the first of each if it matches. It has open only as many as the budget allows.
func (s *scan) untangle(ctx context.Context, job *exec.Job, fragments []*fragment, emit Emit) error {
	if len(fragments) == 0 {
		return nil
	}
	fields := append(s.withDimensions(s.fields), format.Written, matched)
	by := order.Plain(s.Schema, format.RowMajor)
	if s.query.Order != nil {
		by = s.query.Order
	}
	sorter := order.NewSorter(job, by.ThenNewest(len(fields)-2))
	defer s.close(sorter)
	slices.SortFunc(fragments, func(a, b *fragment) int { return b.age - a.age })
	for round := range s.rounds(slices.Collect(slices.Chunk(fragments, 1))) {
		open := slices.Concat(round...)
		err := s.withOpen(ctx, open, fields, func() error {
			var tiles []*tile
			for _, f := range open {
				for i := range f.tiles {
					tiles = append(tiles, &f.tiles[i])
				}
			}
			return s.scanTiles(ctx, tiles, fields, func(b column.Batch) error { return sorter.Add(ctx, b) })
		})
		if err != nil {
			return err
		}
	}
	var last column.Batch // the coordinates of the row before
	var rows []uint32
	return sorter.Drain(ctx, func(b column.Batch) error {
		rows = rows[:0]
		for i, match := range b[len(b)-1].Data {
			repeat := i > 0 && s.codings.Same(b, i, b, i-1) || i == 0 && last != nil && s.codings.Same(b, 0, last, 0)
			if match != 0 && !repeat {
				rows = append(rows, uint32(i))
			}
		}
		if last = b[:s.Schema.Rank].Slice(b.Len()-1, b.Len()).Clone(); len(rows) == 0 {
			return nil
		}
		out := s.newBatch(s.fields)
		for i, field := range s.fields {
			column.Take(&out[i], &b[slices.Index(fields, field)], rows)
		}
		return emit(out)
	})
}
