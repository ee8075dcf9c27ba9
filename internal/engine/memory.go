package engine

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
func DefaultMemory() int64 { return min(1<<30, processLimit()/4) }

// Alloc makes an array of zeros for a caller's result. One that the machine
// cannot hold is an [ErrMemory], where Go would end the process.
func Alloc(t nd.Type, shape nd.Shape) (nd.Array, error) {
	const large = 4 << 20
	n := shape.Bytes(t.Size)
	if n >= large && (n > processLimit() || !canMap(int(n))) {
		return nd.Array{}, format.Markf(ErrMemory, "%v cells of %v take %s, more than this process can have; read a part at a time",
			shape, t, humanize.IBytes(uint64(n)))
	}
	a := nd.New(t, shape)
	if n >= large {
		adviseHugePages(a.Data)
	}
	return a, nil
}
