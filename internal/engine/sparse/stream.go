package sparse

import (
	"context"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/exec"
)

// Stream is a query whose batches are asked for, one at a time.
type Stream struct {
	batches chan column.Batch
	cancel  context.CancelFunc
	err     error
}

// Stream starts a query, which works a few batches ahead. Close it.
func (a *Array) Stream(ctx context.Context, job *exec.Job, q Query) *Stream {
	ctx, cancel := context.WithCancel(ctx)
	s := &Stream{batches: make(chan column.Batch), cancel: cancel}
	go func() {
		defer close(s.batches)
		s.err = exec.Guard(func() error {
			return a.Query(ctx, job, q, func(b column.Batch) error {
				return job.Pause(func() error { return s.give(ctx, b) })
			})
		})
	}()
	return s
}

func (s *Stream) give(ctx context.Context, b column.Batch) error {
	select {
	case s.batches <- b:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Next is the next batch, or nil at the end.
func (s *Stream) Next() (column.Batch, error) {
	if b, ok := <-s.batches; ok {
		return b, nil
	}
	return nil, s.err
}

// Close stops the query, and waits until it has freed everything.
func (s *Stream) Close() {
	s.cancel()
	for range s.batches {
	}
}
