package reduce

import (
	"context"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/nd"
)

// sweep is one pass over a source whose numbers are read as T.
type sweep[T moments.Real] struct {
	*layout
	makers []maker[T]
	counts bool // some result needs to know how many values each bin has
	// finish makes the results for a tile, perhaps on a worker. Its deliver then runs in turn.
	finish func(*tally[T]) (deliver func() error, err error)

	least, most T
	masked      bool
	binSize     int        // bytes
	reader      *dense.Job // for the blocks
}

// maker makes the accumulators of one measure.
type maker[T moments.Real] struct {
	plane plane
	size  int // bytes for each bin
	make  func(bins int) accumulator[T]
}

func (s *sweep[T]) run(ctx context.Context, j *dense.Job) error {
	if s.bins.Cells() == 0 {
		return nil
	}
	s.least, s.most = validRange[T](s.number, s.low, s.high)
	s.masked = s.gaps()
	if s.counts {
		s.binSize = 8
	}
	for _, m := range s.makers {
		s.binSize += m.size
	}
	j.Expect(s.data.Info().Shape.Bytes(s.data.Info().Type.Size))
	j, blocks, phase := j.Sweeping(ctx, s.data, s.unpackedSize())
	s.arrange(blocks, phase, j.Limit()/5/int64(s.binSize), max(8, int64(s.binSize)/2))

	// Steps hold up to half the memory, and each may have as many bins as its tile.
	tileSize := s.tileShape().Bytes(s.binSize)
	blockSize := min(s.blockShape().Bytes(s.unpackedSize()), 1<<56)
	if err := j.Part(j.Limit()/2 - tileSize).Fits(blockSize); err != nil {
		return err
	}
	_, j = j.Split(tileSize)
	hold, reader := j.Split(min((j.Limit()+tileSize)/2, (blockSize+tileSize)*int64(j.Ahead())))
	s.reader = reader.Inner()
	return j.InOrder(ctx, hold, func(_ context.Context, steps *exec.Ordered) error {
		for tile := range cut(s.bins.Box(), s.tiles, s.tilePhase) {
			if err := s.addTile(j, steps, tile, blockSize); err != nil {
				return err
			}
		}
		return nil
	})
}

// addTile adds a step for each run of a tile, and delivers the tile after the last.
func (s *sweep[T]) addTile(j *dense.Job, steps *exec.Ordered, tile nd.Box, blockSize int64) error {
	cells := s.cellsOf(tile)
	var total *tally[T] // made at its first turn, when the tile before it is gone
	for run := range cut(cells, s.runs, s.phase) {
		bins, whole := s.binsOf(run), run.Equal(cells)
		err := steps.Add(blockSize+bins.Shape().Bytes(s.binSize), func(ctx context.Context) (func() error, error) {
			part := s.newTally(bins)
			if err := s.addRun(ctx, j, part, run); err != nil {
				return nil, err
			}
			if whole {
				return s.finish(part)
			}
			return func() error {
				total = s.merged(total, part, tile)
				return nil
			}, nil
		})
		if err != nil || whole {
			return err
		}
	}
	return steps.Add(0, func(context.Context) (func() error, error) {
		return func() error {
			if total == nil { // the bins span no cells
				total = s.newTally(tile)
			}
			deliver, err := s.finish(total)
			if err != nil {
				return err
			}
			return deliver()
		}, nil
	})
}

// merged adds a run's bins to those of its tile, which may be nil as yet.
func (s *sweep[T]) merged(total, part *tally[T], tile nd.Box) *tally[T] {
	if total == nil && part.box.Equal(tile) {
		return part
	} else if total == nil {
		total = s.newTally(tile)
	}
	total.merge(part)
	return total
}

// addRun reads a run's blocks one by one, and adds each while it is in cache.
func (s *sweep[T]) addRun(ctx context.Context, j *dense.Job, t *tally[T], run nd.Box) error {
	buffer := exec.NewBuffer(clip(s.blocks, run.Shape()).Bytes(s.read.Size))
	defer buffer.Free()
	defer func() { t.room = nil }() // the bins outlive the step's share of the budget
	for box := range cut(run, s.blocks, s.phase) {
		shape := box.Shape()
		cells := nd.Wrap(s.read, shape, buffer.B[:shape.Bytes(s.read.Size)])
		blank, err := s.reader.ReadWritten(ctx, s.data, box.Selection(), cells)
		if err != nil {
			return err
		}
		if err := j.Compute(func() error { return t.addBlock(box, cells.Data, blank) }); err != nil {
			return err
		}
		j.Advance(shape.Bytes(s.data.Info().Type.Size))
	}
	return nil
}
