package exec

import (
	"runtime"
	"runtime/debug"
)

// These are for a program that owns its runtime.

var ballast []byte //nolint:unused // it need only be there

// AddBallast spares a small heap from being collected every few milliseconds.
// The ballast is never touched, so it takes no memory, but as much more garbage can gather.
func AddBallast(size int64) {
	onceUnderWay(func() { ballast = make([]byte, size) })
}

// DelayCollector puts the first collection off until the heap has about 8 MiB, not 4.
// Starting takes most of the 4, and a collection would add a tenth to the shortest runs.
func DelayCollector() {
	usual := debug.SetGCPercent(200)
	onceUnderWay(func() { debug.SetGCPercent(usual) })
}

// ShedIdleCode takes code that ran only at the start out of resident memory. Starting touches
// a little of every package, and Linux maps up to 2 MiB around each touch: some 18 MiB in all.
func ShedIdleCode() { onceUnderWay(unmapCode) }

// onceUnderWay calls f after the first collection, which the shortest runs never reach.
func onceUnderWay(f func()) {
	runtime.AddCleanup(new([32]byte), func(f func()) { f() }, f)
}
