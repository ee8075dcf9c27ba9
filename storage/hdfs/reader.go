package hdfs

import (
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/colinmarc/hdfs/v2"

	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

// reader gives each concurrent read a stream of its own, since the client's have a position.
type reader struct {
	file
	stat vfs.Stat
	idle sync.Pool // of *hdfs.FileReader, which hold no connection between reads
}

func (f *files) Open(name string, _ bool) (vfs.File, error) {
	stat, err := f.plain("open", name)
	if err != nil {
		return nil, err
	}
	return &reader{file: file{f, name}, stat: stat}, nil
}

func (r *reader) Stat() (vfs.Stat, error)          { return r.stat, nil }
func (*reader) WriteAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }
func (*reader) SyncEdit(bool) error                { return nil }
func (*reader) Sync() error                        { return nil }
func (*reader) Close() error                       { return nil }

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case len(p) == 0:
		return 0, nil
	case offset < 0 || offset > r.stat.Size-int64(len(p)):
		return 0, io.EOF
	}
	stream, err := r.stream()
	if err != nil {
		return 0, err
	}
	_, err = stream.ReadAt(p, offset)
	if err == nil {
		// Going back to 0 drops the connection. The client would keep it for the
		// next read, even if that is at a like offset of another block.
		_, err = stream.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = stream.Close()
		return 0, r.explain(err)
	}
	r.idle.Put(stream)
	return len(p), nil
}

// stream gives a stream that knows the blocks of the version that was opened.
func (r *reader) stream() (*hdfs.FileReader, error) {
	if stream, ok := r.idle.Get().(*hdfs.FileReader); ok {
		return stream, nil
	}
	stream, err := r.fs.client.Open(r.name)
	if err == nil {
		_, err = stream.Read(nil) // looks the blocks up, by name
	}
	if err := r.explain(err); err != nil {
		return nil, err
	}
	return stream, nil
}

// explain is ErrChanged if the name no longer leads to the file, and otherwise the failure, if any.
func (r *reader) explain(failure error) error {
	now, err := r.fs.Stat(r.name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (now.Inode != r.stat.Inode || now.Size != r.stat.Size) {
		return remote.At("read", r.fs.url+r.name, storage.ErrChanged)
	}
	if failure != nil {
		return r.fs.failed("read", r.name, failure)
	}
	return err
}
