package dense

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Cache is the room for decoded chunks of which a read took only a part, kept for the
// next read that wants more of them. Open containers share it, each through a
// [ChunkCache] with a lock of its own. It is safe for concurrent use.
type Cache struct {
	limit int64
	size  atomic.Int64
	users sync.Map // the *ChunkCache values that have held something
}

// ChunkCache is one container's chunks in a [Cache].
type ChunkCache struct {
	*Cache
	held atomic.Int64 // bytes

	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, *cached]
}

type cacheKey struct {
	content any
	offset  int64
	parts   int
}

// cached is a decoded chunk, or with no cells, the memory of having seen one.
type cached struct {
	size   int64
	users  int // the cache is one until it evicts it
	decode sync.Mutex
	cells  nd.Array
	origin []int64 // a writer may give a chunk's place to another
	buffer *exec.Buffer
}

// entryOverhead is about what an entry takes beside its cells.
const entryOverhead = 512

// NewCache makes a cache of at most limit bytes.
func NewCache(limit int64) *Cache { return &Cache{limit: limit} }

// Open starts a container's use of the cache, which must end in Close.
func (c *Cache) Open() *ChunkCache {
	u := &ChunkCache{Cache: c}
	u.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, e *cached) { // only a size below 1 fails
		u.resize(e, 0)
		u.leave(e)
	})
	return u
}

// trim makes the cache fit its limit, at the cost of the container that holds the most.
func (c *Cache) trim() {
	for c.size.Load() > c.limit {
		var largest *ChunkCache
		for user := range c.users.Range {
			if u := user.(*ChunkCache); largest == nil || u.held.Load() > largest.held.Load() {
				largest = u
			}
		}
		if largest == nil {
			return
		}
		largest.mu.Lock()
		largest.entries.RemoveOldest()
		largest.mu.Unlock()
	}
}

// CacheShare is the part of a budget that decoded chunks may take.
func CacheShare(memory int64) int64 { return memory / 4 }

// Close drops the container's chunks.
func (u *ChunkCache) Close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.entries.Purge()
	u.users.Delete(u)
}

// leave ends one use of an entry. The caller holds the lock.
func (*ChunkCache) leave(e *cached) {
	if e.users--; e.users == 0 {
		e.buffer.Free()
	}
}

// resize sets the size of an entry. The caller holds the lock.
func (u *ChunkCache) resize(e *cached, size int64) {
	u.size.Add(size - e.size)
	if u.held.Add(size-e.size) == size {
		u.users.Store(u, nil)
	}
	e.size = size
}

// Cached is j with a cache, whose size it takes out of its own budget.
func (j *Job) Cached(c *ChunkCache) *Job {
	rest := j.without(c.limit)
	rest.cache = c
	return rest
}

func (u *ChunkCache) key(c *format.Chunk) cacheKey {
	key := cacheKey{content: c.Key, offset: c.Parts[0].Offset, parts: len(c.Parts)}
	if c.Key == nil {
		key.content = c.Parts[0].File
	}
	return key
}

// suits reports whether a piece is a part of a chunk that the cache could hold.
func (u *ChunkCache) suits(pc *piece) bool {
	c := pc.chunk
	return c != nil && !pc.window && len(c.Parts) > 0 && c.Parts[0].Length > 0 &&
		!slices.Equal(pc.dst.Shape, c.Shape) && Footprint(c.Type, c.Shape) <= u.limit/2
}

// wants reports whether to decode all of a piece's chunk and keep it. A chunk
// whose blocks can be skipped must be asked for twice, as once is cheaper without.
func (u *ChunkCache) wants(pc *piece) bool {
	if !u.suits(pc) {
		return false
	}
	if chain := pc.chunk.Parts[0].Codec; pc.chunk.Assemble != nil || len(chain) > 1 {
		return true
	} else if _, skips := chain[0].(codec.BlockDecoder); !skips {
		return true
	}
	e, known := u.enter(pc.chunk, true)
	u.exit(e)
	return known
}

// enter starts a use of a chunk's entry, which it adds if asked to.
func (u *ChunkCache) enter(c *format.Chunk, add bool) (e *cached, known bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if e, known = u.entries.Get(u.key(c)); known {
		e.users++
	} else if add {
		e = &cached{users: 2}
		u.entries.Add(u.key(c), e)
		u.resize(e, entryOverhead)
	}
	return e, known
}

func (u *ChunkCache) exit(e *cached) {
	defer u.trim()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.leave(e)
}

// holds reports whether the entry's cells are this chunk's.
func (e *cached) holds(c *format.Chunk) bool {
	return e.cells.Type.Equal(c.Type) && slices.Equal(e.cells.Shape, c.Shape) && slices.Equal(e.origin, c.Origin)
}

// serve places the pieces whose chunks are here, and returns the others.
func (u *ChunkCache) serve(pieces []piece) (missed []piece, err error) {
	missed = slices.DeleteFunc(pieces, func(pc piece) (served bool) {
		if err == nil {
			served, err = u.serveOne(&pc)
		}
		return served
	})
	return missed, err
}

func (u *ChunkCache) serveOne(pc *piece) (served bool, _ error) {
	if !u.suits(pc) {
		return false, nil
	}
	e, known := u.enter(pc.chunk, false)
	if !known {
		return false, nil
	}
	defer u.exit(e)
	e.decode.Lock()
	cells, ok := e.cells, e.holds(pc.chunk)
	e.decode.Unlock()
	if !ok {
		return false, nil
	}
	return true, pc.fail(pc.route.carry(pc.dst, cells.Slice(pc.from)))
}

// load places a piece from its whole chunk, which one worker decodes for all.
func (u *ChunkCache) load(pc *piece, decode func(data []byte) (nd.Array, error)) error {
	c := pc.chunk
	e, _ := u.enter(c, true)
	defer u.exit(e)
	cells, err := func() (nd.Array, error) {
		e.decode.Lock()
		defer e.decode.Unlock()
		size := c.Shape.Bytes(c.Type.Size)
		if e.holds(c) {
			return e.cells, nil
		} else if e.buffer != nil { // the same bytes, seen as another type
			return decode(make([]byte, size))
		}
		buffer := exec.NewBuffer(size)
		cells, err := decode(buffer.B)
		if err != nil {
			buffer.Free()
			return cells, err
		}
		e.cells, e.origin, e.buffer = cells, slices.Clone(c.Origin), buffer
		u.account(c, e)
		return cells, nil
	}()
	if err != nil {
		return err
	}
	return pc.route.carry(pc.dst, cells.Slice(pc.from))
}

func (u *ChunkCache) account(c *format.Chunk, e *cached) {
	size := int64(entryOverhead + cap(e.buffer.B))
	if e.cells.Heap != nil {
		size += int64(cap(e.cells.Heap.Bytes))
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if current, _ := u.entries.Peek(u.key(c)); current == e {
		u.resize(e, size)
	}
}
