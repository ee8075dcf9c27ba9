package hdfs

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/ndslab/ndslab/internal/spool"
	"github.com/ndslab/ndslab/internal/vfs"
)

// draft is a new file. HDFS can only append, so its bytes wait in a spool for the one Sync.
type draft struct {
	file
	spool spool.Spool
	out   *hdfs.FileWriter
}

func (f *files) Create(name string, perm fs.FileMode) (vfs.File, error) {
	out, err := f.client.CreateFile(name, f.replicas, f.blockSize, perm&^f.umask)
	if err != nil {
		return nil, f.failed("create", name, err)
	}
	if _, err := f.plain("create", name); err != nil {
		_ = out.Close()
		_ = f.Remove(name)
		return nil, err
	}
	return &draft{file: file{f, name}, out: out}, nil
}

func (d *draft) ReadAt(p []byte, offset int64) (int, error)  { return d.spool.ReadAt(p, offset) }
func (d *draft) WriteAt(p []byte, offset int64) (int, error) { return d.spool.WriteAt(p, offset) }
func (d *draft) Stat() (vfs.Stat, error)                     { return d.fs.Stat(d.name) }

func (d *draft) Interrupt() { d.spool.Close() }

// Sync uploads the file. A datanode syncs only the block that is being written, so each gets its own.
func (d *draft) Sync() error {
	for at, size := int64(0), d.spool.Size(); at < size; at += d.fs.blockSize {
		_, err := io.Copy(d.out, io.NewSectionReader(&d.spool, at, d.fs.blockSize))
		if err == nil {
			err = d.out.Sync()
		}
		if err != nil {
			_ = d.out.Abandon()
			return d.fs.failed("write", d.name, err)
		}
	}
	return nil
}

// Close waits until the namenode has heard of the last block, so that readers see the whole length.
func (d *draft) Close() error {
	d.spool.Close()
	err := d.out.Close()
	for pause := time.Millisecond; errors.Is(err, hdfs.ErrReplicating) && pause < time.Minute; pause *= 2 {
		time.Sleep(pause)
		err = d.out.Close()
	}
	return d.fs.failed("write", d.name, err)
}

func (d *draft) SyncEdit(bool) error { return d.Sync() }
