package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
)

// textBoundsBytes is the most memory that one tile's TextBounds take, on average.
const textBoundsBytes = 160

// statistics describes each tile of one attribute. Any part may be missing.
type statistics struct {
	numbers []format.TileStats
	sums    []uint64
	texts   column.Column
}

func (s *scan) loadStatistics(ctx context.Context, source format.Tiles, field int) (all statistics, err error) {
	if s.isText(field) {
		all.texts, err = source.TextBounds(ctx, field)
		return all, err
	}
	all.numbers, err = source.Stats(ctx, field)
	if all.numbers != nil && slices.Contains(s.added, field) {
		all.sums, err = source.Sums(ctx, field)
	}
	return all, err
}

func (s *scan) isText(field int) bool { return s.Schema.Fields[field].Type.IsSpan() }

// statisticsBytes is the memory that the statistics of one tile take.
func (s *scan) statisticsBytes() (n int) {
	for _, field := range s.described() {
		if n += 48; !s.isDimension(field) && s.isText(field) {
			n += textBoundsBytes
		}
	}
	return n
}

// box summarizes cells by one pair of bounds on each dimension.
type box struct {
	scan   *scan
	bounds []column.Column
	number int
}

func (b box) Summary(field int) predicate.Summary {
	if !b.scan.isDimension(field) {
		if b.scan.Schema.Fields[field].Nullable {
			return predicate.Summary{Present: predicate.Some}
		}
		return predicate.Summary{Present: predicate.All}
	}
	coding, ends := b.scan.codings[field], &b.bounds[field]
	lo, hi := ends.Cell(2*b.number), ends.Cell(2*b.number+1)
	return predicate.Summary{Known: true, Lo: coding.Key(lo), Hi: coding.Key(hi), LoText: lo, HiText: hi, Present: predicate.All}
}

// summaries summarizes a tile by its bounds and its statistics.
type summaries struct {
	scan *scan
	*tile
}

func (t *summaries) Summary(field int) predicate.Summary {
	s := box{t.scan, t.bounds, t.number}.Summary(field)
	all := t.stats[field]
	if lo, hi := 2*t.number, 2*t.number+1; all.texts.Len() > 0 {
		s.Known, s.LoText, s.HiText = !all.texts.Null(lo) && !all.texts.Null(hi), all.texts.Cell(lo), all.texts.Cell(hi)
		s.Lo, s.Hi = 0, math.MaxUint64
	}
	if all.numbers == nil {
		return s
	}
	stats, coding := all.numbers[t.number], column.CodingOf(t.scan.Schema.Fields[field].Type)
	s.Known, s.Lo, s.Hi = stats.Known, coding.KeyOfBits(stats.Min), coding.KeyOfBits(stats.Max)
	switch stats.Nulls {
	case 0:
		s.Present = predicate.All
	case t.cells():
		s.Present = predicate.None
	}
	return s
}

// sum is the bits of the sum of an attribute's cells that are not null, if it is sure.
func (t *summaries) sum(field int) (_ uint64, ok bool) {
	sums, s := t.stats[field].sums, t.Summary(field)
	if sums == nil || !s.Known {
		return 0, false
	}
	coding := column.CodingOf(t.scan.Schema.Fields[field].Type)
	reach := max(-coding.Number(s.Lo), coding.Number(s.Hi)) * float64(t.cells())
	return sums[t.number], coding.Float() || reach < 1<<62
}
