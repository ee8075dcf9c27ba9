package zarr

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// An edit commits under the container's lock, and first checks that each chunk which
// it made from its old cells still holds those. Other programs take no such lock, so
// a file is also replaced only if it is still the one that was merged.

// readChunk is what a chunk held when an edit first read it.
type readChunk struct {
	corner  []int64
	version string
	digest  uint64 // 0 if it was missing
}

var digestSeed = maphash.MakeSeed()

func digest(ctx context.Context, in extent) (uint64, error) {
	const step = 1 << 20
	if in.missing() {
		return 0, nil
	}
	var sum maphash.Hash
	sum.SetSeed(digestSeed)
	buffer := make([]byte, min(in.length, step))
	for done := int64(0); done < in.length; done += step {
		part := buffer[:min(step, in.length-done)]
		if err := in.file.ReadAt(ctx, part, in.offset+done); err != nil {
			return 0, err
		}
		_, _ = sum.Write(part) // it cannot fail
	}
	return sum.Sum64() | 1, nil
}

func (t *target) remember(ctx context.Context, chunk nd.Box, slot int, in extent) error {
	sum, err := digest(ctx, in)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.seen == nil {
		t.seen = map[int]readChunk{}
	}
	if _, ok := t.seen[slot]; !ok {
		t.seen[slot] = readChunk{chunk.Lo, in.version, sum}
	}
	return err
}

// checkSeen fails if a chunk that the edit read has changed in the file.
func (t *target) checkSeen(ctx context.Context, now base) error {
	for slot, seen := range t.seen {
		in, err := now.find(slot)
		if err != nil {
			return err
		} else if in.version == seen.version {
			continue
		}
		if sum, err := digest(ctx, in); err != nil {
			return err
		} else if sum != seen.digest {
			return conflict(fmt.Sprintf("another writer changed the chunk at %v, of which this edit changes a part; "+
				"edit again, or give each writer whole chunks", nd.Shape(seen.corner)))
		}
	}
	return nil
}

const errResized = conflict("another writer has changed the array's shape; edit again")

// checkEdit finds conflicts while nothing has changed yet.
func (w *writer) checkEdit(ctx context.Context) error {
	now, err := w.reread(ctx)
	if err != nil {
		return err
	}
	targets := slices.Collect(maps.Values(w.targets))
	atEdge := slices.ContainsFunc(targets, func(t *target) bool { return !w.old.Box().Covers(t.box) })
	if (atEdge || w.reshaped) && !slices.Equal(now.Shape(), w.Shape()) {
		return errResized
	}
	if err := w.checkDropped(ctx); err != nil {
		return err
	}
	return w.opts.Each(ctx, len(targets), func(ctx context.Context, i int) error {
		if len(targets[i].seen) == 0 {
			return nil
		}
		return retry(ctx, func() error {
			now, err := w.openBase(ctx, targets[i])
			if err != nil {
				return err
			}
			defer now.close()
			return targets[i].checkSeen(ctx, now)
		})
	})
}

// storeEdit replaces the edited files and records any new shape. Cells show before
// the shape takes them in, and go only after it has left them out.
func (w *writer) storeEdit(ctx context.Context) error {
	shape := w.meta.Info.Shape
	losesCells := func(t *target) bool {
		return !shape.Box().Covers(t.box.Intersect(w.old.Box())) && t.box.Overlaps(w.old.Box())
	}
	if err := w.replaceFiles(ctx, func(t *target) bool { return !losesCells(t) }); err != nil || !w.resized() {
		return err
	}
	err := retry(ctx, func() error {
		now, err := w.readNode(ctx, w.path)
		if err != nil {
			return err
		}
		now.Doc.Set("shape", shape)
		return storage.WriteFile(ctx, w.store, w.dir+"/"+w.File, now.Main().Text(), storage.Condition{Version: now.version})
	})
	if err != nil {
		return err
	}
	return w.replaceFiles(ctx, losesCells)
}

func (w *writer) replaceFiles(ctx context.Context, chosen func(*target) bool) error {
	for _, key := range slices.Sorted(maps.Keys(w.targets)) {
		t := w.targets[key]
		replace := func(ctx context.Context) error { return retry(ctx, func() error { return w.replace(ctx, t) }) }
		if len(t.chunks) > 0 && chosen(t) && w.tx.overlap.start(replace) != nil {
			break
		}
	}
	return w.tx.overlap.wait(ctx)
}

func (w *writer) replace(ctx context.Context, t *target) (err error) {
	var now base
	when := storage.Condition{Overwrite: true}
	// A file that is written whole needs nothing of the old one, which may be damaged.
	if len(t.seen) > 0 || t.dropped || !w.old.Box().Covers(t.box) || int64(len(t.chunks)) < w.chunksIn(t.box) {
		if now, err = w.openBase(ctx, t); err != nil {
			return err
		}
		defer now.close()
		if err := t.checkSeen(ctx, now); err != nil {
			return err
		}
		when = storage.Condition{Version: now.version}
	}
	out := w.newOutput(t)
	defer out.discard()
	_, err = w.merge(ctx, t, now, out, when)
	return err
}
