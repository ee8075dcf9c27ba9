package zarr

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// target is a file that a writer changes: one chunk, or a shard.
type target struct {
	box       nd.Box
	draft     *output      // the new file, if its chunks go straight to it
	unwritten atomic.Int64 // chunks that the open batch has yet to write

	storing sync.WaitGroup // held while the file is stored, which sets the next three
	stored  bool
	retired bool
	failure error

	mu        sync.Mutex
	chunks    map[int]extent // put and not yet stored, by slot
	rewritten bool           // one was put twice, so the draft holds dead bytes
	dropped   bool           // one was left outside the array
	seen      map[int]readChunk
}

func (t *target) put(slot int, in extent) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.chunks == nil {
		t.chunks = map[int]extent{}
	}
	t.rewritten = t.rewritten || !t.chunks[slot].missing()
	t.chunks[slot] = in
}

// base is a target's file as it now is in the store.
type base struct {
	extent
	shard *shard // nil if the file is missing, or is one chunk
}

func (w *writer) openBase(ctx context.Context, t *target) (b base, err error) {
	if b.extent, err = w.openFile(ctx, t.box.Lo); b.missing() || len(w.meta.Shards) == 0 {
		return b, err
	}
	s, err := w.openShard(ctx, b.extent, 0)
	if err != nil {
		b.close()
	}
	return base{b.extent, &s}, err
}

func (b base) find(slot int) (extent, error) {
	if b.shard == nil {
		return b.extent, nil
	}
	return b.shard.find(slot)
}

func (w *writer) newOutput(t *target) *output {
	out := &output{store: w.store, name: w.dir + "/" + w.meta.Key(t.box.Lo)}
	if shards := w.meta.Shards; len(shards) > 0 && shards[0].AtStart {
		out.reserve(shards[0].IndexSize())
	}
	return out
}

// storeNew stores a file of a new array, with the chunks that were put.
func (w *writer) storeNew(ctx context.Context, t *target) error {
	return w.startStoring(ctx, t, func(ctx context.Context) error { return w.completeNew(ctx, t) })
}

// storeSmall stores a file of a new array that has had no other bytes.
func (w *writer) storeSmall(ctx context.Context, t *target, data []byte) error {
	name, small := w.dir+"/"+w.meta.Key(t.box.Lo), &w.tx.small
	tiny := len(data) <= tinyFile
	if tiny {
		data = slices.Clone(data)
	} else if err := small.write(ctx, name, data); err != nil {
		return err
	}
	return w.startStoring(ctx, t, func(ctx context.Context) error {
		t.stored = true
		if tiny {
			if err := small.write(ctx, name, data); err != nil {
				return err
			}
		}
		return small.syncIfDue(ctx)
	})
}

// startStoring has a disk write a file while the workers go on.
// A remote store holds it in memory until it is sent, so there the worker waits.
func (w *writer) startStoring(ctx context.Context, t *target, write func(context.Context) error) error {
	t.storing.Add(1)
	store := func(ctx context.Context) error {
		defer t.storing.Done()
		if err := write(ctx); err != nil {
			t.failure = cmp.Or(context.Cause(ctx), err) // another file's failure may be what stopped this one
		} else {
			w.retire(t)
		}
		return t.failure
	}
	if w.remote() {
		return store(ctx)
	}
	return w.tx.overlap.start(store)
}

func (w *writer) completeNew(ctx context.Context, t *target) (err error) {
	defer func() {
		if t.draft != nil {
			t.draft.discard()
			w.tx.drafts.Add(-1)
		}
		t.draft, t.chunks, t.rewritten = nil, nil, false
	}()
	var old base
	if t.stored {
		if err := w.tx.small.sync(ctx); err != nil {
			return err
		}
		if old, err = w.openBase(ctx, t); err != nil {
			return err
		}
		defer old.close()
	}
	out := t.draft
	if out == nil || t.rewritten {
		out = w.newOutput(t)
		defer out.discard()
	}
	t.stored, err = w.merge(ctx, t, old, out, storage.Condition{Overwrite: t.stored})
	return err
}

// merge commits out with the target's chunks and the rest of old's. It reports
// whether there is now a file: one with no chunks is not kept.
func (w *writer) merge(ctx context.Context, t *target, old base, out *output, when storage.Condition) (bool, error) {
	chunks := maps.Clone(t.chunks)
	for slot := 0; old.shard != nil && slot < old.shard.Slots(); slot++ {
		if _, put := chunks[slot]; put {
			continue
		}
		if in, err := old.find(slot); err != nil {
			return false, err
		} else if !in.missing() {
			chunks[slot] = in
		}
	}
	maps.DeleteFunc(chunks, func(_ int, in extent) bool { return in.missing() })
	if len(chunks) == 0 && old.missing() {
		return false, nil
	} else if len(chunks) == 0 {
		return false, w.store.Remove(ctx, out.name)
	}
	if err := gather(ctx, chunks, out); err != nil {
		return false, err
	}
	if err := w.writeIndex(ctx, chunks, out); err != nil {
		return false, err
	}
	return true, out.file.Commit(ctx, when)
}

// gather copies into out the chunks that lie elsewhere, neighbours together, and
// notes their new places.
func gather(ctx context.Context, chunks map[int]extent, out *output) error {
	slots := slices.SortedFunc(maps.Keys(chunks), func(a, b int) int {
		return cmp.Or(cmp.Compare(chunks[a].name, chunks[b].name), cmp.Compare(chunks[a].offset, chunks[b].offset))
	})
	var run extent
	for _, slot := range slots {
		in := chunks[slot]
		if in.file == format.ReaderAt(out) {
			continue
		}
		if in.file != run.file || in.offset != run.offset+run.length {
			if err := out.copyFrom(ctx, run); err != nil {
				return err
			}
			run = extent{file: in.file, offset: in.offset}
		}
		chunks[slot] = extent{file: out, offset: out.end + run.length, length: in.length}
		run.length += in.length
	}
	return out.copyFrom(ctx, run)
}

func (w *writer) writeIndex(ctx context.Context, chunks map[int]extent, out *output) error {
	if len(w.meta.Shards) == 0 {
		return nil
	}
	s, offset := &w.meta.Shards[0], out.end
	index := s.NewIndex()
	for slot, in := range chunks {
		index.Set(slot, in.offset, in.length)
	}
	if s.AtStart {
		offset = 0
	}
	return out.WriteAt(ctx, s.EncodeIndex(index), offset)
}
