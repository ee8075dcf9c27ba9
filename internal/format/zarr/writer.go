package zarr

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// writer writes the chunks of one array.
//
// A new array is not yet visible, so each of its files is stored as soon as it
// has all its chunks. An edit keeps its chunks in a spool, and Commit
// merges them with the files as they then are.
type writer struct {
	*array
	tx    *tx
	fresh bool
	old   nd.Shape // before any Resize
	pack  *output  // set if it writes a part, whose chunks only go there
	small int64    // the size below which a chunk goes to [smallFiles], which needs a temporary folder on a disk

	reshaped bool    // it has been resized, if only back to its old shape
	kept     *nd.Box // the cells that no resize has dropped; nil if it has only had appends

	packs   string // the folder of its guests' packs, if it has any
	adopted []*storage.Lazy
	claims  []storage.Claim

	mu      sync.Mutex
	targets map[string]*target // by key; a new array's leave once they are stored
	filed   map[uint64]uint64  // of those, a bit for each that may have a file; see fileBit
}

func newWriter(t *tx, a *array, fresh bool) *writer {
	return &writer{array: a, tx: t, fresh: fresh, old: a.meta.Info.Shape, targets: map[string]*target{}, filed: map[uint64]uint64{}}
}

func (w *writer) grid() nd.Grid { return nd.Grid(w.meta.Info.Chunks) }

func (w *writer) Layout() format.Layout {
	return format.Layout{Grid: w.grid(), Skips: w.fresh && !w.meta.NoFill, CheckText: checkText}
}

// target finds or adds the file that holds a cell, and waits if that is being stored.
func (w *writer) target(cell []int64) (*target, error) {
	for key := w.meta.Key(cell); ; {
		w.mu.Lock()
		t := w.targets[key]
		if t == nil {
			word, bit := w.fileBit(cell)
			t = &target{box: w.meta.Files.Chunk(w.meta.Files.Index(cell)), stored: w.filed[word]&bit != 0}
			w.targets[key] = t
		}
		w.mu.Unlock()
		if t.storing.Wait(); !t.retired {
			return t, t.failure
		}
	}
}

// retire forgets a file that has been stored, so that memory does not grow with their number.
func (w *writer) retire(t *target) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if word, bit := w.fileBit(t.box.Lo); t.stored {
		w.filed[word] |= bit
	}
	delete(w.targets, w.meta.Key(t.box.Lo))
	t.retired = true
}

// fileBit numbers the files in C order, which growing does not change.
func (w *writer) fileBit(cell []int64) (word, bit uint64) {
	var n uint64
	for i, side := range w.meta.Files {
		n = n*uint64(w.old[i]/side+1) + uint64(cell[i]/side)
	}
	return n / 64, 1 << (n % 64)
}

// unretired lists the targets, while some may be being stored.
func (w *writer) unretired() []*target {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.targets))
}

// slot is a chunk's place among those of its file.
func (w *writer) slot(chunk nd.Box) int {
	if len(w.meta.Shards) == 0 {
		return 0
	}
	return w.meta.Shards[0].Slot(chunk.Lo)
}

func (w *writer) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	for chunk := range w.grid().Touched(sel) {
		err := p.Later(func(ctx context.Context, p format.Planner) error {
			in, err := w.locate(ctx, chunk, p.Cleanup)
			if err != nil {
				return err
			}
			return w.planBox(ctx, in, chunk, len(w.meta.Shards), sel, p)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// locate finds the latest bytes of a chunk. They can be read until cleanup's argument is called.
func (w *writer) locate(ctx context.Context, chunk nd.Box, cleanup func(func())) (extent, error) {
	t, err := w.target(chunk.Lo)
	if err != nil {
		return extent{}, err
	}
	t.mu.Lock()
	in, put := t.chunks[w.slot(chunk)]
	t.mu.Unlock()
	if put || w.fresh && !t.stored {
		return in, nil
	}
	file, err := w.openBase(ctx, t)
	if err != nil {
		return extent{}, err
	}
	cleanup(file.close)
	if in, err = file.find(w.slot(chunk)); err == nil && !w.fresh {
		err = t.remember(ctx, chunk, w.slot(chunk), in)
	}
	return in, err
}

func (w *writer) Begin(_ context.Context, box nd.Box) (format.Batch, error) {
	return batch{w, box}, nil
}

type batch struct {
	*writer
	box nd.Box
}

// Chunks goes file by file, so that few are open at once.
func (b batch) Chunks() iter.Seq[nd.Box] {
	return func(yield func(nd.Box) bool) {
		for file := range b.meta.Files.Touched(b.box.Selection()) {
			for chunk := range b.grid().Touched(file.Intersect(b.box).Selection()) {
				if !yield(chunk) {
					return
				}
			}
		}
	}
}

func (b batch) Accepts(c *format.Chunk) bool {
	m := b.meta
	if len(c.Parts) != 1 || c.Assemble != nil && c.Tag != any(spanLayout{}) {
		return false
	}
	part := c.Parts[0]
	return c.Type.Equal(m.Info.Type) && slices.Equal(c.Order, m.Order) && (len(part.Codec) > 0 || part.Length == part.Size) &&
		slices.EqualFunc(part.Codec, m.Chain, func(a, b codec.Codec) bool { return reflect.DeepEqual(a, b) }) && !lacksChecksum(part)
}

// lacksChecksum reports whether a chunk would gain one by being encoded again. If it cannot be read, decoding it will say why.
func lacksChecksum(part format.Blob) bool {
	if !part.Codec.Checks() || part.Codec.Checked(nil) {
		return false
	}
	start := make([]byte, min(part.Length, 4<<10))
	return part.File.ReadAt(context.Background(), start, part.Offset) != nil || !part.Codec.Checked(start)
}

func (b batch) Split(_ context.Context, _ nd.Box, cells nd.Array) (_ *format.Payload, err error) {
	if b.meta.Order != nil {
		cells = cells.Transpose(b.meta.Order)
	}
	data, adjacent := cells.Bytes()
	if cells.Type.HasSpans() {
		data, err = joinSpans(cells)
	} else if !adjacent {
		cells, err = cells.Convert(cells.Type)
		data = cells.Data
	}
	return &format.Payload{Parts: []format.Part{{Data: data, Codec: b.meta.Chain}}}, err
}

func (b batch) Put(chunk nd.Box, p *format.Payload) (func(context.Context) error, error) {
	t, err := b.target(chunk.Lo)
	if err != nil {
		return nil, err
	}
	if p != nil && int64(len(p.Parts[0].Data)) < b.small && !t.stored && len(t.chunks) == 0 {
		return func(ctx context.Context) error { return b.storeSmall(ctx, t, p.Parts[0].Data) }, nil
	}
	if t.unwritten.Load() == 0 { // this is the batch's first chunk for the file
		t.unwritten.Store(b.chunksIn(t.box.Intersect(b.box)))
		b.chooseDraft(t)
	}
	var out *output
	var place extent
	if p != nil {
		if out = cmp.Or(b.pack, t.draft); out == nil {
			out = b.spool()
		}
		place = out.reserve(int64(len(p.Parts[0].Data)))
	}
	return func(ctx context.Context) error {
		if p != nil {
			if err := out.WriteAt(ctx, p.Parts[0].Data, place.offset); err != nil {
				return err
			}
		}
		t.put(b.slot(chunk), place)
		if t.unwritten.Add(-1) == 0 && b.fresh && b.pack == nil && b.complete(t) {
			return b.storeNew(ctx, t)
		}
		return nil
	}, nil
}

func (batch) Finish(context.Context) error { return nil }

// chunksIn counts the chunks of a box that starts where one does.
func (w *writer) chunksIn(box nd.Box) int64 { return w.grid().Counts(box.Shape()).Cells() }

// complete reports whether no more chunks are expected for a file.
func (w *writer) complete(t *target) bool {
	expected := w.meta.Info.Shape.Box()
	if w.resized() { // more rows may follow
		expected.Hi[0] = math.MaxInt64
	}
	return int64(len(t.chunks)) >= w.chunksIn(t.box.Intersect(expected))
}

// chooseDraft lets the chunks of a new file go straight to their places, unless
// too many files would have to stay open.
func (b batch) chooseDraft(t *target) {
	whole := b.box.Covers(t.box.Intersect(b.meta.Info.Shape.Box())) && !b.resized()
	if !b.fresh || b.pack != nil || t.draft != nil || len(t.chunks) > 0 || !whole && b.tx.drafts.Load() >= int64(folder.FileShare()) {
		return
	}
	b.tx.drafts.Add(1)
	t.draft = b.newOutput(t)
}

// storeRest starts to store the files of a new array that still wait for chunks.
func (w *writer) storeRest(ctx context.Context) error {
	if err := w.claimLoose(ctx); err != nil {
		return err
	}
	files := w.unretired()
	return w.opts.Each(ctx, len(files), func(ctx context.Context, i int) error {
		files[i].storing.Wait()
		if len(files[i].chunks) == 0 {
			return files[i].failure
		}
		return w.storeNew(ctx, files[i])
	})
}

// discard drops the files that are open.
func (w *writer) discard() {
	for _, file := range w.unretired() {
		file.storing.Wait()
		file.draft.discard()
	}
	for _, pack := range w.adopted {
		_ = pack.Close() // it was only read
	}
	w.adopted = nil
}
