package dense

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// ErrUnchecked marks cells that decode, but in which damage could not show.
var ErrUnchecked = errors.New("they have no checksum")

// Watch returns parts that decode as these do. It calls unchecked, at once or while
// they are decoded, if any of them has no checksum; and at most once.
func Watch(parts []format.Blob, unchecked func()) []format.Blob {
	parts, unchecked = slices.Clone(parts), sync.OnceFunc(unchecked)
	for i, part := range parts {
		switch {
		case part.Size == 0 || part.Codec.Checked(nil):
		case len(part.Codec) == 0:
			unchecked()
		default:
			parts[i].Codec = append(slices.Clip(part.Codec), &witness{part.Codec, unchecked})
		}
	}
	return parts
}

// witness is a last step that changes nothing, and so sees the stored bytes.
type witness struct {
	chain     codec.Chain
	unchecked func()
}

func (*witness) Bound(n int) int                     { return n }
func (*witness) Encode(dst, src []byte) (int, error) { return copy(dst, src), nil }

func (w *witness) Decode(dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, codec.ErrTooLarge
	}
	data, err := w.Unwrap(src)
	return copy(dst, data), err
}

func (w *witness) Unwrap(src []byte) ([]byte, error) {
	if !w.chain.Checked(src) {
		w.unchecked()
	}
	return src, nil
}

// Tally counts the chunks of one array that have no checksum.
type Tally struct {
	whole int64
	cut   map[chunkPlace]bool
}

// Unchecked is the count so far.
func (t *Tally) Unchecked() int64 { return t.whole + int64(len(t.cut)) }

func (t *Tally) add(c *census) {
	if t.whole += c.whole.Load(); t.cut == nil {
		t.cut = map[chunkPlace]bool{}
	}
	for _, place := range c.cut {
		t.cut[place] = true
	}
}

// chunkPlace is where a chunk is stored.
type chunkPlace struct {
	file   any
	offset int64
}

// census is the unchecked chunks of one read.
type census struct {
	whole atomic.Int64
	mu    sync.Mutex
	cut   []chunkPlace // those that are read in part, and so may come again
}

func (s *census) note(c *format.Chunk, whole bool) {
	if whole {
		s.whole.Add(1)
		return
	}
	place := chunkPlace{c.Key, c.Parts[0].Offset}
	if c.Key == nil {
		place.file = c.Parts[0].File
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut = append(s.cut, place)
}

// watched is a dataset whose chunks are counted as they are read.
type watched struct {
	format.Dataset
	census *census
}

func (w watched) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	return w.Dataset.Plan(ctx, sel, watcher{p, w.census})
}

type watcher struct {
	format.Planner
	census *census
}

func (w watcher) Chunk(at, from nd.Selection, c *format.Chunk) error {
	unchecked := func() { w.census.note(c, slices.Equal(from.Shape(), c.Shape)) }
	if c.Weigh != nil { // its values lie outside its parts, where no checksum reaches
		unchecked()
		return w.Planner.Chunk(at, from, c)
	}
	seen := *c
	seen.Parts = Watch(c.Parts, unchecked)
	return w.Planner.Chunk(at, from, &seen)
}

func (w watcher) Include(at, from nd.Selection, d format.Dataset, member string) error {
	return w.Planner.Include(at, from, watched{d, w.census}, member)
}

func (w watcher) Later(plan func(context.Context, format.Planner) error) error {
	return w.Planner.Later(func(ctx context.Context, p format.Planner) error { return plan(ctx, watcher{p, w.census}) })
}
