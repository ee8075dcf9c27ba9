package zarr

import (
	"context"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
)

// fileKey is one content that a chunk's or shard's file has had.
type fileKey struct{ name, version string }

// extent is the bytes of a chunk or a shard. With no file, it is missing.
type extent struct {
	fileKey
	file           format.ReaderAt
	offset, length int64
}

func (e extent) missing() bool { return e.file == nil }

// close closes what [array.openFile] opened.
func (e extent) close() {
	if file, ok := e.file.(io.Closer); ok {
		_ = file.Close() // it was only read
	}
}

// openFile opens the file that holds a cell.
func (a *array) openFile(ctx context.Context, cell []int64) (extent, error) {
	name := a.dir + "/" + a.meta.Key(cell)
	file, err := a.store.Open(ctx, name)
	if err != nil {
		return extent{}, unlessMissing(err)
	}
	return extent{fileKey: fileKey{name, file.Version()}, file: file, length: file.Size()}, nil
}

// shard is an extent whose index has been read.
type shard struct {
	*meta.Sharding
	in    extent
	index meta.Index
	key   string // of its file, for messages
}

func (a *array) openShard(ctx context.Context, in extent, depth int) (s shard, err error) {
	s = shard{Sharding: &a.meta.Shards[depth], in: in, key: in.name[len(a.dir)+1:]}
	size, key := s.IndexSize(), indexKey{in.fileKey, in.offset, depth}
	if in.length < size {
		return s, s.blame(format.Corruptf("%d bytes are too few for its index of %d", in.length, size))
	}
	var ok bool
	if s.index, ok = a.indexes.get(key); ok {
		return s, nil
	}
	offset := in.offset
	if !s.AtStart {
		offset += in.length - size
	}
	data := make([]byte, size)
	if err = in.file.ReadAt(ctx, data, offset); err == nil {
		s.index, err = s.DecodeIndex(data)
	}
	if err == nil {
		a.indexes.add(key, s.index, size)
	}
	return s, s.blame(err)
}

func (s shard) blame(err error) error {
	if err != nil {
		err = fmt.Errorf("shard %s: %w", s.key, err)
	}
	return err
}

func (s shard) find(slot int) (extent, error) {
	offset, length, ok, err := s.index.Find(slot, s.in.length)
	if !ok {
		return extent{}, s.blame(err)
	}
	return extent{fileKey: s.in.fileKey, file: s.in.file, offset: s.in.offset + offset, length: length}, nil
}

// indexCache keeps the indexes of the shards that were last read.
type indexCache struct {
	mu      sync.Mutex
	room    int64
	entries *simplelru.LRU[indexKey, cachedIndex]
}

type indexKey struct {
	fileKey
	offset int64
	depth  int
}

type cachedIndex struct {
	meta.Index
	cost int64
}

func newIndexCache(room int64) *indexCache {
	c := &indexCache{room: room}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ indexKey, e cachedIndex) { c.room += e.cost }) // only a size below 1 fails
	return c
}

func (c *indexCache) get(key indexKey) (meta.Index, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.Index, ok
}

func (c *indexCache) add(key indexKey, index meta.Index, size int64) {
	const overhead = 512
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.entries.Contains(key) {
		c.entries.Add(key, cachedIndex{index, size + overhead})
		c.room -= size + overhead
	}
	for c.room < 0 && c.entries.Len() > 0 {
		c.entries.RemoveOldest()
	}
}
