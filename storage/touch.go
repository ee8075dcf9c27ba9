package storage

import (
	"os"
	"path"
	"strings"
	"time"
)

// Touch moves the times of change of some local folders, and of those above them
// as far as root. Tools such as xarray take a folder's time to stand for all that
// lies beneath it. It follows a change that is already made, so it cannot fail.
func Touch(s Store, root string, folders ...string) {
	if s != Store(local) {
		return
	}
	root = path.Clean(root)
	done := map[string]bool{}
	for _, dir := range folders {
		for dir = path.Clean(dir); !done[dir] && (root == "." || dir == root || strings.HasPrefix(dir, root+"/")); dir = path.Dir(dir) {
			done[dir] = true
			touch(dir)
		}
	}
}

func touch(dir string) {
	if !os.IsPermission(os.Chtimes(dir, time.Time{}, time.Now())) {
		return
	}
	// Only its owner may set a folder's time, but whoever adds to it moves that.
	if file, err := os.CreateTemp(dir, ".ndslab-touch-"); err == nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
}

// KeepTime notes a local file's time of change, and returns the function that puts it
// back. That is for a change that has been wholly undone, so that readers see none.
func KeepTime(s Store, name string) (restore func()) {
	if s == Store(local) {
		if info, err := os.Stat(name); err == nil {
			return func() { _ = os.Chtimes(name, time.Time{}, info.ModTime()) } // only its owner may
		}
	}
	return func() {}
}
