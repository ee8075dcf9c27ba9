package exec

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/ndslab/ndslab/internal/format"
)

// Go ends a process whose heap cannot grow. So under a limit on address space, as
// `ulimit -v` sets, work makes sure of its room before it allocates.

const (
	unlimited = math.MaxInt64
	arena     = 64 << 20       // what the heap grows by
	slack     = arena + 32<<20 // for that rounding, and for what no budget counts
)

// SetAside is the address space that the C library holds back for Go's use.
// It may be replaced only while the program is initialised.
var SetAside = func() int64 { return 0 }

// firstRoom is the [room] before any work.
var firstRoom = sync.OnceValue(room)

// room is the address space that Go can still get.
func room() int64 {
	limit := addressLimit()
	if limit == unlimited {
		return unlimited
	}
	return limit - addressesInUse() + SetAside()
}

// FitThreads lowers GOMAXPROCS until threads that each take `size` bytes of addresses
// would leave three quarters of the room.
func FitThreads(size int64) {
	if most := max(room()/4/size, 2); most < int64(runtime.GOMAXPROCS(0)) {
		runtime.GOMAXPROCS(int(most))
	}
}

// lack is how much address space is missing for all that is reserved and n bytes more.
func lack(n int64) int64 {
	if firstRoom() == unlimited {
		return 0
	}
	idle := []metrics.Sample{{Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(idle)
	// The heap keeps the addresses that it once had, but some are in pieces too small to use.
	reusable := int64(idle[0].Value.Uint64()+idle[1].Value.Uint64()) / 2
	return max(shared.used.Load()+n+slack-reusable-room(), 0)
}

// CheckRoom is an [ErrMemory] if the limit on address space leaves no room to work with n more bytes.
func CheckRoom(n int64) error {
	if lack(n) == 0 {
		return nil
	}
	runtime.GC()
	return lacking(lack(n))
}

// CheckBlock is [CheckRoom] for n bytes in one piece. A large one may not fit among the heap's old addresses.
func CheckBlock(n int64) error {
	if n < large || firstRoom() == unlimited {
		return nil
	}
	if n <= arena {
		return CheckRoom(n)
	}
	return lacking(shared.used.Load() + n + slack - room())
}

func lacking(missing int64) error {
	if missing <= 0 {
		return nil
	}
	return format.Markf(ErrMemory, "the process has nearly used up its %s of address space; raise `ulimit -v` by at least %s",
		humanize.IBytes(uint64(addressLimit())), humanize.IBytes(uint64(missing)))
}
