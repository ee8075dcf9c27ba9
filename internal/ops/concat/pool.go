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

// pool keeps the files that were last read open.
type pool struct {
	mu    sync.Mutex
	files *simplelru.LRU[*file, *opened]
}

// opened is a file, and the arrays of it that were last read. All were only read, so closing cannot fail.
type opened struct {
	top    *object.Handle
	arrays *simplelru.LRU[*member, *object.Array]
}

// openFiles serves all joins, since the limit on open files is the process's.
var openFiles = newPool()

func newPool() *pool {
	files, _ := simplelru.NewLRU(math.MaxInt, func(_ *file, o *opened) { // only a size below 1 fails
		o.arrays.Purge()
		_ = o.top.Close()
	})
	return &pool{files: files}
}

// room is how many files may be open beside each other. Each holds some metadata, beside its descriptor.
func (f *file) room() int {
	const perFile, most = 1 << 20, 1024
	return max(min(vfs.OpenLimit()/8, int(f.options.Memory/perFile), most), 1)
}

// offer keeps a file that has just been surveyed open, if it can be told later to be unchanged, and if that closes no other.
func (p *pool) offer(f *file, top *object.Handle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.stamp != "" && p.files.Len() < f.room() {
		p.enter(f, top)
	}
}

// enter gives a file its place, if it has none.
func (p *pool) enter(f *file, top *object.Handle) *opened {
	const mostArrays = 64
	if o, ok := p.files.Get(f); ok {
		return o
	}
	for p.files.Len() >= f.room() {
		p.files.RemoveOldest()
	}
	o := &opened{top: top.Share()}
	o.arrays, _ = simplelru.NewLRU(mostArrays, func(_ *member, a *object.Array) { _ = a.Close() })
	p.files.Add(f, o)
	return o
}

// find gives a member's array if that is open, or else its file if that is. The caller closes it.
func (p *pool) find(m *member) (a *object.Array, top *object.Handle, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o, ok := p.files.Get(m.file)
	if !ok {
		return nil, nil, nil
	}
	if a, ok := o.arrays.Get(m); ok {
		a, err = a.Select("", "")
		return a, nil, err
	}
	return nil, o.top.Share(), nil
}

// borrow gives a member's array as it was surveyed, or fails with storage.ErrChanged. The caller closes it.
func (p *pool) borrow(ctx context.Context, m *member) (*object.Array, error) {
	a, top, err := p.find(m)
	if a != nil || err != nil {
		return a, err
	}
	if top != nil {
		defer top.Close()
	}
	if top == nil || m.file.stamp != m.file.stampNow(ctx) {
		if top, err = m.file.open(ctx); err != nil {
			return nil, err
		}
		defer top.Close()
	}
	if a, err = m.pin(ctx, top.Container); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	o := p.enter(m.file, top)
	if o.arrays.Contains(m) {
		return a, nil
	}
	o.arrays.Add(m, a)
	return a.Select("", "")
}

// drop closes what is open of some files.
func (p *pool) drop(files []*file) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range files {
		p.files.Remove(f)
	}
}

// stampNow names the present state of a file. It is empty for a folder, and where asking would cost a round trip.
func (f *file) stampNow(ctx context.Context) string {
	at := f.target.Place
	if at.Store.Traits().Requests > 0 {
		return ""
	}
	r, err := at.Store.Open(ctx, at.Name)
	if err != nil {
		return ""
	}
	defer r.Close()
	return r.Version()
}

func (f *file) open(ctx context.Context) (*object.Handle, error) {
	top, err := object.OpenTarget(ctx, f.target, f.options)
	if err == nil && f.netcdf {
		defer top.Close()
		top, err = join.AsNetCDF(ctx, top)
	}
	if err != nil {
		return nil, err
	}
	return top.Base(), nil
}

func (m *member) pin(ctx context.Context, c *object.Container) (*object.Array, error) {
	a, err := object.As[*object.Array](c.Find(ctx, m.path))
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return a.Pin(ctx, m.state)
}
