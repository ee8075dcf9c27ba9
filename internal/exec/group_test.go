package exec

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestNestedGroupsKeepToTheWorkers(t *testing.T) {
	for _, workers := range []int{1, 2, 5} {
		j := NewJob(Config{Workers: workers})
		var running, ran atomic.Int64
		var nest func(ctx context.Context, depth int) error
		nest = func(ctx context.Context, depth int) error {
			if depth > 0 {
				return j.Each(ctx, 7, func(ctx context.Context, _ int) error { return nest(ctx, depth-1) })
			}
			if n := running.Add(1); n > int64(workers) {
				t.Errorf("%d tasks run on %d workers", n, workers)
			}
			runtime.Gosched()
			running.Add(-1)
			ran.Add(1)
			return nil
		}
		if err := nest(t.Context(), 4); err != nil || ran.Load() != 7*7*7*7 {
			t.Errorf("%d tasks ran: %v", ran.Load(), err)
		}
		if idle := j.idle.Load(); idle != int64(workers-1) || len(j.starved) > 0 {
			t.Errorf("%d of %d workers are idle, and %d groups wait", idle, workers, len(j.starved))
		}
	}
}

func TestAFreedWorkerJoinsAnotherGroup(t *testing.T) {
	j := NewJob(Config{Workers: 2})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	queued, met := make(chan struct{}), make(chan struct{})
	err := j.Each(ctx, 2, func(ctx context.Context, outer int) error {
		if outer == 0 {
			<-queued
			return nil
		}
		// These two end only if they run at once, and no worker is idle when they are queued.
		return j.Each(ctx, 2, func(ctx context.Context, inner int) error {
			if inner == 1 {
				close(met)
				return nil
			}
			close(queued)
			select {
			case <-met:
			case <-ctx.Done():
			}
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPausedCallLeavesItsPlaceToOthers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	paused, met := NewJob(Config{}), make(chan struct{})
	// Its two tasks end only if they run at once.
	other := func() error {
		return NewJob(Config{}).Each(ctx, 2, func(ctx context.Context, _ int) error {
			select {
			case met <- struct{}{}:
			case <-met:
			case <-ctx.Done():
			}
			return nil
		})
	}
	if err := paused.Run(ctx, func(context.Context, *Group) error { return paused.Pause(other) }); err != nil {
		t.Fatal(err)
	}
}
