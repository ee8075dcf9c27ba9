package order

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/recast"
)

// Sorter puts any number of rows in order, within a budget. Rows that tie keep
// the order of their adding. It is for one goroutine.
type Sorter struct {
	order  Order
	job    *exec.Job
	rows   *exec.Budget // for held, and for the runs' blocks while they are merged
	pieces *exec.Budget // for sorted rows on their way out

	held    column.Batch
	room    int64 // the most that held and its sorting may take
	taken   int64 // of rows
	words   []byte
	scratch *exec.Scratch
	runs    []run
	largest int64 // of the runs' blocks

	added int64          // rows so far
	spare []column.Batch // emitted, and given back

	// Numbered adds to the sorted rows a last column: the uint64 place of each in the order of adding.
	Numbered bool
	// Expected is a number of rows that will probably be added.
	Expected int
	// Unit, if set, is a number of rows that the batches from Drain should be multiples of.
	Unit int
	// Spilled counts the bytes written to scratch files.
	Spilled int64
}

// NewSorter makes a sorter that has all of a job's budget. Close it.
func NewSorter(job *exec.Job, o Order) *Sorter {
	pieces, rest := job.Split(job.Limit() / 4)
	return &Sorter{order: o, job: job, rows: rest.Budget, pieces: pieces, room: rest.Limit() * 7 / 8}
}

// Close frees the sorter's memory and scratch file.
func (s *Sorter) Close() {
	if s.scratch != nil {
		s.scratch.Close()
	}
	s.rows.Release(s.taken)
	s.taken, s.held, s.words, s.scratch, s.spare = 0, nil, nil, nil, nil
}

func cost(b column.Batch) int64 { return b.Bytes() + SortBytes*int64(b.Len()) }

// account records that the sorter has come to hold n bytes.
func (s *Sorter) account(n int64) {
	if n = min(n, s.rows.Limit()) - s.taken; n > 0 && s.rows.TryReserve(n) {
		s.taken += n
	}
}

// Add copies rows.
func (s *Sorter) Add(ctx context.Context, b column.Batch) error {
	if s.held == nil {
		s.held = b.Like()
	}
	for b.Len() > 0 {
		free := s.room - cost(s.held)
		n := b.Fit(int64(float64(free) * float64(b.Bytes()) / float64(cost(b))))
		n = min(n, math.MaxInt32-s.held.Len())
		if s.held.Len() > 0 && (n == 0 || cost(b.Slice(0, n)) > free+s.room/64) {
			if err := s.spill(ctx); err != nil {
				return err
			}
			continue
		}
		if err := s.hold(ctx, b.Slice(0, n)); err != nil {
			return err
		}
		b = b.Slice(n, b.Len())
	}
	return nil
}

// hold appends rows to held, whose memory it doubles, as far as its room allows.
func (s *Sorter) hold(ctx context.Context, b column.Batch) error {
	need := cost(s.held) + cost(b)
	s.account(need)
	growth := 2.0
	if rows := s.held.Len() + b.Len(); rows <= s.Expected {
		growth = float64(s.Expected+1) / float64(rows)
	}
	growth = max(min(growth, float64(s.room)/float64(need)), 1.02)
	add := func(_ context.Context, i int) error {
		dst, src := &s.held[i], &b[i]
		data := int(src.Bytes()) - 8*len(src.Offsets) - len(src.Valid)
		dst.Data, dst.Offsets = grow(dst.Data, data, growth), grow(dst.Offsets, len(src.Offsets), growth)
		column.Append(dst, src)
		return nil
	}
	if b.Len() >= shareRows {
		return s.job.Each(ctx, len(b), add)
	}
	for i := range b {
		_ = add(ctx, i) // it cannot fail
	}
	return nil
}

func grow[T any](s []T, n int, growth float64) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	size := int(float64(len(s)+n)*growth) * int(unsafe.Sizeof(*new(T)))
	return append(recast.Slice[T](exec.Scattered(size))[:0], s...)
}

// flush sorts the rows that are held, and emits them in pieces of about size bytes.
func (s *Sorter) flush(ctx context.Context, size int64, emit func(column.Batch) error) error {
	defer s.held.Reset()
	n := s.held.Len()
	if n == 0 {
		return nil
	}
	if len(s.words) < n*SortBytes {
		s.words = exec.Scattered(n * SortBytes)
	}
	first := s.added
	s.added += int64(n)
	rows, err := s.order.Sort(ctx, s.job, s.held, s.words)
	if err != nil {
		return err
	}
	varying := slices.ContainsFunc(s.held, func(c column.Column) bool { return c.Size == 0 })
	return s.job.InOrder(ctx, s.pieces, func(_ context.Context, steps *exec.Ordered) error {
		for len(rows) > 0 {
			count, bytes := 1, s.held.RowBytes(int(rows[0]))
			if !varying {
				count = int(min(max(size/bytes, 1), int64(len(rows))))
				bytes *= int64(count)
			}
			for ; varying && count < len(rows); count++ {
				next := s.held.RowBytes(int(rows[count]))
				if bytes+next > size {
					break
				}
				bytes += next
			}
			if s.Unit > 0 && count > s.Unit && count < len(rows) {
				count -= count % s.Unit
			}
			picked, piece := rows[:count], s.newPiece()
			rows = rows[count:]
			err := steps.Add(bytes, func(context.Context) (func() error, error) {
				if piece[:len(s.held)].Take(s.held, picked); s.Numbered {
					number(&piece[len(s.held)], first, picked)
				}
				return func() error { return emit(piece) }, nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Sorter) newPiece() (piece column.Batch) {
	if n := len(s.spare) - 1; n >= 0 {
		piece, s.spare = s.spare[n], s.spare[:n]
		return piece
	}
	if piece = s.held.Like(); s.Numbered {
		piece = append(piece, column.Column{Size: 8})
	}
	return piece
}

func number(c *column.Column, first int64, rows []uint32) {
	c.Data = column.Resize(c.Data, 8*len(rows))
	numbers := recast.Slice[int64](c.Data)
	for i, row := range rows {
		numbers[i] = first + int64(row)
	}
}

// Recycle takes back a batch that Drain emitted, to use its memory again.
func (s *Sorter) Recycle(b column.Batch) {
	b.Reset()
	s.spare = append(s.spare, b)
}

// Drain emits all rows in order, in batches that are emit's to keep.
func (s *Sorter) Drain(ctx context.Context, emit func(column.Batch) error) error {
	size := min(s.pieces.Limit()/int64(s.job.Ahead()), 1<<20)
	if len(s.runs) == 0 {
		return s.flush(ctx, size, emit)
	}
	if err := s.spill(ctx); err != nil {
		return err
	}
	if err := s.rows.Fits(4 * s.largest); err != nil {
		return err
	}
	// From here on, half of the room is for the runs' blocks.
	s.held, s.words, s.room = s.newPiece().Like(), nil, s.room/2
	s.Numbered, s.Expected = false, 0 // the runs have their numbers
	for width := int(max(s.room/2/s.largest, 2)); len(s.runs) > width; {
		runs := s.runs
		s.runs = nil
		for group := range slices.Chunk(runs, width) {
			err := s.writeRun(func(size int64, emit func(column.Batch) error) error { return s.merge(ctx, group, size, emit) })
			if err != nil {
				return err
			}
		}
	}
	return s.merge(ctx, s.runs, size, emit)
}

func (s *Sorter) spill(ctx context.Context) error {
	return s.writeRun(func(size int64, emit func(column.Batch) error) error { return s.flush(ctx, size, emit) })
}
