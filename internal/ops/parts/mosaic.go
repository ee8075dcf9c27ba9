package parts

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// mosaic is a splicer's parts as one format.Dataset. It opens them as they are
// needed, and keeps a few open. Around their region lie the cells that the array had.
type mosaic struct {
	format.Bare
	tiling
	format format.Format
	store  storage.Store
	opts   format.Options
	ticket spliceTicket
	tiles  []spliceReceipt
	region nd.Box
	old    format.Dataset

	mu   sync.Mutex
	open *simplelru.LRU[int, *openTile]
}

// openTile is closed by the last of its users, of which the list of open ones is one.
type openTile struct {
	users     atomic.Int64
	once      sync.Once
	container format.Container
	data      format.Dataset
	err       error
}

func (t *openTile) release() {
	if t.users.Add(-1) == 0 && t.container != nil {
		_ = t.container.Close() // it was only read
	}
}

func newMosaic(d destination, k spliceTicket, old format.Dataset, receipts [][]byte) (_ *mosaic, err error) {
	m := &mosaic{format: d.Format, store: d.Place.Store, opts: d.opts, ticket: k, region: d.ticket.Region, old: old}
	m.tiles = make([]spliceReceipt, len(receipts))
	boxes := make([]nd.Box, len(receipts))
	for i, text := range receipts {
		if err := unpack(text, &m.tiles[i]); err != nil {
			return nil, err
		}
		boxes[i] = m.tiles[i].Box
	}
	if m.tiling, err = newTiling(m.region, boxes); err != nil {
		return nil, err
	}
	most := max(min(vfs.OpenLimit()/8, 256, len(receipts)), 1)
	m.opts.Cache = max(d.opts.Cache/int64(most), 1)
	m.open, err = simplelru.NewLRU(most, func(_ int, t *openTile) { t.release() })
	return m, err
}

func (m *mosaic) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open.Purge()
}

func (m *mosaic) ID() string { return m.ticket.Folder }

func (m *mosaic) Info() *format.Info { return &m.ticket.Info }

func (m *mosaic) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	for _, around := range m.Info().Shape.Box().Subtract(m.region) {
		if at, from, ok := sel.Clip(around); ok {
			if err := p.Include(at, from, m.old, ""); err != nil {
				return err
			}
		}
	}
	if !sel.Bounds().Overlaps(m.region) {
		return nil
	}
	for _, block := range m.blocks(sel.Bounds().Intersect(m.region)) {
		i := m.parts[block]
		at, from, ok := sel.Clip(m.tiles[i].Box)
		if !ok {
			continue
		}
		err := p.Later(func(ctx context.Context, p format.Planner) error {
			t := m.acquire(ctx, i)
			if p.Cleanup(t.release); t.err != nil {
				return t.err
			}
			return p.Include(at, from.Within(m.tiles[i].Box.Lo), t.data, "")
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// acquire opens a part, until it is released.
func (m *mosaic) acquire(ctx context.Context, i int) *openTile {
	m.mu.Lock()
	t, ok := m.open.Get(i)
	if !ok {
		t = new(openTile)
		t.users.Add(1)
		m.open.Add(i, t)
	}
	t.users.Add(1)
	m.mu.Unlock()
	t.once.Do(func() { t.err = m.load(ctx, t, m.tiles[i]) })
	return t
}

func (m *mosaic) load(ctx context.Context, t *openTile, part spliceReceipt) error {
	c, err := m.format.Open(ctx, format.Place{Store: m.store, Name: m.ticket.Folder + "/" + path.Base(part.Name)}, m.opts)
	if errors.Is(err, fs.ErrNotExist) {
		return format.Markf(storage.ErrChanged, "the part %v is not in %s: it was vacuumed, or written to a disk that this process does not share", part.Box, m.ticket.Folder)
	} else if err != nil {
		return err
	}
	t.container = c
	found, err := c.Lookup(ctx, m.ticket.Path)
	if t.data, _ = found.(format.Dataset); err == nil && (t.data == nil || !t.data.Info().Shape.Box().Equal(part.Box.Shape().Box())) {
		err = format.Corruptf("the part %v is not what its receipt says", part.Box)
	}
	return err
}
