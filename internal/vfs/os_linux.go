package vfs

import "golang.org/x/sys/unix"

func renameAs(from, to string, mode RenameMode) error {
	flag := uint(unix.RENAME_NOREPLACE)
	if mode == Exchange {
		flag = unix.RENAME_EXCHANGE
	}
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flag)
}

func (f osFile) StartSync() {
	// This waits for nothing, so a write that fails is still reported by Sync.
	_ = f.control(func(fd uintptr) error {
		return unix.SyncFileRange(int(fd), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	})
}

func (f osFile) SyncEarly() error {
	return f.control(func(fd uintptr) error { return unix.Fdatasync(int(fd)) })
}
