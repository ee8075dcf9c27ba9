package sparse

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// batchBytes is the most that one task's tiles decode to, and so about the size of the largest batch.
const batchBytes = 4 << 20

// scanTiles emits the matches of some tiles, in their order. A task takes a few tiles, and makes one batch.
func (s *scan) scanTiles(ctx context.Context, tiles []*tile, fields []int, emit Emit) error {
	if len(tiles) == 0 {
		return nil
	}
	held := slices.Concat(s.tested, []int{format.Written, format.Deleted})
	needs := make([]need, len(tiles))
	var total, most int64
	for i, t := range tiles {
		var err error
		if needs[i], err = s.needOf(t, held, fields); err != nil {
			return err
		}
		total, most = total+needs[i].result, max(most, needs[i].work+needs[i].result)
	}
	if s.merges() && most > s.job.Limit()/2 {
		s.cramped = true
		return s.scanTiles(ctx, tiles, fields, emit)
	}
	if err := s.job.Fits(most); err != nil {
		return err
	}
	s.job.Expect(total)
	ahead := int64(s.job.Ahead())
	target := min(batchBytes, s.job.Limit()/(4*ahead), max(total/(4*ahead), batchBytes/16))
	if s.merges() { // long tasks make few requests
		target = max(target, min(4*batchBytes, s.job.Limit()/16, max(total/int64(s.job.Workers()), batchBytes)))
	}
	return s.job.InOrder(ctx, s.job.Budget, func(_ context.Context, steps *exec.Ordered) error {
		for len(tiles) > 0 {
			n, sum := 1, needs[0]
			for ; n < len(tiles) && sum.result+needs[n].result <= target && needs[n].work+2*target <= s.job.Limit(); n++ {
				sum = need{max(sum.work, needs[n].work), sum.result + needs[n].result}
			}
			task, memory := tiles[:n], sum.work+sum.result
			if n > 1 { // the batch may have to grow
				memory = min(memory+sum.result, max(memory, s.job.Limit()))
			}
			tiles, needs = tiles[n:], needs[n:]
			err := steps.Add(memory, func(ctx context.Context) (func() error, error) {
				batch, err := s.read(ctx, task, fields)
				if err == nil && s.sums(fields) && batch.Len() > 0 {
					batch = s.summing.partial(batch)
				}
				return func() error {
					if s.job.Advance(sum.result); batch.Len() == 0 {
						return nil
					}
					return emit(batch)
				}, err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// need is the memory for reading a tile, and for its result if every cell matches.
type need struct{ work, result int64 }

// needOf measures a tile, whose held fields stay decoded while the others are read one at a time.
func (s *scan) needOf(t *tile, held, fields []int) (need, error) {
	tests, err := s.sizeOf(t, held)
	if err != nil {
		return need{}, err
	}
	result, err := s.sizeOf(t, fields)
	cells := int64(t.cells())
	n := need{tests.total + result.largest + max(tests.passing, result.passing) + 5*cells, result.total}
	if slices.Contains(fields, format.Written) {
		n.result += 16 * cells
	}
	if s.merges() { // what is fetched stays until the task's end, with as much again between the parts
		n.result += 2 * (tests.stored + result.stored)
	}
	if s.sums(fields) {
		n.work += 16 * cells
		n.result += s.summing.growth(n.result, cells)
	}
	if t.link != nil {
		var largest int64
		for _, r := range t.link.rivals {
			largest = max(largest, r.link.memory)
		}
		if n.work += t.link.memory + largest + 4*cells; s.merges() {
			n.result += t.link.memory
		}
	}
	return n, err
}

const largestTile = 1 << 40

// size is the memory of some decoded fields, and the most that decoding one takes in passing, and their stored bytes.
type size struct{ total, largest, passing, stored int64 }

func (s *scan) sizeOf(t *tile, fields []int) (sum size, _ error) {
	for _, field := range fields {
		if !t.has(field) {
			continue
		}
		stored, err := t.places[field](t.number)
		if err != nil {
			return sum, t.fail(s.fieldName(field), err)
		}
		if stored.Size > largestTile { // and so the sums cannot overflow
			return sum, t.fail(s.fieldName(field), format.Corruptf("it claims %d bytes", stored.Size))
		}
		sum.total, sum.largest = sum.total+stored.Size, max(sum.largest, stored.Size)
		for _, part := range stored.Parts {
			sum.passing, sum.stored = max(sum.passing, dense.LoadMemory(part)), sum.stored+weight(part)
		}
	}
	return sum, nil
}

// buffers is pooled memory that is freed together.
type buffers []*exec.Buffer

func (bs *buffers) free() {
	for _, b := range *bs {
		b.Free()
	}
	*bs = (*bs)[:0]
}

// decode reads one field of a tile, into memory that it adds to held. If rows is
// not nil, the cells that it does not list may hold anything.
func (s *scan) decode(ctx context.Context, t *tile, field int, rows []uint32, from *fetched, held *buffers) (col column.Column, err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = t.fail(s.fieldName(field), err)
		}
	}()
	stored, err := t.places[field](t.number)
	if err != nil {
		return col, err
	}
	var skipped int64
	var wants func(offset, n int) bool
	if rows != nil && stored.Plain {
		size := int(stored.Size) / t.cells()
		wants = func(offset, n int) bool {
			i, _ := slices.BinarySearch(rows, uint32(offset/size))
			wanted := i < len(rows) && int(rows[i])*size < offset+n
			if !wanted {
				skipped += int64(n)
			}
			return wanted
		}
	}
	parts := make([][]byte, len(stored.Parts))
	for i, part := range stored.Parts {
		part, inMemory := from.find(part)
		buffer, err := dense.Load(ctx, s.job, part, wants)
		if *held = append(*held, buffer); err != nil {
			return col, err
		}
		if parts[i] = buffer.B; !inMemory {
			s.stats.BytesRead.Add(part.Length)
		}
	}
	if col, err = stored.Assemble(parts); err == nil {
		s.stats.BytesDecoded.Add(col.Bytes() - skipped)
	}
	return col, err
}

// newBatch makes an empty batch for some fields, which may be those beyond the schema's.
func (s *scan) newBatch(fields []int) column.Batch {
	b := make(column.Batch, len(fields))
	for i, field := range fields {
		switch field {
		case format.Written, format.Deleted:
			b[i].Size = 8
		case matched:
			b[i].Size = 1
		default:
			b[i] = format.NewColumn(s.Schema.Fields[field].Type)
		}
	}
	return b
}
