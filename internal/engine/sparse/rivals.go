package sparse

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/format"
)

const (
	// mostRivals is how many a tile may have on average. Each costs about a
	// nanosecond for each cell that matches, and past this a sort is cheaper.
	mostRivals = 256
	// fewRivals is how many may be decoded again for each tile, if they cannot be kept.
	fewRivals = 4
	fanout    = 16
)

// sharing is the links between the tiles of one round.
type sharing struct {
	scan     *scan
	linked   []*tile
	reserved int64 // for the lists of rivals
}

func (sh *sharing) close() {
	for _, t := range sh.linked {
		sh.scan.forget(t.link)
	}
	sh.scan.spare.Release(sh.reserved)
}

// link lists the candidates of a group, each with its rivals, and with neighbours
// near each other. It gives up if the tiles overlap too much.
func (sh *sharing) link(ctx context.Context, group []*fragment) (candidates []*tile, ok bool, err error) {
	s := sh.scan
	var tiles []*tile
	for _, f := range group {
		for i := range f.tiles {
			tiles = append(tiles, &f.tiles[i])
		}
	}
	if s.hides() && len(tiles) > 0 && (len(group) > 1 || group[0].Timed) {
		if len(group) > 1 {
			if tiles, err = s.arrange(ctx, tiles); err != nil {
				return nil, false, err
			}
		}
		if !sh.findRivals(tiles) {
			return nil, false, nil
		}
		if ok, err := sh.measure(ctx, group, tiles); !ok {
			return nil, false, err
		}
	}
	return slices.DeleteFunc(tiles, func(t *tile) bool { return !t.candidate }), true, nil
}

// arrange sorts tiles by their low corners, so that coordinates are soon done with once decoded.
func (s *scan) arrange(ctx context.Context, tiles []*tile) ([]*tile, error) {
	corners := column.NewBatch(s.Schema.Fields[:s.Schema.Rank])
	for _, t := range tiles {
		for d := range corners {
			corners[d].Add(t.bounds[d].Cell(2 * t.number))
		}
	}
	rows, err := order.Global(s.Schema).Sort(ctx, s.job, corners, make([]byte, len(tiles)*order.SortBytes))
	sorted := make([]*tile, len(rows))
	for i, row := range rows {
		sorted[i] = tiles[row]
	}
	return sorted, err
}

// mayHide reports whether, by their times, cells of t may hide those of other.
func (t *tile) mayHide(other *tile) bool {
	if t.fragment == other.fragment {
		return t.Timed
	}
	latest := t.First
	if t.Timed {
		latest = t.Last
	}
	return latest > other.First || latest == other.First && t.age > other.age
}

func (sh *sharing) findRivals(tiles []*tile) bool {
	tree := sh.scan.newTree(tiles)
	steps, pairs := 8*mostRivals*len(tiles), mostRivals*len(tiles)
	var rivals []*tile
	for i, t := range tiles {
		if !t.candidate {
			continue
		}
		rivals = rivals[:0]
		steps -= tree.search(tree.box(0, i), len(tree.levels)-1, 0, func(j int) {
			if tiles[j].mayHide(t) {
				rivals = append(rivals, tiles[j])
			}
		})
		size := int64(8 * len(rivals))
		if pairs -= len(rivals); steps < 0 || pairs < 0 || !sh.scan.spare.TryReserve(size) {
			return false
		}
		if sh.reserved += size; len(rivals) > 0 {
			sh.linkOf(t).rivals = slices.Clone(rivals)
		}
		for _, r := range rivals {
			sh.linkOf(r).users++
		}
	}
	return true
}

// linkOf makes a tile's link if it has none. A candidate's own task is its first user.
func (sh *sharing) linkOf(t *tile) *link {
	if t.link == nil {
		t.link, sh.linked = new(link), append(sh.linked, t)
		if t.candidate {
			t.link.users++
		}
	}
	return t.link
}

// measure finds what the linked tiles' coordinates take, and whether enough of them can be kept.
func (sh *sharing) measure(ctx context.Context, group []*fragment, tiles []*tile) (ok bool, err error) {
	s := sh.scan
	fields := append(firstFields(s.Schema.Rank), format.Written)
	err = s.job.Each(ctx, len(group), func(ctx context.Context, i int) error {
		for _, t := range group[i].tiles {
			if t.link == nil {
				continue
			}
			if err := s.locate(ctx, t.fragment, fields); err != nil {
				return err
			}
			size, err := s.sizeOf(&t, fields)
			if err != nil {
				return err
			}
			t.link.memory = size.total + size.passing + column.TableBytes(t.cells()) + 8*int64(t.cells())
		}
		return nil
	})
	var pairs int
	var most int64
	for _, t := range tiles {
		if t.link != nil {
			var size int64
			for _, r := range t.link.rivals {
				size += r.link.memory
			}
			pairs, most = pairs+len(t.link.rivals), max(most, size)
		}
	}
	return err == nil && (pairs <= fewRivals*len(tiles) || most <= s.spare.Limit()-sh.reserved), err
}

// tree is the bounds of some tiles, as keys, and above them those of each fanout in a row.
type tree struct {
	width  int // of a box: a low and a high key for each dimension
	levels [][]uint64
}

func (s *scan) newTree(tiles []*tile) *tree {
	t := &tree{width: 2 * s.Schema.Rank}
	level := make([]uint64, t.width*len(tiles))
	for d, coding := range s.codings {
		end := func(i int) []byte { return tiles[i/2].bounds[d].Cell(2*tiles[i/2].number + i%2) }
		ends := firstFields(2 * len(tiles))
		if coding.Size == 0 { // the first bytes of text may all be alike, so its keys are ranks
			slices.SortFunc(ends, func(i, j int) int { return coding.Compare(end(i), end(j)) })
		}
		var key uint64
		for n, i := range ends {
			if coding.Size > 0 {
				key = coding.Key(end(i))
			} else if n > 0 && !coding.Equal(end(i), end(ends[n-1])) {
				key++
			}
			level[i/2*t.width+2*d+i%2] = key
		}
	}
	for t.levels = append(t.levels, level); len(level) > t.width; t.levels = append(t.levels, level) {
		below := level
		level = nil
		for children := range slices.Chunk(below, fanout*t.width) {
			level = append(level, children[:t.width]...)
			parent := level[len(level)-t.width:]
			for i := 0; i < len(children); i += 2 {
				at := i % t.width
				parent[at], parent[at+1] = min(parent[at], children[i]), max(parent[at+1], children[i+1])
			}
		}
	}
	return t
}

func (t *tree) box(level, node int) []uint64 { return t.levels[level][node*t.width:][:t.width] }

// search calls found for each tile below a node that overlaps a box, and counts the nodes that it tried.
func (t *tree) search(box []uint64, level, node int, found func(int)) (steps int) {
	other := t.box(level, node)
	for i := 0; i < t.width; i += 2 {
		if box[i] > other[i+1] || other[i] > box[i+1] {
			return 1
		}
	}
	if level == 0 {
		found(node)
		return 1
	}
	for child := node * fanout; child < min((node+1)*fanout, len(t.levels[level-1])/t.width); child++ {
		steps += t.search(box, level-1, child, found)
	}
	return steps + 1
}
