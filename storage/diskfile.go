package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"

	"github.com/ndslab/ndslab/internal/vfs"
)

// Open implements [Store].
func (d *Disk) Open(ctx context.Context, name string) (Reader, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, stat, err := d.open(name, false)
	if err != nil {
		return nil, d.blameLink("open", name, err)
	}
	return &diskReader{file, stat}, nil
}

func (d *Disk) open(name string, write bool) (vfs.File, vfs.Stat, error) {
	file, err := d.fs.Open(name, write)
	if err != nil {
		return nil, vfs.Stat{}, err
	}
	known, ok := file.(justOpened)
	stat := known.stat
	if ok {
		file = known.File
	} else {
		stat, err = file.Stat()
	}
	if err == nil {
		err = regular(name, stat)
	}
	if err != nil {
		_ = file.Close()
		return nil, stat, err
	}
	return file, stat, nil
}

// justOpened is a file with the description that opening it took, which spares asking again.
type justOpened struct {
	vfs.File
	stat vfs.Stat
}

func regular(name string, stat vfs.Stat) error {
	switch {
	case stat.Mode.IsDir():
		return fmt.Errorf("%s is a folder, not a file", name)
	case stat.Mode&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0:
		return fmt.Errorf("%s is a pipe or a device, not a file", name)
	}
	return nil
}

// version leaves out the device, whose number differs between the hosts that share a file.
func version(stat vfs.Stat) string {
	v := strconv.AppendUint(make([]byte, 0, 64), stat.Inode, 16)
	v = strconv.AppendInt(append(v, '-'), stat.Size, 16)
	return string(strconv.AppendInt(append(v, '-'), stat.ModTime.UnixNano(), 16))
}

type diskReader struct {
	file vfs.File
	stat vfs.Stat
}

func (r *diskReader) ReadAt(_ context.Context, p []byte, offset int64) error {
	return readAt(r.file, p, offset)
}
func (r *diskReader) Size() int64     { return r.stat.Size }
func (r *diskReader) Version() string { return version(r.stat) }
func (r *diskReader) Close() error    { return r.file.Close() }

func readAt(file vfs.File, p []byte, offset int64) error {
	_, err := file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return PastEnd(len(p), offset)
	}
	return err
}
