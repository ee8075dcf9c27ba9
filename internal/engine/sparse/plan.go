package sparse

import (
	"context"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
)

// liveFragments lists, oldest first, those whose bounds may hold a match.
func (s *scan) liveFragments() (live []*fragment) {
	var tiles int64
	for i := range s.History.Fragments {
		f := &s.History.Fragments[i]
		tiles += int64(f.Tiles)
		if s.filter.Judge(box{s, f.Bounds, 0}) != predicate.None {
			live = append(live, &fragment{Fragment: f, age: i, opened: s.query.again})
		}
	}
	s.stats.Fragments.Store(int64(len(s.History.Fragments)))
	s.stats.Tiles.Store(tiles)
	return live
}

// group sorts fragments into groups, so that no cell hides one of another group.
// sorted says that reading the groups in turn gives the query's order.
func (s *scan) group(fragments []*fragment) (groups [][]*fragment, sorted bool) {
	groups = s.separate(nil, slices.Clone(fragments), 0, 0, 0)
	stored := order.Global(s.Schema)
	if s.query.history {
		stored = stored.ThenNewest(len(s.Schema.Fields))
	}
	if s.query.Order.Equal(stored) && s.trustsOrder() {
		sorted = len(fragments) == 1 || s.Schema.Rank == 1 && s.Schema.CellOrder != format.Hilbert &&
			len(groups) == len(fragments) && !slices.ContainsFunc(fragments, func(f *fragment) bool { return f.Timed })
	}
	if sorted || s.hides() {
		return groups, sorted
	}
	if s.query.history { // among equal times, a merged fragment keeps the winner first
		slices.Reverse(fragments)
	}
	return slices.Collect(slices.Chunk(fragments, 1)), false
}

// trustsOrder reports whether fragments are certain to be in global order. With text they are
// not: libtiledb sorts its bytes as signed numbers when it writes, and as unsigned when it merges.
func (s *scan) trustsOrder() bool {
	return !slices.ContainsFunc(s.codings, func(c column.Coding) bool { return c.Size == 0 })
}

// separate cuts fragments apart wherever none spans a coordinate of dimension
// d, and then each piece along the next. failures counts the cuts in a row that did nothing.
func (s *scan) separate(groups [][]*fragment, fragments []*fragment, d, failures, depth int) [][]*fragment {
	const deepest = 64
	if len(fragments) == 0 {
		return groups
	}
	if len(fragments) == 1 || failures == s.Schema.Rank || depth == deepest {
		return append(groups, fragments)
	}
	coding := s.codings[d]
	slices.SortStableFunc(fragments, func(a, b *fragment) int { return coding.Compare(a.Bounds[d].Cell(0), b.Bounds[d].Cell(0)) })
	for rest := fragments; len(rest) > 0; {
		n, end := 1, rest[0].Bounds[d].Cell(1)
		for ; n < len(rest) && coding.Compare(rest[n].Bounds[d].Cell(0), end) <= 0; n++ {
			if hi := rest[n].Bounds[d].Cell(1); coding.Compare(hi, end) > 0 {
				end = hi
			}
		}
		if n < len(fragments) {
			failures = 0
		}
		groups, rest = s.separate(groups, rest[:n], (d+1)%s.Schema.Rank, failures+1, depth+1), rest[n:]
	}
	return groups
}

// indexBytes is about what open fragments take: the format's metadata, and the list of their tiles.
func (s *scan) indexBytes(fragments ...*fragment) (n int64) {
	for _, f := range fragments {
		perTile := int64(tileBytes + 16*(len(s.fields)+s.Schema.Rank) + s.statisticsBytes())
		for d := range f.Bounds {
			perTile += 2 * f.Bounds[d].Bytes()
		}
		n += 2048 + perTile*int64(f.Tiles)
	}
	return n
}

// rounds yields as many groups at a time as can be open together.
func (s *scan) rounds(groups [][]*fragment) iter.Seq[[][]*fragment] {
	const most = 256 // more would only delay the first result
	return func(yield func([][]*fragment) bool) {
		for len(groups) > 0 {
			n, size := 1, s.indexBytes(groups[0]...)
			for ; n < min(len(groups), most); n++ {
				if size += s.indexBytes(groups[n]...); size > s.index.Limit() {
					break
				}
			}
			if !yield(groups[:n]) {
				return
			}
			groups = groups[n:]
		}
	}
}

// scanGroups emits the matches of each group, but for the fragments that it
// returns, which overlap too much to be compared tile by tile.
func (s *scan) scanGroups(ctx context.Context, groups [][]*fragment, emit Emit) (tangled []*fragment, err error) {
	for round := range s.rounds(groups) {
		if len(round[0]) > 1 && s.indexBytes(round[0]...) > s.index.Limit() {
			tangled = append(tangled, round[0]...)
			continue
		}
		err := s.withOpen(ctx, slices.Concat(round...), s.fields, func() error {
			var tiles []*tile
			shared := &sharing{scan: s}
			defer shared.close()
			for _, group := range round {
				linked, ok, err := shared.link(ctx, group)
				if err != nil {
					return err
				}
				if tiles = append(tiles, linked...); !ok {
					tangled = append(tangled, group...)
				}
			}
			if s.summing != nil {
				tiles = slices.DeleteFunc(tiles, s.summing.skim)
			}
			return s.scanTiles(ctx, tiles, s.fields, emit)
		})
		if err != nil {
			return nil, err
		}
	}
	return tangled, nil
}
