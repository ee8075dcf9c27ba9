package sparse

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// Partition cuts the first dimension into at most n ranges that cover it, and
// that hold about equal numbers of the tiles that q must read.
func (a *Array) Partition(ctx context.Context, job *exec.Job, q Query, n int) ([]predicate.Range, error) {
	s := newScan(a, q)
	ends, _, err := s.tileEnds(ctx, job, 0, 64*min(n, 1<<10))
	if err != nil {
		return nil, err
	}
	var cuts [][]byte
	n = min(n, len(ends))
	for i := 1; i < n; i++ {
		if cut := ends[i*len(ends)/n-1]; !s.codings[0].Equal(cut, ends[len(ends)-1]) {
			cuts = append(cuts, cut)
		}
	}
	return s.between(slices.CompactFunc(cuts, s.codings[0].Equal), a.Schema.Fields[0]), nil
}

// tileEnds is the highest coordinate, on one dimension, of every so many of the tiles that may hold a match. They rise.
func (s *scan) tileEnds(ctx context.Context, job *exec.Job, dim, most int) (ends [][]byte, every int, _ error) {
	live := s.liveFragments()
	s.divide(job, live)
	seen, every := 0, int(s.stats.Tiles.Load())/most+1
	for round := range s.rounds(slices.Collect(slices.Chunk(live, 1))) {
		open := slices.Concat(round...)
		err := s.withOpen(ctx, open, nil, func() error {
			for _, f := range open {
				for _, t := range f.tiles {
					if t.candidate && seen%every == 0 {
						ends = append(ends, slices.Clone(f.bounds[dim].Cell(2*t.number+1)))
					}
					if t.candidate {
						seen++
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
	}
	slices.SortFunc(ends, s.codings[dim].Compare)
	return ends, every, nil
}

// between is the ranges that end at each cut, and the one after the last.
func (s *scan) between(cuts [][]byte, f format.Field) []predicate.Range {
	ranges := make([]predicate.Range, len(cuts)+1)
	for i, cut := range cuts {
		next := append(slices.Clip(cut), 0)
		if coding := s.codings[0]; coding.Size > 0 {
			key := coding.Key(cut) + 1
			next = coding.Cell(key)
		}
		ranges[i].Hi, ranges[i+1].Lo = predicate.Value(cut, f.Type), predicate.Value(next, f.Type)
	}
	return ranges
}
