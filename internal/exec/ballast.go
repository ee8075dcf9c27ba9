package exec

import "runtime"

var ballast []byte //nolint:unused // it need only be there

// AddBallast spares a small heap from being collected every few milliseconds. It is for a program
// that owns its runtime. The ballast is never touched, so it takes no memory, but as much more
// garbage can gather. It comes after the first collection, which the shortest runs never reach.
func AddBallast(size int64) {
	runtime.AddCleanup(new([32]byte), func(size int64) { ballast = make([]byte, size) }, size)
}
