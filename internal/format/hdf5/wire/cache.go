package wire

import "sync"

// Cache keeps recently used metadata, of any number of files, within a limit.
// It has two generations: when the young one reaches half the limit the old one
// is dropped, so a hit costs one map lookup and no list is kept.
type Cache struct {
	mu         sync.Mutex
	limit      int64
	used       int64 // by young
	young, old map[cacheKey]cacheEntry
}

type cacheKey struct {
	source *Source
	epoch  int64
	addr   int64
	kind   any // a nil pointer to the value's type: damage can give one address two meanings
}

type cacheEntry struct {
	value any
	cost  int64
}

// entryCost is roughly what an entry takes beside its value's bytes.
const entryCost = 192

// Fleeting is the size to give for a structure that is not worth keeping.
const Fleeting = -1

// NewCache makes a cache of at most limit bytes.
func NewCache(limit int64) *Cache { return &Cache{limit: limit} }

func (c *Cache) get(key cacheKey) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.young[key]
	if !ok {
		if e, ok = c.old[key]; ok {
			c.add(key, e)
		}
	}
	return e.value
}

func (c *Cache) put(key cacheKey, value any, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(key, cacheEntry{value, int64(size) + entryCost})
}

func (c *Cache) add(key cacheKey, e cacheEntry) {
	if e.cost > c.limit/2 {
		return
	}
	if c.young == nil || c.used+e.cost > c.limit/2 {
		c.young, c.old, c.used = map[cacheKey]cacheEntry{}, c.young, 0
	}
	c.young[key] = e
	c.used += e.cost
}

// Forget has the source read anew all that it has cached so far.
func (s *Source) Forget() { s.epoch.Add(1) }

func keyOf[T any](s *Source, addr int64) cacheKey {
	return cacheKey{s, s.epoch.Load(), addr, (*T)(nil)}
}

// Peek is the structure at addr if the cache has it, and otherwise nil.
func Peek[T any](s *Source, addr int64) *T {
	v, _ := s.cache.get(keyOf[T](s, addr)).(*T)
	return v
}

// Cached is the structure at addr, from the cache or else from load, which also
// gives its size in memory, or [Fleeting]. Nobody may change the structure.
func Cached[T any](s *Source, addr int64, load func() (*T, int, error)) (*T, error) {
	key := keyOf[T](s, addr)
	if v, ok := s.cache.get(key).(*T); ok {
		return v, nil
	}
	v, size, err := load()
	if err != nil {
		return nil, err
	}
	if size != Fleeting {
		s.cache.put(key, v, size)
	}
	return v, nil
}
