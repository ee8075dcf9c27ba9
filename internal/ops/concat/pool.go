package concat

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/internal/vfs"
)

// pool keeps the arrays that were last read open.
type pool struct {
	mu     sync.Mutex
	arrays *simplelru.LRU[*member, *object.Array]
}

// openFiles serves all joins, since the limit on open files is the process's.
var openFiles = newPool()

func newPool() *pool {
	// Only a size below 1 fails, and the arrays were only read.
	arrays, _ := simplelru.NewLRU(math.MaxInt, func(_ *member, a *object.Array) { _ = a.Close() })
	return &pool{arrays: arrays}
}

// borrow gives a member's array as it was surveyed, or fails with storage.ErrChanged. The caller closes it.
func (p *pool) borrow(ctx context.Context, m *member) (*object.Array, error) {
	p.mu.Lock()
	if a, ok := p.arrays.Get(m); ok {
		defer p.mu.Unlock()
		return a.Select("", "")
	}
	p.mu.Unlock()
	a, err := m.open(ctx)
	if err != nil {
		return nil, err
	}
	// Each open file holds some metadata, beside its descriptor.
	const perFile, most = 1 << 20, 256
	room := max(min(vfs.OpenLimit()/8, int(m.file.options.Memory/perFile), most), 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.arrays.Contains(m) {
		return a, nil
	}
	for p.arrays.Len() >= room {
		p.arrays.RemoveOldest()
	}
	p.arrays.Add(m, a)
	return a.Select("", "")
}

// drop closes what is open of some files.
func (p *pool) drop(files []*file) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range files {
		for _, m := range f.members {
			p.arrays.Remove(m)
		}
	}
}

func (m *member) open(ctx context.Context) (*object.Array, error) {
	top, err := object.OpenTarget(ctx, m.file.target, m.file.options)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	if m.file.netcdf {
		if top, err = join.AsNetCDF(ctx, top); err != nil {
			return nil, err
		}
		defer top.Close()
	}
	a, err := object.As[*object.Array](top.Base().Container.Find(ctx, m.path))
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return a.Pin(ctx, m.state)
}
