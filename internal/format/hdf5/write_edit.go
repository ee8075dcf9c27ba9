package hdf5

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// edit is an existing file, locked for a change.
type edit struct {
	file  storage.File
	old   *file
	space *message.FileSpace // nil unless the file keeps track of its free space
	// keep is the length that the file is cut to when the change ends, or -1 to leave it.
	keep   int64
	closed bool
}

func (t *tx) startEdit(ctx context.Context) (err error) {
	editor, ok := t.at.Store.(storage.Editor)
	if !ok {
		return format.Unsupportedf("an HDF5 file in this store cannot be changed, only replaced whole; change a local copy, and copy that here with overwrite")
	}
	f, err := editor.Edit(ctx, t.at.Name)
	if err != nil {
		return err
	}
	e := &edit{file: f, keep: -1}
	if err := e.open(ctx, t); err != nil {
		e.close()
		return err
	}
	t.edit, t.heap.Sink = e, t.sink
	t.root, err = t.nodeAt(ctx, e.old.super.Root)
	return err
}

// open checks that the file can be changed, clears up after any unfinished change, and gives t its sink.
func (e *edit) open(ctx context.Context, t *tx) error {
	c, err := newContainer(ctx, t.at, e.file, t.opts)
	if err != nil {
		return err
	}
	e.old = c.main
	super, s := e.old.super, e.old.source
	if err := e.check(); err != nil {
		return err
	}
	// libhdf5 misreads an unlimited length of fewer than 8 bytes, which only the newer indexes mind.
	t.chunkK, t.classic = super.ChunkK, super.Version < 3 || s.Length < 8
	var page int64
	if err := e.readSettings(&t.chunkK, &page); err != nil {
		return err
	}
	if err := e.recover(ctx); err != nil {
		return err
	}
	// Bytes past the end address that are not ours stay: a program that crashed may have needed them.
	e.keep = e.file.Size()
	t.sink = wire.NewSink(e.file, s.Sizes, s.Base, e.keep-s.Base)
	t.sink.Page = page
	t.sink.Append(ctx, wire.EncodeUndo(nil))
	return nil
}

func (e *edit) check() error {
	const writing = 1<<0 | 1<<2 // alone, or beside readers, which takes no lock
	super, s := e.old.super, e.old.source
	switch {
	case super.Version >= 3 && super.Flags&writing != 0:
		return format.Markf(storage.ErrLocked, "another program has the file open for writing, or crashed while it had; close it there, or else run: h5clear -s FILE")
	case super.Driver != wire.Undefined || e.old.extension != nil && e.old.extension.Find(header.DriverInfo) != nil:
		return format.Unsupportedf("the file is one of several that libhdf5 treats as one, and cannot be changed")
	case super.EndAddr() <= 0 || super.EndAddr() > s.Size()-s.Base:
		return format.Corruptf("the file has %d bytes where it should have %d, and may be truncated", s.Size(), s.Base+super.EndAddr())
	}
	return nil
}

// readSettings reads those of the superblock's extension that a writer must keep to.
func (e *edit) readSettings(chunkK *int, page *int64) (err error) {
	sizes := e.old.source.Sizes
	if h := e.old.extension; h != nil {
		if m := h.Find(header.BTreeK); m != nil {
			*chunkK, err = message.ParseChunkK(m.Data)
		}
		if m := h.Find(header.FileSpaceInfo); m != nil && err == nil {
			var space message.FileSpace
			if space, err = message.ParseFileSpace(sizes, m.Data); space.Persists {
				e.space = &space
			}
			*page = space.Page
		}
	}
	if *chunkK < 1 && err == nil {
		return format.Corruptf("the file's B-tree nodes have no room")
	}
	return err
}

// recover undoes torn switches, and drops what an unfinished change added.
func (e *edit) recover(ctx context.Context) error {
	undo, s := e.old.undo, e.old.source
	if !undo.Found {
		return nil
	}
	if err := e.write(ctx, undo.Torn, func(p wire.Patch) []byte { return p.Old }); err != nil {
		return err
	}
	return e.file.Truncate(ctx, s.Base+e.old.super.EndAddr())
}

// write puts one side of each patch on disk.
func (e *edit) write(ctx context.Context, patches []wire.Patch, side func(wire.Patch) []byte) error {
	if len(patches) == 0 {
		return nil
	}
	for _, p := range patches {
		if err := e.file.WriteAt(ctx, side(p), e.old.source.Base+p.Addr); err != nil {
			return err
		}
	}
	return e.file.Sync(ctx)
}

// commit makes what the sink holds durable, then raises the superblock's end
// address, and only then changes objects in place.
func (e *edit) commit(ctx context.Context, sink *wire.Sink, changes *phases, rootChanged bool) error {
	if len(changes.early)+len(changes.switches)+len(changes.late) == 0 {
		return nil
	}
	steps := [][]wire.Patch{changes.early, changes.switches, changes.late}
	if e.space != nil {
		patch, err := e.forgetFreeSpace(ctx, sink)
		if err != nil {
			return err
		}
		steps[0] = append(steps[0], patch)
	}
	sink.FillPage(ctx)
	end := sink.End()
	steps = slices.Insert(steps, 0, []wire.Patch{{New: e.old.super.Extended(end, rootChanged)}})
	fragile, err := e.complete(ctx, steps)
	if err != nil {
		return err
	}
	if len(fragile) > 0 {
		sink.Write(ctx, end, wire.EncodeUndo(fragile))
	}
	if err := sink.Flush(ctx); err != nil {
		return err
	}
	if err := cmp.Or(e.file.Sync(ctx), context.Cause(ctx)); err != nil {
		return err
	}
	return e.apply(context.WithoutCancel(ctx), steps, sink.Base+end)
}

// forgetFreeSpace empties the lists of free space that a file keeps. libhdf5 takes
// them to be the last thing in the file, and some versions write over what follows.
func (e *edit) forgetFreeSpace(ctx context.Context, sink *wire.Sink) (wire.Patch, error) {
	h := e.old.extension
	messages := h.Contents(sink.Sizes)
	i := slices.IndexFunc(messages, func(m header.Message) bool { return m.Type == header.FileSpaceInfo })
	size := h.SwitchSize(sink.Sizes, messages)
	messages[i].Data = e.space.Emptied(sink.Sizes, sink.EndAfter(size))
	return h.Switch(ctx, sink, h.Flags&header.OrderFlags, messages)
}

// complete gives each patch its old bytes, and lists those that a power cut could tear.
func (e *edit) complete(ctx context.Context, steps [][]wire.Patch) (fragile []wire.Patch, err error) {
	longest, state := map[int64]int{}, map[int64][]byte{}
	for _, p := range slices.Concat(steps...) {
		longest[p.Addr] = max(longest[p.Addr], len(p.New))
	}
	for _, step := range steps {
		for i := range step {
			p := &step[i]
			if p.Old = state[p.Addr]; p.Old == nil {
				p.Old = make([]byte, longest[p.Addr])
				if err := e.file.ReadAt(ctx, p.Old, e.old.source.Base+p.Addr); err != nil {
					return nil, err
				}
			}
			p.New = append(p.New, p.Old[len(p.New):]...)
			if state[p.Addr] = p.New; p.CanTear() {
				fragile = append(fragile, *p)
			}
		}
	}
	return fragile, nil
}

// apply writes the steps in turn. If one fails it takes them back, as far as the disk allows.
func (e *edit) apply(ctx context.Context, steps [][]wire.Patch, size int64) error {
	before := e.keep
	e.keep = -1 // the undo record stays while it may be needed
	for i, step := range steps {
		err := e.write(ctx, step, func(p wire.Patch) []byte { return p.New })
		if err == nil {
			continue
		}
		// Once an object has been switched, a reader may be using what was added, so the end stays raised.
		first := min(i, 1)
		for _, step := range slices.Backward(steps[first : i+1]) {
			if e.write(ctx, step, func(p wire.Patch) []byte { return p.Old }) != nil {
				return fmt.Errorf("%w; each object is either as it was or as it was to be", err)
			}
		}
		if e.keep = size; first == 0 {
			e.keep = before
		}
		return err
	}
	e.keep = size
	return nil
}

// close ends the change, and releases the lock. What a failure leaves past the end
// address is harmless, and the next change drops it.
func (e *edit) close() {
	if e.closed {
		return
	}
	if e.closed = true; e.keep >= 0 && e.file.Size() != e.keep {
		_ = e.file.Truncate(context.Background(), e.keep)
	}
	if e.old != nil {
		_ = e.old.container.Close()
	} else {
		_ = e.file.Close()
	}
}
