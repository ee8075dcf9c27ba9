package hdf5

import (
	"context"
	"math/bits"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// userBlockFile names the bytes before the superblock, by which MATLAB and JLD2 know their files.
const userBlockFile = "hdf5_user_block"

// Attachments implements format.Container. The user block is the only one.
func (c *container) Attachments(_ context.Context, path string) ([]format.Attachment, error) {
	if !isRoot(path) || c.main.source.Base == 0 {
		return nil, nil
	}
	open := func(context.Context) (storage.Reader, error) {
		return userBlock{c.main.reader, c.main.source.Base}, nil
	}
	return []format.Attachment{{Name: userBlockFile, Open: open}}, nil
}

// userBlock is the start of a file, which its container closes.
type userBlock struct {
	storage.Reader
	size int64
}

func (u userBlock) Size() int64 { return u.size }
func (userBlock) Close() error  { return nil }

// Attach implements format.Tx. It takes a user block, for a new file that is still empty.
func (t *tx) Attach(ctx context.Context, n format.Node, a format.Attachment) error {
	refusal := format.Unsupportedf("HDF5 has no place for the file %q", a.Name)
	if a.Name != userBlockFile || n != format.Node(t.root) || t.draft == nil || len(t.nodes) > 1 || t.sink.End() > t.sink.SuperblockSize() {
		return refusal
	}
	if t.sink.Base > 0 { // it came with the root group
		return nil
	}
	r, err := a.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.Size() < 512 || bits.OnesCount64(uint64(r.Size())) != 1 {
		return refusal
	}
	t.sink = wire.NewSink(t.draft.Writer, t.sink.Sizes, r.Size(), t.sink.SuperblockSize())
	t.heap.Sink, t.classic = t.sink, true // its program's libhdf5 may be old
	return copyBytes(ctx, t.draft.Writer, 0, r, 0, r.Size())
}
