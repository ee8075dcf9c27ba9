package sparse

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
)

// fragment is a fragment as one scan sees it.
type fragment struct {
	*format.Fragment
	age    int // its place in the history
	opened bool
	*index
}

// index is what is known of an open fragment.
type index struct {
	source  format.Tiles
	bounds  []column.Column
	stats   map[int]statistics
	places  map[int]func(int) (format.Stored, error)
	deletes []deletion // those that may remove its cells
	tiles   []tile     // those whose bounds may hold a match
}

// tile is one tile of an open fragment.
type tile struct {
	*fragment
	number int
	// candidate says that it may hold a match. Any other can only hide older cells.
	candidate bool
	link      *link // nil if it neither hides nor can be hidden
}

const tileBytes = int(unsafe.Sizeof(tile{}) + unsafe.Sizeof(link{}) + 8)

// link is a tile's part in finding the newest cells.
type link struct {
	rivals []*tile // the tiles that may hide its cells
	memory int64   // of its coordinates, ready for searching

	mu     sync.Mutex
	users  int // the tasks that may yet want its coordinates
	shared *coordinates
}

func (t *tile) cells() int { return t.source.Cells(t.number) }

func (t *tile) fail(name string, err error) error {
	return fmt.Errorf("fragment %s, tile %d of %s: %w", t.Name, t.number, name, err)
}

// withOpen opens fragments, to read some fields, while use runs.
func (s *scan) withOpen(ctx context.Context, fragments []*fragment, fields []int, use func() error) error {
	size := s.indexBytes(fragments...)
	if err := s.index.Reserve(ctx, size); err != nil {
		return err
	}
	defer func() {
		for _, f := range fragments {
			if f.index != nil {
				_ = f.source.Close() // it was only read
				f.index = nil
			}
		}
		s.index.Release(size)
	}()
	err := s.job.Each(ctx, len(fragments), func(ctx context.Context, i int) error { return s.open(ctx, fragments[i], fields) })
	if err != nil {
		return err
	}
	return use()
}

// open loads a fragment's metadata in steps, each only if the last left a tile to read.
func (s *scan) open(ctx context.Context, f *fragment, fields []int) error {
	source, err := f.Open(ctx)
	if err != nil {
		return err
	}
	if !f.opened {
		f.opened = true
		s.stats.FragmentsOpened.Add(1)
	}
	f.index = &index{source: source, stats: map[int]statistics{}, places: map[int]func(int) (format.Stored, error){}}
	if f.bounds, err = source.Bounds(ctx); err != nil {
		return err
	}
	at := &box{s, f.bounds, 0}
	for ; at.number < f.bounds[0].Len()/2; at.number++ {
		if s.filter.Judge(at) != predicate.None {
			f.tiles = append(f.tiles, tile{fragment: f, number: at.number})
		}
	}
	if len(f.tiles) == 0 {
		return nil
	}
	if err := s.loadTests(ctx, f); err != nil {
		return err
	}
	seen, needed := &summaries{scan: s}, slices.Contains(fields, matched)
	for i := range f.tiles {
		seen.tile = &f.tiles[i]
		seen.candidate = s.filter.Judge(seen) != predicate.None
		needed = needed || seen.candidate
	}
	if !needed {
		return nil
	}
	return s.locate(ctx, f, slices.Concat(fields, s.tested, []int{format.Written, format.Deleted}))
}

// loadTests finds the deletes that concern a fragment, and the statistics that they and the filter can use.
func (s *scan) loadTests(ctx context.Context, f *fragment) (err error) {
	for _, d := range s.deletes {
		if d.Time < f.First {
			continue
		}
		applied, err := f.source.Applied(ctx, d.Delete)
		if err != nil {
			return err
		}
		if !applied {
			f.deletes = append(f.deletes, d)
		}
	}
	for _, field := range s.described() {
		if !s.isDimension(field) {
			if f.stats[field], err = s.loadStatistics(ctx, f.source, field); err != nil {
				return err
			}
		}
	}
	return nil
}

// described lists the fields whose statistics are of use.
func (s *scan) described() []int {
	if s.summing == nil {
		return s.tested
	}
	return s.summing.described
}

// has reports whether a field can be read from the fragment.
func (f *fragment) has(field int) bool {
	return field >= 0 || field == format.Written && f.Timed || field == format.Deleted && f.Marked
}

// locate loads the places of some fields' tiles.
func (s *scan) locate(ctx context.Context, f *fragment, fields []int) (err error) {
	for _, field := range fields {
		if f.has(field) && f.places[field] == nil {
			if f.places[field], err = f.source.Locate(ctx, field); err != nil {
				return fmt.Errorf("%s: %w", s.fieldName(field), err)
			}
		}
	}
	return nil
}

func (s *scan) fieldName(field int) string {
	switch field {
	case format.Written:
		return "the times of writing"
	case format.Deleted:
		return "the times of deleting"
	}
	return fmt.Sprintf("%q", s.Schema.Fields[field].Name)
}
