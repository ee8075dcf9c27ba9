package vfs

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// syncfsReports says whether syncfs tells of every failure: of files' bytes since Linux 5.8, and of the journal since 5.17.
var syncfsReports = sync.OnceValue(func() bool {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 17
})

// fewDirty says whether at most so many bytes of the machine's page cache wait to be written.
func fewDirty(most int64) bool {
	info, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(info), "\nDirty:")
	var kib int64
	_, err := fmt.Sscan(rest, &kib)
	return err == nil && kib<<10 <= most
}

// OpenVolume implements [FS] for ext4 and XFS. On others, such as FUSE's, syncfs may do less than fsync.
func (OS) OpenVolume(dir string, dirty int64) (Volume, bool) {
	var kind unix.Statfs_t
	if unix.Statfs(dir, &kind) != nil || kind.Type != unix.EXT4_SUPER_MAGIC && kind.Type != unix.XFS_SUPER_MAGIC {
		return nil, false
	}
	if !syncfsReports() || !fewDirty(dirty) {
		return nil, false
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, false
	}
	v := osVolume{dir: osFile{File: f}}
	stat, err := v.dir.Stat()
	if v.device = stat.Device; err != nil {
		_ = v.Close()
		return nil, false
	}
	return v, true
}

// osVolume holds a folder open, since syncfs reports the failures after that was opened.
type osVolume struct {
	dir    osFile
	device uint64
}

func (v osVolume) Include(file File, stat Stat) error {
	f, plain := file.(osFile)
	if !plain || stat.Device != v.device {
		return file.Sync()
	}
	// This starts no write, but tells of one that has failed already.
	return f.sync(func(fd int) error { return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE) })
}

func (v osVolume) Sync() error {
	// Without a journal, syncfs writes inodes after it has flushed the disk's cache. The second sync flushes that again.
	return errors.Join(v.dir.sync(yielding(unix.SYS_SYNCFS)), v.dir.Sync())
}

func (v osVolume) Close() error { return v.dir.Close() }
