package hdf5

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// externalFiles reads runs of raw files as if they lay end to end.
type externalFiles struct {
	file *file
	runs []externalRun
}

type externalRun struct {
	name         string
	offset, size int64
}

func (d *dataset) openExternal(ctx context.Context) error {
	s := d.file.source
	list, err := message.ParseExternalFiles(s.Sizes, d.header.Find(header.ExternalFiles).Data)
	if err != nil {
		return err
	}
	names, err := heap.ReadLocal(ctx, s, list.Heap)
	if err != nil {
		return err
	}
	x := &externalFiles{file: d.file}
	var allowance wire.Allowance
	for _, slot := range list.Slots {
		name, err := names.Name(ctx, slot.Name)
		if err = cmp.Or(err, allowance.Take(s, "the names of external files", len(name))); err != nil {
			return err
		}
		if slot.Size == wire.Unlimited || slot.Size > math.MaxInt64-slot.Offset {
			slot.Size = math.MaxInt64 - slot.Offset
		}
		x.runs = append(x.runs, externalRun{string(name), slot.Offset, slot.Size})
	}
	d.bytes, d.layout.Size = x, -1
	x.pin(ctx)
	return nil
}

// pin notes the versions of the raw files, if they can change beneath a reader.
func (x *externalFiles) pin(ctx context.Context) {
	if x.file.watch == nil {
		return
	}
	for _, name := range x.names() {
		_, _ = x.file.rawFile(ctx, name) // a read meets any failure again, and to list the dataset needs none of them
	}
}

func (x *externalFiles) names() []string {
	names := make([]string, len(x.runs))
	for i, run := range x.runs {
		names[i] = run.name
	}
	return slices.Compact(names)
}

// ReadAt implements format.ReaderAt.
func (x *externalFiles) ReadAt(ctx context.Context, p []byte, offset int64) error {
	for _, run := range x.runs {
		if n := min(int64(len(p)), run.size-offset); n > 0 {
			if err := x.read(ctx, run.name, p[:n], run.offset+offset); err != nil {
				return fmt.Errorf("external file %q: %w", run.name, err)
			}
			p = p[n:]
		}
		offset = max(offset-run.size, 0)
	}
	if len(p) > 0 {
		return format.Corruptf("the dataset is larger than its external storage")
	}
	return nil
}

// read gives zeros for what a file lacks, as libhdf5 does, but only on request.
func (x *externalFiles) read(ctx context.Context, name string, p []byte, offset int64) error {
	lenient := x.file.container.opts.FillMissing
	r, err := x.file.rawFile(ctx, name)
	if lenient && errors.Is(err, fs.ErrNotExist) {
		clear(p)
		return nil
	} else if err != nil {
		return err
	}
	n := min(int64(len(p)), max(r.Size()-offset, 0))
	if n < int64(len(p)) && !lenient {
		return format.Corruptf("it has %d bytes, too few for the dataset; %s", r.Size(), fillAdvice)
	}
	if clear(p[n:]); n == 0 {
		return nil
	}
	return r.ReadAt(ctx, p[:n], offset)
}

// unchanged fails if a raw file has been written to. It has no metadata to say where.
func (x *externalFiles) unchanged(ctx context.Context) error {
	c := x.file.container
	for _, name := range x.names() {
		c.mu.Lock()
		r := c.raw[x.file.rawKey(name)]
		c.mu.Unlock()
		if r == nil {
			continue
		}
		if err := r.watch.Load().Unchanged(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// rawFile is a file of external storage.
type rawFile struct {
	*storage.Lazy
	once  sync.Once
	watch atomic.Pointer[storage.Watch]
}

func (r *rawFile) open(ctx context.Context) error {
	err := r.Pin(ctx)
	if err == nil {
		r.once.Do(func() { r.watch.Store(storage.NewWatch(r.Lazy)) })
	}
	return err
}

func (f *file) rawKey(name string) string { return f.name + "\x00" + name }

// rawFile opens a file of external storage, which must lie beneath f's folder or
// one that the caller allows: its bytes could be anything, such as a private key.
func (f *file) rawFile(ctx context.Context, name string) (*rawFile, error) {
	c, key := f.container, f.rawKey(name)
	c.mu.Lock()
	r := c.raw[key]
	c.mu.Unlock()
	if r != nil {
		return r, r.open(ctx)
	}
	resolved, err := f.locateRaw(ctx, name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	if c.raw == nil {
		c.raw = map[string]*rawFile{}
	}
	if r = c.raw[key]; r == nil && !c.closed {
		r = &rawFile{Lazy: storage.NewLazy(c.store, resolved)}
		c.raw[key] = r
	}
	c.mu.Unlock()
	if r == nil {
		return nil, fs.ErrClosed
	}
	return r, r.open(ctx)
}

func (f *file) locateRaw(ctx context.Context, name string) (string, error) {
	c := f.container
	folders, err := f.folders(ctx)
	if err != nil {
		return "", err
	}
	// A symbolic link's target, not the link, was written beside its raw files.
	own := folders[len(folders)-1]
	if name = filepath.ToSlash(name); !isAbsolute(name) {
		name = own + name
	}
	resolved, err := c.resolve(ctx, name)
	if err != nil {
		return "", err
	}
	for _, folder := range append([]string{cmp.Or(own, ".")}, c.opts.ExternalDirs...) {
		if within, err := storage.Within(ctx, c.store, resolved, c.store, filepath.ToSlash(folder)); within || err != nil {
			return resolved, err
		}
	}
	return "", format.Markf(fs.ErrPermission, "it lies outside the HDF5 file's folder; if you trust the file, allow its folder as an external dir")
}
