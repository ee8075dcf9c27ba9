package vfs

import "golang.org/x/sys/unix"

func renameAs(from, to string, mode RenameMode) error {
	flag := uint32(unix.RENAME_EXCL)
	if mode == Exchange {
		flag = unix.RENAME_SWAP
	}
	return unix.RenamexNp(from, to, flag)
}

func (f osFile) SyncEdit(bool) error { return f.Sync() }
func (osFile) StartSync()            {}
func (osFile) SyncEarly() error      { return nil }

func (osFile) Share() error { return nil }

func onNFS(string, Stat) bool { return false }
