package ranks

import (
	"context"
	"slices"
)

// local is one of several goroutines that act as ranks.
type local struct {
	rank  int
	boxes []chan letter // each rank's, with room for two steps
	early []letter      // from ranks that are a step ahead
	step  int
	// Cancelling one rank's wait ends the whole group, or the others would wait for it.
	group context.Context
	end   context.CancelCauseFunc
}

type letter struct {
	from, step int
	data       []byte
}

// InProcess makes the Communicators of n ranks that are goroutines.
func InProcess(n int) []Communicator {
	boxes, all := make([]chan letter, n), make([]Communicator, n)
	shared := local{boxes: boxes}
	shared.group, shared.end = context.WithCancelCause(context.Background())
	for rank := range all {
		own := shared
		own.rank, boxes[rank] = rank, make(chan letter, 2*n)
		all[rank] = &own
	}
	return all
}

func (l *local) Rank() int { return l.rank }
func (l *local) Size() int { return len(l.boxes) }

func (l *local) Exchange(ctx context.Context, send [][]byte) ([][]byte, error) {
	if err := context.Cause(l.group); err != nil {
		return nil, err
	}
	l.step++
	for to, box := range l.boxes {
		box <- letter{l.rank, l.step, send[to]}
	}
	letters := l.early
	for l.early = nil; len(letters) < l.Size(); {
		select {
		case next := <-l.boxes[l.rank]:
			if next.step == l.step {
				letters = append(letters, next)
			} else {
				l.early = append(l.early, next)
			}
		case <-ctx.Done():
			l.end(context.Cause(ctx))
			return nil, context.Cause(ctx)
		case <-l.group.Done():
			return nil, context.Cause(l.group)
		}
	}
	got := make([][]byte, l.Size())
	for _, one := range letters {
		got[one.from] = slices.Clip(one.data)
	}
	return got, nil
}
