package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// OpenLimit is how many files the process may have open.
func OpenLimit() int { return 1 << 16 }

// wide is a name as Windows takes it, in the form that may pass 260 characters.
func wide(name string) ([]uint16, error) {
	name, err := filepath.Abs(name)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(name, `\\?\`), strings.HasPrefix(name, `\\.\`):
	case strings.HasPrefix(name, `\\`):
		name = `\\?\UNC` + name[1:]
	default:
		name = `\\?\` + name
	}
	return windows.UTF16FromString(name)
}

// open differs from os.OpenFile in letting the file be renamed or replaced meanwhile.
func open(name string, access, disposition, flags uint32) (osFile, error) {
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	path, err := wide(name)
	var h windows.Handle
	if err == nil {
		h, err = windows.CreateFile(&path[0], access, share, nil, disposition, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	if err != nil {
		return osFile{}, missing(&fs.PathError{Op: "open", Path: name, Err: err})
	}
	return osFile{File: os.NewFile(uintptr(h), name)}, nil
}

// Open implements [FS].
func (OS) Open(name string, write bool) (File, error) {
	access := uint32(windows.GENERIC_READ)
	if write {
		access |= windows.GENERIC_WRITE
	}
	return open(name, access, windows.OPEN_EXISTING, 0)
}

// Create implements [FS].
func (OS) Create(name string, _ fs.FileMode) (File, error) {
	return open(name, windows.GENERIC_READ|windows.GENERIC_WRITE, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL)
}

// Stat implements [FS].
func (OS) Stat(name string) (Stat, error) { return stat(name, 0) }

// Lstat implements [FS].
func (OS) Lstat(name string) (Stat, error) { return stat(name, windows.FILE_FLAG_OPEN_REPARSE_POINT) }

func stat(name string, flags uint32) (Stat, error) {
	f, err := open(name, 0, windows.OPEN_EXISTING, flags)
	if err != nil {
		return Stat{}, err
	}
	defer f.Close()
	return f.Stat()
}

// Rename implements [FS].
func (OS) Rename(from, to string, mode RenameMode) error {
	if mode == Exchange {
		return errors.ErrUnsupported
	}
	source, err := wide(from)
	if err != nil {
		return err
	}
	target, err := wide(to)
	if err != nil {
		return err
	}
	flags := uint32(windows.MOVEFILE_WRITE_THROUGH)
	if mode == Replace {
		if replaceOpen(from, target) == nil {
			return nil
		}
		flags |= windows.MOVEFILE_REPLACE_EXISTING
	}
	return linkError("rename", from, to, windows.MoveFileEx(&source[0], &target[0], flags))
}

// replaceOpen renames over a file that may be open, as NTFS can and MoveFileEx can't.
func replaceOpen(from string, target []uint16) error {
	f, err := open(from, windows.DELETE, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return err
	}
	defer f.Close()
	info := &struct { // FILE_RENAME_INFO
		flags  uint32
		root   windows.Handle
		length uint32
		name   [windows.MAX_LONG_PATH]uint16
	}{flags: windows.FILE_RENAME_REPLACE_IF_EXISTS | windows.FILE_RENAME_POSIX_SEMANTICS}
	info.length = uint32(2 * (copy(info.name[:], target) - 1))
	return f.control(func(fd uintptr) error {
		size := uint32(unsafe.Offsetof(info.name)) + info.length + 2
		return windows.SetFileInformationByHandle(windows.Handle(fd), windows.FileRenameInfoEx, (*byte)(unsafe.Pointer(info)), size)
	})
}

// Link implements [FS].
func (OS) Link(from, to string) error { return os.Link(from, to) }

// SyncDir implements [FS].
func (OS) SyncDir(name string) error {
	dir, err := open(name, windows.FILE_APPEND_DATA, windows.OPEN_EXISTING, 0)
	if err == nil {
		defer dir.Close()
		err = dir.Sync()
	}
	// Only local volumes can flush a folder.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (f osFile) Stat() (Stat, error) {
	info, err := f.File.Stat()
	if err != nil {
		return Stat{}, err
	}
	var id windows.ByHandleFileInformation
	err = f.control(func(fd uintptr) error { return windows.GetFileInformationByHandle(windows.Handle(fd), &id) })
	return Stat{
		Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime(),
		Device: uint64(id.VolumeSerialNumber), Inode: uint64(id.FileIndexHigh)<<32 | uint64(id.FileIndexLow),
	}, err
}

func (f osFile) SyncEdit(bool) error { return f.Sync() }
func (osFile) StartSync()            {}
func (osFile) SyncEarly() error      { return nil }

func (osFile) Share() error { return nil }

func (f osFile) Stamp() {
	now := windows.NsecToFiletime(time.Now().UnixNano())
	_ = f.control(func(fd uintptr) error { return windows.SetFileTime(windows.Handle(fd), nil, nil, &now) })
}

// Adopt leaves the file with the permissions that its folder gives it.
func (osFile) Adopt(Stat) error { return nil }

// Lock takes one byte beyond any file's end. That meets libhdf5's lock on every
// byte, yet lets reads through, which a lock on Windows otherwise stops.
func (f osFile) Lock(exclusive bool) error {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := f.control(func(fd uintptr) error {
		return windows.LockFileEx(windows.Handle(fd), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
	})
	switch {
	case errors.Is(err, windows.ERROR_LOCK_VIOLATION):
		return ErrBusy
	case errors.Is(err, windows.ERROR_INVALID_FUNCTION):
		return errors.ErrUnsupported
	}
	return err
}

// missing makes a name below a file, or one that Windows can't hold, one that does not exist.
func missing(err error) error {
	if errors.Is(err, windows.ERROR_DIRECTORY) || errors.Is(err, windows.ERROR_INVALID_NAME) {
		return errors.Join(err, fs.ErrNotExist)
	}
	return err
}

func absolute(name string) (string, error) { return filepath.Abs(name) }
