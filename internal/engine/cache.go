package engine

import (
	"math"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Cache keeps decoded chunks of which a read took only a part, for the next
// read that wants more of them. It is safe for concurrent use.
type Cache struct {
	limit int64

	mu      sync.Mutex
	size    int64
	entries *simplelru.LRU[cacheKey, *cached]
}

type cacheKey struct {
	owner, content any
	offset         int64
	parts          int
}

// cached is a decoded chunk, or with no cells, the memory of having seen one.
type cached struct {
	size   int64
	users  int // the cache is one until it evicts it
	decode sync.Mutex
	cells  nd.Array
	origin []int64 // a writer may give a chunk's place to another
	buffer *Buffer
}

// entryOverhead is about what an entry takes beside its cells.
const entryOverhead = 512

// NewCache makes a cache of at most limit bytes.
func NewCache(limit int64) *Cache {
	c := &Cache{limit: limit}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, e *cached) { // only a size below 1 fails
		c.size -= e.size
		c.leave(e)
	})
	return c
}

// CacheShare is the part of a budget that decoded chunks may take.
func CacheShare(memory int64) int64 { return memory / 4 }

// Forget drops the chunks of one owner.
func (c *Cache) Forget(owner any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.entries.Keys() {
		if key.owner == owner {
			c.entries.Remove(key)
		}
	}
}

// leave ends one use of an entry. The caller holds the lock.
func (c *Cache) leave(e *cached) {
	if e.users--; e.users == 0 {
		e.buffer.Free()
	}
}

// resize sets the size of an entry that is in the cache, and makes room for it.
// The caller holds the lock.
func (c *Cache) resize(e *cached, size int64) {
	c.size, e.size = c.size+size-e.size, size
	for c.size > c.limit {
		c.entries.RemoveOldest()
	}
}

// Cached is j with a cache, whose size it takes out of its own budget. Owner is
// a comparable value that stands for the open container.
func (j *Job) Cached(c *Cache, owner any) *Job {
	rest := j.without(c.limit)
	rest.cache = &cacheUser{c, owner}
	return rest
}

type cacheUser struct {
	*Cache
	owner any
}

func (u *cacheUser) key(c *format.Chunk) cacheKey {
	key := cacheKey{owner: u.owner, content: c.Key, offset: c.Parts[0].Offset, parts: len(c.Parts)}
	if c.Key == nil {
		key.content = c.Parts[0].File
	}
	return key
}

// suits reports whether a piece is a part of a chunk that the cache could hold.
func (u *cacheUser) suits(pc *piece) bool {
	c := pc.chunk
	return c != nil && !pc.window && len(c.Parts) > 0 && c.Parts[0].Length > 0 &&
		!slices.Equal(pc.dst.Shape, c.Shape) && Footprint(c.Type, c.Shape) <= u.limit/2
}

// wants reports whether to decode all of a piece's chunk and keep it. A chunk
// whose blocks can be skipped must be asked for twice, as once is cheaper without.
func (u *cacheUser) wants(pc *piece) bool {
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
func (u *cacheUser) enter(c *format.Chunk, add bool) (e *cached, known bool) {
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

func (u *cacheUser) exit(e *cached) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.leave(e)
}

// holds reports whether the entry's cells are this chunk's.
func (e *cached) holds(c *format.Chunk) bool {
	return e.cells.Type.Equal(c.Type) && slices.Equal(e.cells.Shape, c.Shape) && slices.Equal(e.origin, c.Origin)
}

// serve places the pieces whose chunks are here, and returns the others.
func (u *cacheUser) serve(pieces []piece) (missed []piece, err error) {
	missed = slices.DeleteFunc(pieces, func(pc piece) bool {
		if err != nil || !u.suits(&pc) {
			return false
		}
		e, known := u.enter(pc.chunk, false)
		if !known {
			return false
		}
		defer u.exit(e)
		e.decode.Lock()
		cells, ok := e.cells, e.holds(pc.chunk)
		e.decode.Unlock()
		if ok {
			err = pc.fail(pc.route.carry(pc.dst, cells.Slice(pc.from)))
		}
		return ok
	})
	return missed, err
}

// load places a piece from its whole chunk, which one worker decodes for all.
func (u *cacheUser) load(pc *piece, decode func(data []byte) (nd.Array, error)) error {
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
		buffer := NewBuffer(size)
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

func (u *cacheUser) account(c *format.Chunk, e *cached) {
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
