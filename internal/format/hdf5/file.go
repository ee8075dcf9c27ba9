package hdf5

import (
	"cmp"
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/filter"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// file is one HDF5 file of a container.
type file struct {
	container *container
	name      string // in the store
	reader    storage.Reader
	source    *wire.Source
	super     *wire.Superblock
	extension *header.Header // the superblock's, or nil
	tail      wire.Tail
	paths     pathIndex
	watch     *watch // nil if the file cannot change beneath a read
}

// open reads the superblock. Metadata is read through the given reader, and cells through f's own.
func (f *file) open(ctx context.Context, metadata format.ReaderAt) error {
	changes := storage.NewWatch(f.reader)
	if err := f.readSuperblock(ctx, metadata, f.reader.Size()); err != nil || changes == nil {
		return err
	}
	samples, err := f.takeSamples(ctx)
	f.watch = &watch{Watch: changes, samples: samples, seen: changes.Opened, atRest: f.atRest(changes.Opened.Size)}
	f.watch.generation, f.watch.length = f.tail.Generation, f.length(changes.Opened)
	// After a change meanwhile, the record may be newer than the pages that were read before it.
	now, failure := changes.Now(ctx)
	f.watch.after = now
	if now == changes.Opened {
		f.watch.complete = max(f.tail.Generation-int64(wire.Flag(f.tail.Busy, 1)), 0)
	}
	return cmp.Or(err, failure)
}

func (f *file) readSuperblock(ctx context.Context, metadata format.ReaderAt, size int64) (err error) {
	c := f.container
	f.source = wire.NewSource(metadata, size, c.cache)
	if !c.remote() {
		f.source.Restat = func(ctx context.Context) int64 {
			info, _ := c.store.Stat(ctx, f.name) // on failure the known size stands
			return info.Size
		}
	}
	if f.super, err = wire.ReadSuperblock(ctx, f.source); err != nil {
		return err
	}
	if f.tail, err = f.source.Recover(ctx, f.super.EndAddr()); err != nil {
		return err
	}
	if f.super.Version < 2 || f.super.Extension == wire.Undefined {
		return nil
	}
	if f.extension, err = f.header(ctx, f.super.Extension); err != nil {
		return err
	}
	if f.extension.Find(header.CacheImage) != nil {
		return format.Unsupportedf("the file's metadata is in a cache image; write it back with: h5clear --image FILE")
	}
	return nil
}

func (f *file) header(ctx context.Context, addr int64) (*header.Header, error) {
	return wire.Cached(f.source, addr, func() (*header.Header, int, error) {
		h, err := header.Read(ctx, f.source, addr)
		if err != nil {
			return nil, 0, err
		}
		// A walk meets most headers once, and keeping them would push out the pages that hold the next.
		if h.Size() < 4<<10 && h.Find(header.Layout) != nil {
			return h, wire.Fleeting, nil
		}
		return h, h.Size(), nil
	})
}

func (f *file) fractal(ctx context.Context, addr int64) (*heap.Fractal, error) {
	return heap.ReadFractal(ctx, f.source, addr, filter.DecodeBlock)
}

// maxShared bounds a chain of shared messages. libhdf5 writes chains of one or two.
const maxShared = 8

// unshare is the message of a type that data stands for, which is data itself
// unless it is shared. owner is the object header that holds it, if another does.
func (f *file) unshare(ctx context.Context, t header.Type, data []byte, shared bool) (_ []byte, owner int64, err error) {
	owner = wire.Undefined
	for hops := 0; shared; hops++ {
		at, err := message.ParseShared(f.source.Sizes, data)
		if err != nil {
			return nil, 0, err
		}
		if at.HeapID != nil {
			data, err = f.sharedMessage(ctx, t, at.HeapID)
			return data, owner, err
		}
		h, err := f.header(ctx, at.Addr)
		if err != nil {
			return nil, 0, err
		}
		m := h.Find(t)
		if m == nil || hops == maxShared {
			return nil, 0, wire.At(at.Addr, format.Corruptf("a shared message is not where it is said to be"))
		}
		data, shared, owner = m.Data, m.Flags&header.Shared != 0, at.Addr
	}
	return data, owner, nil
}

// sharedMessage reads from the heap that the file's table gives for a type of message.
//
//	SMTB, entries, checksum
//	each: 2 bytes, a bit for each type that it holds (2), 10 bytes of settings, index address, heap address
func (f *file) sharedMessage(ctx context.Context, t header.Type, id []byte) ([]byte, error) {
	if f.extension == nil || f.extension.Find(header.SharedTable) == nil {
		return nil, format.Corruptf("a message is shared, but the file has no table of shared messages")
	}
	s := f.source
	table, err := message.ParseSharedTable(s.Sizes, f.extension.Find(header.SharedTable).Data)
	if err != nil {
		return nil, err
	}
	if t == header.OldFill {
		t = header.Fill
	}
	c := s.OpenSealed(ctx, "the shared message table", "SMTB", table.Addr, int64(4+table.Count*(14+2*s.Offset)))
	for c.Err() == nil {
		c.Skip(2)
		types := c.U16()
		c.Skip(10 + s.Offset)
		if addr := c.Addr(); types>>t&1 != 0 && c.Err() == nil {
			h, err := f.fractal(ctx, addr)
			if err != nil {
				return nil, err
			}
			return h.Get(ctx, id)
		}
	}
	return nil, c.Err()
}
