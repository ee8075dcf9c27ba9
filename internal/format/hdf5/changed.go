package hdf5

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// Readers take no lock, and a writer may put other bytes where an open object's
// were. So every read is confirmed afterwards. Nearly always the file's size and
// time are as they were. If not, the file is opened anew, and must still say the
// same of what was read.

var errChanged = format.Markf(storage.ErrChanged, "the file has changed since it was opened; open it again")

// watch follows the changes to a local file.
type watch struct {
	*storage.Watch
	samples []sample
	// complete is the last generation whose changes all that was read is sure to have.
	complete int64

	mu         sync.Mutex
	seen       storage.State
	after      storage.State // once its superblock had been read, by when a writer may have finished
	atRest     bool          // no writer was at work when it was seen
	generation int64         // of its record then
	length     int64         // its size then, but for that record
	present    *file         // the file as it was then, or nil
	foreign    atomic.Bool   // another program has written to it
	rewritten  atomic.Bool   // values may have been replaced where they lay
}

// atRest reports whether the file shows no sign of a writer at work.
func (f *file) atRest(size int64) bool {
	writing := f.super.Version >= 3 && f.super.Flags != 0
	return !writing && !f.tail.Busy && size <= f.source.Base+f.super.EndAddr()+int64(len(f.tail.Raw))
}

func (f *file) length(state storage.State) int64 { return state.Size - int64(len(f.tail.Raw)) }

// outlived reports whether what an object was made of may have been freed, and then written over.
func (o object) outlived(now object) bool {
	was, is := &o.file.tail, &now.file.tail
	// A writer at work may have moved the record, or be in the midst of it.
	unknown := is.Raw == nil && (was.Found || is.Found)
	return (unknown || is.Released > o.file.watch.complete) && !o.header.Same(now.header)
}

// reopen is the file as it is in a state that differs from the one in which it was opened.
func (f *file) reopen(ctx context.Context, state storage.State) (*file, error) {
	w := f.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.present != nil && w.seen == state {
		return w.present, nil
	}
	settled := state.Settled()
	now := &file{container: f.container, name: f.name, reader: f.reader}
	if err := now.readSuperblock(ctx, f.reader, state.Size); err != nil {
		return nil, err
	}
	after, err := w.Now(ctx)
	if err != nil {
		return nil, err
	}
	// No metadata tells of cells that were overwritten where they lay. A file that
	// was written to and has not grown may have had any of them replaced.
	// ndslab itself overwrites none, and leaves a record of a later generation.
	ours := now.tail.Busy || now.tail.Generation > w.generation
	written := state != w.seen && state != w.after
	if written && !now.source.Live && !ours {
		w.foreign.Store(true)
		if w.atRest && now.length(state) <= w.length {
			w.rewritten.Store(true)
		}
	}
	w.generation, w.length = now.tail.Generation, now.length(state)
	w.seen, w.after = state, after
	w.atRest, w.present = now.atRest(state.Size), nil
	if settled {
		w.present = now
	}
	return now, nil
}

// confirm fails with storage.ErrChanged unless the file is as it was opened, or
// the object is still in its place and agrees with what it is there now.
func (o object) confirm(ctx context.Context, agrees func(now object) (bool, error)) error {
	return o.file.confirm(ctx, func(f *file) (bool, error) {
		var now object
		var err error
		if o.path == "" {
			now, err = f.object(ctx, o.header.Addr)
		} else {
			now, err = f.lookup(ctx, o.path)
		}
		if err != nil || now.file != f || now.header.Addr != o.header.Addr || now.isGroup() != o.isGroup() {
			return false, err
		}
		return agrees(now)
	})
}

// confirmValues is confirm for cells and attributes.
func (o object) confirmValues(ctx context.Context, agrees func(now object) (bool, error)) error {
	return o.confirm(ctx, func(now object) (bool, error) {
		if o.file.watch.rewritten.Load() {
			return false, errChanged
		}
		return agrees(now)
	})
}

func (f *file) confirm(ctx context.Context, agrees func(now *file) (bool, error)) error {
	if f.watch == nil {
		return nil
	}
	var tried storage.State
	for range 8 { // a writer at work can also disturb the comparison
		state, err := f.watch.Now(ctx)
		if err != nil || state == f.watch.Opened {
			return err
		} else if state == tried && state.Settled() {
			break
		}
		now, err := f.reopen(ctx, state)
		same := false
		if err == nil {
			same, err = agrees(now)
		}
		if err == nil && same || err != nil && !format.IsDamage(err) {
			return err
		}
		tried = state
	}
	return errChanged
}

// opened confirms the opening of an object, which find looks for from a group.
func (o object) opened(ctx context.Context, find func(from object) (object, error)) (format.Object, error) {
	target, err := find(o)
	if err != nil {
		return nil, cmp.Or(o.confirm(ctx, func(now object) (bool, error) {
			_, again := find(now)
			// A member that was added later is rightly missing.
			return again != nil || errors.Is(err, format.ErrNoObject), nil //nolint:nilerr // failing again is agreeing
		}), err)
	}
	found, err := target.classifyAfresh(ctx)
	changed := target.confirm(ctx, func(now object) (bool, error) {
		again, err := now.classify(ctx, nil)
		if d, ok := found.(*dataset); ok {
			other, ok := again.(*dataset)
			return ok && d.continuesAs(other) && !target.outlived(now), err
		}
		return (again == nil) == (found == nil) && sameMessages(target, now, header.Datatype), nil
	})
	if changed == nil && target.file != o.file {
		changed = o.confirm(ctx, func(now object) (bool, error) {
			again, err := find(now)
			return err == nil && again.ID() == target.ID(), err
		})
	}
	if err = cmp.Or(changed, err); err != nil {
		return nil, err
	}
	return found, nil
}

// classifyAfresh is classify for a header that may be newer than the cached heaps. What
// it keeps in one may since have taken the place of another, which no comparison would show.
func (o object) classifyAfresh(ctx context.Context) (format.Object, error) {
	found, err := o.classify(ctx, nil)
	d, ok := found.(*dataset)
	if err != nil || !ok || o.file.watch == nil {
		return found, err
	}
	if _, external := d.bytes.(*externalFiles); !external && d.virtual == nil && !d.info.Type.HasSpans() {
		return found, nil
	}
	if state, err := o.file.watch.Now(ctx); err != nil || state == o.file.watch.Opened {
		return found, err
	}
	o.file.source.Forget()
	return o.classify(ctx, nil)
}

func sameMessages(a, b object, types ...header.Type) bool {
	return !slices.ContainsFunc(types, func(t header.Type) bool {
		m, n := a.header.Find(t), b.header.Find(t)
		if m == nil || n == nil {
			return m != n
		}
		return !bytes.Equal(bytes.TrimRight(m.Data, "\x00"), bytes.TrimRight(n.Data, "\x00")) // but for padding
	})
}

// confirmMembers confirms a list of links, to which the group may have added since.
func (o object) confirmMembers(ctx context.Context, links []message.Link, outcome error) error {
	return cmp.Or(o.confirm(ctx, func(now object) (bool, error) {
		present, err := now.members(ctx)
		if outcome != nil {
			return err != nil, nil //nolint:nilerr // failing again is agreeing
		}
		byName := make(map[string]*message.Link, len(present))
		for i := range present {
			byName[present[i].Name] = &present[i]
		}
		return !slices.ContainsFunc(links, func(l message.Link) bool {
			m := byName[l.Name]
			return m == nil || m.Kind != l.Kind || m.Target != l.Target || m.File != l.File
		}), err
	}), outcome)
}

// confirmAttrs confirms attributes, to which the object may have added since.
func (o object) confirmAttrs(ctx context.Context, attrs []format.Attr, outcome error) error {
	if outcome == nil && o.holds(attrs) {
		return nil
	}
	return cmp.Or(o.confirmValues(ctx, func(now object) (bool, error) {
		present, err := now.readAttrs(ctx)
		if outcome != nil {
			return err != nil, nil //nolint:nilerr // failing again is agreeing
		}
		byName := make(map[string]*format.Attr, len(present))
		for i := range present {
			byName[present[i].Name] = &present[i]
		}
		return !slices.ContainsFunc(attrs, func(a format.Attr) bool {
			b := byName[a.Name]
			return b == nil || !sameAttr(a, *b)
		}), err
	}), outcome)
}

// holds reports whether attributes came wholly from the header, which was read when the object was opened.
func (o object) holds(attrs []format.Attr) bool {
	compact := 0
	for _, m := range o.header.Messages {
		if m.Type == header.Attribute && m.Flags&header.Shared == 0 {
			compact++
		}
	}
	return compact > 0 && compact == len(attrs) && !slices.ContainsFunc(attrs, func(a format.Attr) bool {
		stored, ok := a.Tag.(*attribute)
		return !ok || a.Err != nil || a.Value.Type.HasSpans() || stored.stored.committed != wire.Undefined
	})
}

func sameAttr(a, b format.Attr) bool {
	if a.Err != nil || b.Err != nil {
		return a.Err != nil && b.Err != nil
	}
	x, y := a.Value, b.Value
	sameHeap := x.Heap == nil || y.Heap == nil || bytes.Equal(x.Heap.Bytes, y.Heap.Bytes)
	return x.Type.Equal(y.Type) && slices.Equal(x.Shape, y.Shape) && bytes.Equal(x.Data, y.Data) && sameHeap
}
