package vfs

import "golang.org/x/sys/unix"

func renameAs(from, to string, mode RenameMode) error {
	flag := uint(unix.RENAME_NOREPLACE)
	if mode == Exchange {
		flag = unix.RENAME_EXCHANGE
	}
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flag)
}
