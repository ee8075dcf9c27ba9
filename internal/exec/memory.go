package exec

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/pbnjay/memory"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// processLimit is the memory that this process may use.
var processLimit = sync.OnceValue(func() int64 {
	limit := min(memory.TotalMemory()-1, dataLimit(), math.MaxInt64) // a total of 0 is unknown
	if group, err := memlimit.FromCgroup(); err == nil && group > 0 {
		limit = min(limit, group)
	}
	return int64(limit)
})

// DefaultMemory is the budget of a call that sets none.
func DefaultMemory() int64 { return min(1<<30, processLimit()/4, max(firstRoom(), slack)/8) }

// large is the size from which a result is worth asking the system about.
const large = 4 << 20

// CheckResult is an [ErrMemory] if this process cannot have an array so large.
func CheckResult(t nd.Type, shape nd.Shape) error {
	if n := shape.Bytes(t.Size); n >= large && (n > processLimit() || !canMap(int(n))) {
		return format.Markf(ErrMemory, "%v cells of %v take %s, more than this process can have; read a part at a time",
			shape, t, humanize.IBytes(uint64(n)))
	}
	return nil
}

// Alloc makes an array of zeros for a caller's result. It checks first, because
// Go ends a process whose allocation fails.
func Alloc(t nd.Type, shape nd.Shape) (nd.Array, error) {
	if err := CheckResult(t, shape); err != nil {
		return nd.Array{}, err
	}
	a := nd.New(t, shape)
	if a.Heap != nil {
		a.Heap.MayGrow = CheckBlock
	}
	if len(a.Data) >= large {
		adviseHugePages(a.Data)
	}
	return a, nil
}
