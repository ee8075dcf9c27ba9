//go:build !linux

package storage

// fileClock is the time that a file would get if it were written now. Here it is not known.
func fileClock() int64 { return -1 }
