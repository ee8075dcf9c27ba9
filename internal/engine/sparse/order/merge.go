package order

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/recast"
)

// run is sorted rows in the scratch file, from start up to end, in blocks:
//
//	for each column: uint64 bytes of offsets, of data and of validity
//	for each column: its offsets, data and validity, each padded to a multiple of 8 bytes
type run struct{ start, end int64 }

var zeros [8]byte

// blocksInRoom sets the size of a block, and so how many runs are merged at once: about 64.
const blocksInRoom = 384

// writeRun adds a run, of the blocks that produce emits.
func (s *Sorter) writeRun(produce func(size int64, emit func(column.Batch) error) error) error {
	if s.scratch == nil {
		s.scratch = s.job.NewScratch(s.rows.Limit() / 16)
	}
	r := run{start: -1}
	err := produce(min(max(s.rows.Limit()/blocksInRoom, min(s.rows.Limit()/32, 4<<10)), 256<<10), func(b column.Batch) error {
		header := make([]uint64, 0, 3*len(b))
		parts, size := make([][]byte, 1, 1+6*len(b)), int64(8*cap(header))
		for _, c := range b {
			for _, part := range [][]byte{recast.Slice[byte](c.Offsets), c.Data, c.Valid} {
				n := uint64(len(part))
				header, parts, size = append(header, n), append(parts, part, zeros[:padded(n)-n]), size+int64(padded(n))
			}
		}
		parts[0] = recast.Slice[byte](header)
		at, err := s.scratch.Append(parts...)
		if r.start < 0 {
			r.start = at
		}
		r.end, s.largest, s.Spilled = at+size, max(s.largest, cost(b)), s.Spilled+size
		s.Recycle(b)
		return err
	})
	if r.start >= 0 {
		s.runs = append(s.runs, r)
	}
	return err
}

// reader is a run being merged.
type reader struct {
	run
	number int
	passed []column.Batch // blocks whose rows are all due
	block  column.Batch   // what is left of the block after them
}

// fill reads the next block. It leaves none if the run has ended.
func (s *Sorter) fill(r *reader) error {
	if r.block = nil; r.start == r.end {
		return nil
	}
	r.block = s.held.Like()
	header := make([]uint64, 3*len(r.block))
	if err := s.take(r, recast.Slice[byte](header)); err != nil {
		return err
	}
	var size uint64
	for _, n := range header {
		size += padded(n)
	}
	body := make([]byte, size)
	if err := s.take(r, body); err != nil {
		return err
	}
	next := func() (part []byte) {
		if n := header[0]; n > 0 {
			part, body = body[:n], body[padded(n):]
		}
		header = header[1:]
		return part
	}
	for i := range r.block {
		c := &r.block[i]
		c.Offsets, c.Data, c.Valid = recast.Slice[uint64](next()), next(), next()
	}
	return nil
}

func padded(n uint64) uint64 { return (n + 7) &^ 7 }

// take reads the next bytes of a run, for the only time.
func (s *Sorter) take(r *reader, b []byte) error {
	err := s.scratch.ReadAt(b, r.start)
	s.scratch.Free(r.start, int64(len(b)))
	r.start += int64(len(b))
	return err
}

// compare orders row i of r's block and the last of other's.
func (s *Sorter) compare(r *reader, i int, other *reader) int {
	return cmp.Or(s.order.Compare(r.block, i, other.block, other.block.Len()-1), r.number-other.number)
}

// merge emits the rows of some runs in order, with no comparison for each row.
// No unread row comes before the end of the block that ends first, so all rows
// up to there are due. When enough are, they are sorted by radix like any others.
func (s *Sorter) merge(ctx context.Context, runs []run, size int64, emit func(column.Batch) error) error {
	var all, waiting []*reader // the latter by where their blocks end
	advance := func(r *reader) error {
		err := s.fill(r)
		if err == nil && r.block != nil {
			at, _ := slices.BinarySearchFunc(waiting, r, func(a, b *reader) int { return s.compare(a, a.block.Len()-1, b) })
			waiting = slices.Insert(waiting, at, r)
		}
		return err
	}
	for i, r := range runs {
		all = append(all, &reader{run: r, number: i})
		if err := advance(all[i]); err != nil {
			return err
		}
	}
	for due := int64(0); len(waiting) > 0; {
		first := waiting[0]
		waiting = slices.Delete(waiting, 0, 1)
		first.passed, due = append(first.passed, first.block), due+cost(first.block)
		if due >= min(s.room/4, 16<<20) || len(waiting) == 0 && first.start == first.end {
			if err := s.holdDue(ctx, all, first); err != nil {
				return err
			}
			if err := s.flush(ctx, size, emit); err != nil {
				return err
			}
			due = 0
		}
		if err := advance(first); err != nil {
			return err
		}
	}
	return nil
}

// holdDue holds, run by run, the rows up to the end of last's block.
func (s *Sorter) holdDue(ctx context.Context, all []*reader, last *reader) error {
	for _, r := range all {
		if n := r.block.Len(); n > 0 && r != last {
			cut := sort.Search(n, func(i int) bool { return s.compare(r, i, last) > 0 })
			r.passed, r.block = append(r.passed, r.block.Slice(0, cut)), r.block.Slice(cut, n)
		}
		for _, b := range r.passed {
			if err := s.hold(ctx, b); err != nil {
				return err
			}
		}
		r.passed = nil
	}
	return nil
}
