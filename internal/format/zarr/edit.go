package zarr

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Edits take no lock. Each file is replaced only if it is still the one that was
// merged, so chunks that other writers put in the same shard are kept. A chunk
// that was made from its old cells is stored only if those have not changed.

// sighting is what a chunk held when an edit first read it.
type sighting struct {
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
		t.seen = map[int]sighting{}
	}
	if _, ok := t.seen[slot]; !ok {
		t.seen[slot] = sighting{chunk.Lo, in.version, sum}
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

// watchEdge notes a chunk that reaches past the last row, where another writer may append.
func (w *writer) watchEdge(ctx context.Context, chunk nd.Box) error {
	if w.fresh || len(w.old) == 0 || chunk.Hi[0] <= w.old[0] {
		return nil
	}
	w.atEdge.Store(true)
	release := func() {}
	_, err := w.locate(ctx, chunk, func(r func()) { release = r })
	release()
	return err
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
	if (atEdge || w.grown()) && !slices.Equal(now.Shape(), w.Shape()) {
		return errResized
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

// storeEdit replaces the edited files, and then records any new rows.
func (w *writer) storeEdit(ctx context.Context) error {
	var claimed node
	var err error
	if w.grown() || w.atEdge.Load() {
		if claimed, err = w.claimRows(ctx); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.targets)) {
		t := w.targets[key]
		replace := func(ctx context.Context) error { return retry(ctx, func() error { return w.replace(ctx, t) }) }
		if len(t.chunks) > 0 && w.tx.overlap.start(replace) != nil {
			break
		}
	}
	if err := w.tx.overlap.wait(ctx); err != nil {
		return err
	}
	if !w.grown() {
		return w.checkUnchanged(ctx)
	}
	claimed.Doc.Set("shape", w.meta.Info.Shape)
	err = storage.WriteFile(ctx, w.store, w.dir+"/"+w.File, claimed.Main().Text(), storage.Condition{Version: claimed.version})
	if errors.Is(err, storage.ErrChanged) {
		return conflict("another writer changed the array meanwhile, so the rows were not added; append them again")
	}
	return err
}

// claimRows gives the document a new version, so that an append that is under way
// can no longer finish over the chunks that this edit is about to write.
// The document ends in random white space, as some stores' versions are digests.
func (w *writer) claimRows(ctx context.Context) (claimed node, err error) {
	mark := strings.NewReplacer("0", " ", "1", "\t").Replace(fmt.Sprintf("%064b", rand.Uint64()))
	name := w.dir + "/" + w.File
	err = retry(ctx, func() error {
		if claimed, err = w.reread(ctx); err != nil {
			return err
		} else if !slices.Equal(claimed.Shape(), w.Shape()) {
			return errResized
		}
		text := append(claimed.Main().Text(), mark...)
		if err := storage.WriteFile(ctx, w.store, name, text, storage.Condition{Version: claimed.version}); err != nil || !w.grown() {
			return err
		}
		stored, version, err := storage.ReadVersion(ctx, w.store, name, maxDocument)
		if claimed.version = version; err == nil && !slices.Equal(stored, text) {
			return errResized
		}
		return err
	})
	return claimed, err
}

func (w *writer) replace(ctx context.Context, t *target) (err error) {
	var now base
	when := storage.Condition{Overwrite: true}
	// A file that is written whole needs nothing of the old one, which may be damaged.
	if len(t.seen) > 0 || !w.old.Box().Covers(t.box) || int64(len(t.chunks)) < w.chunksIn(t.box) {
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

func (t *tx) EditArray(ctx context.Context, at string) (format.ArrayWriter, error) {
	c, err := t.existing(ctx, clean(at))
	switch {
	case err != nil:
		return nil, err
	case c.array == nil:
		return nil, format.Unsupportedf("this is a group, not an array")
	case c.writer != nil:
		return nil, format.Unsupportedf("the array is already being written by this change")
	case len(c.array.meta.Shards) > 1:
		return nil, format.Unsupportedf("an array with shards inside shards cannot be edited; copy it first")
	}
	if err := c.array.settleKeys(ctx); err != nil {
		return nil, err
	}
	c.writer = newWriter(t, c.array, false)
	return c.writer, nil
}
