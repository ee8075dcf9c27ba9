package hdf5

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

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
	sink  *wire.Sink
	space *message.FileSpace // nil unless the file keeps libhdf5's lists of its free space

	record wire.Record // of this change
	mark   []byte      // that record, encoded
	place  wire.Extent // where that lies while the change is under way
	size   int64       // the file's length before
	// rest puts the file's time of change back, after a change that has left no trace.
	rest func()

	begun   sync.Once
	failure error // of beginning
	open    bool  // it has begun, and must be taken back unless it is committed
	closed  bool
}

// begin marks the file as being changed, before anything else is written. Readers must
// know first that holes may be written over, and the next writer what to cut off.
func (e *edit) begin(ctx context.Context) error {
	e.begun.Do(func() {
		e.open = true
		e.failure = e.file.WriteAt(ctx, e.mark, e.old.source.Base+e.place.Addr)
	})
	return e.failure
}

// ReadAt implements wire.File.
func (e *edit) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if offset+int64(len(p)) > e.size {
		if err := e.begin(ctx); err != nil {
			return err
		}
	}
	return e.file.ReadAt(ctx, p, offset)
}

// WriteAt implements wire.File.
func (e *edit) WriteAt(ctx context.Context, p []byte, offset int64) error {
	if err := e.begin(ctx); err != nil {
		return err
	}
	return e.file.WriteAt(ctx, p, offset)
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
	e := &edit{file: f, rest: storage.KeepTime(t.at.Store, t.at.Name)}
	if err := e.start(ctx, t); err != nil {
		e.close()
		return err
	}
	t.edit, t.heap.Sink = e, t.sink
	if t.root, err = t.nodeAt(ctx, e.old.super.Root); err != nil {
		return err
	}
	return t.root.damage
}

// start checks that the file can be changed, clears up after any unfinished change, and gives t its sink.
func (e *edit) start(ctx context.Context, t *tx) error {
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
	e.size, e.record = e.file.Size(), e.old.tail.Next()
	e.mark = e.record.Encode()
	e.place = wire.Extent{Addr: e.size - s.Base, Size: int64(len(e.mark))}
	if e.old.tail.Found {
		e.place.Addr = super.EndAddr()
	}
	e.sink = wire.NewSink(e, s.Sizes, s.Base, e.place.Addr+e.place.Size)
	e.sink.Page = page
	if page == 0 { // libhdf5 keeps pages of metadata apart from those of cells
		e.sink.Reuse(e.record)
	}
	t.sink = e.sink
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
	tail := &e.old.tail
	if !tail.Found || !tail.Busy {
		return nil
	}
	if err := e.write(ctx, tail.Torn, func(p wire.Patch) []byte { return p.Old }); err != nil {
		return err
	}
	tail.Record = wire.Record{Generation: tail.Generation, Released: tail.Released, Holes: tail.Holes}
	tail.Raw, e.rest = nil, func() {}
	if tail.Generation > 0 {
		tail.Raw = tail.Encode()
	}
	return e.endWith(ctx, e.old.super.EndAddr(), tail.Raw)
}

// endWith makes a record, which may be nil, the last thing in the file.
func (e *edit) endWith(ctx context.Context, addr int64, record []byte) error {
	offset := e.old.source.Base + addr
	if record != nil {
		if err := e.file.WriteAt(ctx, record, offset); err != nil {
			return err
		}
	}
	// To cut off nothing would still move the file's time, which a reader might take for another program's write.
	if size := offset + int64(len(record)); size != e.file.Size() {
		return e.file.Truncate(ctx, size)
	}
	return nil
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
	steps := [][]wire.Patch{changes.early, changes.switches, changes.givers, changes.late}
	if len(slices.Concat(steps...)) == 0 {
		return nil
	}
	record := e.record
	record.Holes = sink.Unused(e.record)
	if e.space != nil {
		patch, err := e.forgetFreeSpace(ctx, sink)
		if err != nil {
			return err
		}
		steps[0] = append(steps[0], patch)
	}
	// The record stays where it is if all that is new has found a hole.
	end := e.place.Addr
	if sink.End() > e.place.Addr+e.place.Size || sink.Page > 0 {
		sink.FillPage(ctx)
		sink.Free(e.place)
		end = sink.End()
	}
	var raise []wire.Patch
	if superblock := e.old.super.Extended(end, rootChanged); !bytes.HasPrefix(e.old.super.Raw, superblock) {
		raise = []wire.Patch{{New: superblock}}
	}
	steps = slices.Insert(steps, 0, raise)
	if err := e.complete(ctx, steps); err != nil {
		return err
	}
	record.Atomic = changes.tangled
	record.Patches = slices.DeleteFunc(slices.Concat(steps...), func(p wire.Patch) bool { return !p.CanTear() && !record.Atomic })
	sink.Write(ctx, end, record.Encode())
	if err := sink.Flush(ctx); err != nil {
		return err
	}
	if err := cmp.Or(e.file.Sync(ctx), context.Cause(ctx)); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := e.apply(ctx, steps); err != nil {
		return err
	}
	// Only now is the old space free. If this record is lost, so is no more than that space.
	done := wire.Record{Generation: record.Generation, Released: record.Released, Holes: sink.WithFreed(record.Holes, record.Generation, end)}
	_ = e.endWith(ctx, end, done.Encode())
	return nil
}

// forgetFreeSpace empties the lists of free space that a file keeps. libhdf5 takes
// them to be the last thing in the file, and some versions write over what follows.
func (e *edit) forgetFreeSpace(ctx context.Context, sink *wire.Sink) (wire.Patch, error) {
	h := e.old.extension
	messages := h.Contents(sink.Sizes)
	i := slices.IndexFunc(messages, func(m header.Message) bool { return m.Type == header.FileSpaceInfo })
	size := h.SwitchSize(sink.Sizes, messages)
	messages[i].Data = e.space.Emptied(sink.Sizes, sink.EndAfter(size))
	patch, _, err := h.Switch(ctx, sink, h.Flags&header.OrderFlags, messages)
	sink.Free(h.Continuations()...)
	return patch, err
}

// complete gives each patch its old bytes.
func (e *edit) complete(ctx context.Context, steps [][]wire.Patch) error {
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
					return err
				}
			}
			p.New = append(p.New, p.Old[len(p.New):]...)
			state[p.Addr] = p.New
		}
	}
	return nil
}

// apply writes the steps in turn. If one fails it takes them back, as far as the disk allows.
func (e *edit) apply(ctx context.Context, steps [][]wire.Patch) error {
	e.open = false // the record stays while it may be needed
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
		e.open = first == 0
		return err
	}
	return nil
}

// takeBack ends a change that was not committed. What a failure leaves past the end
// address is harmless, and the next change drops it.
func (e *edit) takeBack(ctx context.Context) {
	if e.sink.Reused() { // readers of earlier versions must still learn of that
		e.record.Busy = false
		_ = e.endWith(ctx, e.place.Addr, e.record.Encode())
	} else if e.endWith(ctx, e.place.Addr, e.old.tail.Raw) == nil {
		e.rest()
	}
}

// close ends the change, and releases the lock.
func (e *edit) close() {
	if e.closed {
		return
	}
	e.closed = true
	if e.open {
		e.takeBack(context.Background())
	}
	if e.old != nil {
		_ = e.old.container.Close()
	} else {
		_ = e.file.Close()
	}
}

// had reports whether an address was in use before the change.
func (e *edit) had(addr int64) bool {
	return addr < e.place.Addr && !slices.ContainsFunc(e.record.Holes, func(h wire.Hole) bool { return h.Addr <= addr && addr < h.Addr+h.Size })
}
