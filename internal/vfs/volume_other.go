//go:build !linux

package vfs

// OpenVolume implements [FS].
func (OS) OpenVolume(string, int64) (Volume, bool) { return nil, false }
