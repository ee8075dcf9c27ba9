package storage

import "golang.org/x/sys/unix"

// fileClock is the time that a file would get if it were written now.
func fileClock() int64 {
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil {
		return -1
	}
	return now.Nano()
}
