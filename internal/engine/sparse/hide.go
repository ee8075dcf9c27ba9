package sparse

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
)

// coordinates is where and when the cells of a tile were written. A tile's own
// task and those of the tiles that it may hide share one, if there is room.
type coordinates struct {
	*tile
	cells   column.Batch
	times   []uint64 // nil unless the fragment is Timed
	buffers buffers
	kept    bool // by the tile's link

	build sync.Once
	table column.Table
}

func (c *coordinates) time(row int) uint64 {
	if c.times == nil {
		return c.First
	}
	return c.times[row]
}

// coordinatesOf decodes those of a linked tile, unless they are kept. The caller must drop them.
func (s *scan) coordinatesOf(ctx context.Context, t *tile, from *fetched) (*coordinates, error) {
	t.link.mu.Lock()
	defer t.link.mu.Unlock()
	if t.link.shared != nil {
		return t.link.shared, nil
	}
	c := &coordinates{tile: t, cells: make(column.Batch, s.Schema.Rank)}
	var err error
	for d := 0; d < len(c.cells) && err == nil; d++ {
		c.cells[d], err = s.decode(ctx, t, d, nil, from, &c.buffers)
	}
	if t.Timed && err == nil {
		var times column.Column
		times, err = s.decode(ctx, t, format.Written, nil, from, &c.buffers)
		c.times = recast.Slice[uint64](times.Data)
	}
	if err != nil {
		c.drop()
		return nil, err
	}
	if c.kept = t.link.users > 1 && s.spare.TryReserve(t.link.memory); c.kept {
		t.link.shared = c
	}
	return c, nil
}

func (c *coordinates) drop() {
	if c != nil && !c.kept {
		c.buffers.free()
	}
}

// leave says that one task is done with a linked tile.
func (s *scan) leave(l *link) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users--; l.users == 0 {
		s.forget(l)
	}
}

func (s *scan) forget(l *link) {
	if l.shared != nil {
		l.shared.buffers.free()
		l.shared = nil
		s.spare.Release(l.memory)
	}
}

func (c *coordinates) search(codings column.Codings) *column.Table {
	c.build.Do(func() {
		n := c.cells.Len()
		hashes, room := exec.NewBuffer(8*int64(n)), exec.NewBuffer(column.TableBytes(n))
		defer hashes.Free()
		codings.Hash(recast.Slice[uint64](hashes.B), c.cells)
		c.table.Build(recast.Slice[uint64](hashes.B), room.B)
		c.buffers = append(c.buffers, room)
	})
	return &c.table
}

// supersedes reports whether row i of a is a newer version of the cell in row j of b.
func (s *scan) supersedes(a *coordinates, i int, b *coordinates, j int) bool {
	if !s.codings.Same(a.cells, i, b.cells, j) {
		return false
	}
	switch newer, older := a.time(i), b.time(j); {
	case a.times != nil && newer > s.History.Now:
		return false
	case newer != older:
		return newer > older
	case a.fragment != b.fragment:
		return a.age > b.age
	}
	return a.number < b.number || a.number == b.number && i < j
}

// hide drops the live cells of which a rival has a newer version. Only they are
// looked up, by hash, so it takes no merge.
func (r *reader) hide() error {
	own, err := r.coordinates()
	if err != nil {
		return err
	}
	s := r.scan
	r.rows = r.live.Rows(r.rows)
	wanted := own.cells
	if len(r.rows) < r.cells() {
		wanted = r.wanted
		wanted.Reset()
		wanted.Take(own.cells, r.rows)
	}
	r.hashes, r.sifted = column.Resize(r.hashes, len(r.rows)), column.Resize(r.sifted, len(r.rows))
	s.codings.Hash(r.hashes, wanted)
	for _, t := range r.link.rivals {
		if t == r.tile && s.trustsOrder() {
			r.hideWithin(own)
			continue
		}
		if !s.mayHold(t, wanted) {
			continue
		}
		rival := own
		if t != r.tile {
			if rival, err = s.coordinatesOf(r.ctx, t, &r.fetched); err != nil {
				return err
			}
		}
		if lo, hi := s.reach(rival.cells, wanted); lo < hi {
			r.hideBehind(rival, r.rows[lo:hi], r.hashes[lo:hi])
		}
		if rival != own {
			rival.drop()
		}
	}
	return nil
}

// reach is the rows of wanted that lie between a tile's first and last cell. A
// tile's bounds are far looser: they take in several times as many.
func (s *scan) reach(tile, wanted column.Batch) (lo, hi int) {
	if s.stored == nil {
		return 0, wanted.Len()
	}
	lo = sort.Search(wanted.Len(), func(i int) bool { return s.stored.Compare(wanted, i, tile, 0) >= 0 })
	return lo, lo + sort.Search(wanted.Len()-lo, func(i int) bool { return s.stored.Compare(wanted, lo+i, tile, tile.Len()-1) > 0 })
}

func (r *reader) hideBehind(rival *coordinates, rows []uint32, hashes []uint64) {
	table := rival.search(r.scan.codings)
	for _, at := range table.Sift(r.sifted, hashes) {
		row, other := int(rows[at]), table.First(hashes[at])
		for other >= 0 && !r.scan.supersedes(rival, other, r.own, row) {
			other = table.Next(other)
		}
		if other >= 0 {
			r.live.Drop(row)
		}
	}
}

// hideWithin is hide for versions in one tile, which lie side by side.
func (r *reader) hideWithin(c *coordinates) {
	s, n := r.scan, r.cells()
	for start, end := 0, 1; start < n; start, end = end, end+1 {
		newest := start
		for ; end < n && s.codings.Same(c.cells, start, c.cells, end); end++ {
			if c.times[newest] > s.History.Now || s.supersedes(c, end, c, newest) {
				r.live.Drop(newest)
				newest = end
			} else {
				r.live.Drop(end)
			}
		}
	}
}

// mayHold is false if a tile's bounds hold none of a few cells, so that it need not be decoded.
func (s *scan) mayHold(t *tile, cells column.Batch) bool {
	const few = 8
	if cells.Len() > few {
		return true
	}
	return slices.ContainsFunc(firstFields(cells.Len()), func(row int) bool {
		for d, coding := range s.codings {
			cell, ends := cells[d].Cell(row), &t.bounds[d]
			if coding.Compare(cell, ends.Cell(2*t.number)) < 0 || coding.Compare(cell, ends.Cell(2*t.number+1)) > 0 {
				return false
			}
		}
		return true
	})
}
