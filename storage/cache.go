package storage

import (
	"bytes"
	"container/list"
	"context"
	"sync"
)

const (
	// cacheBlock is about what a link carries in the time of one round trip.
	cacheBlock = 64 << 10
	// maxAhead is how many blocks are fetched at once when misses come in order.
	maxAhead = 32
)

// ReadAhead wraps a reader for many small reads on a store with round trips,
// where [Traits].Requests is above 0. It fetches whole blocks, more at a time
// while misses come in order, and keeps about limit bytes of them. Readers that
// want one block share one request. Large reads go straight through. Closing it
// closes r.
func ReadAhead(r Reader, limit int64) Reader {
	block := min(max(limit/8, 512), cacheBlock)
	return &cache{Reader: r, blockSize: block, capacity: max(limit/block, 2), blocks: map[int64]*cached{}}
}

type cache struct {
	Reader
	blockSize, capacity int64

	mu     sync.Mutex
	blocks map[int64]*cached
	recent list.List // of *cached, the longest unused first
}

type cached struct {
	index int64
	place *list.Element
	run   int64         // how many blocks the request for it fetched
	ready chan struct{} // closed when the request has ended
	data  []byte        // nil if it failed
}

func (c *cache) ReadAt(ctx context.Context, p []byte, offset int64) error {
	length := int64(len(p))
	if offset < 0 || offset > c.Size()-length || length > c.blockSize*c.longestRun() {
		return c.Reader.ReadAt(ctx, p, offset)
	}
	last := (offset + length - 1) / c.blockSize
	for len(p) > 0 {
		data, err := c.block(ctx, offset/c.blockSize, last)
		if err != nil {
			return err
		}
		n := copy(p, data[offset%c.blockSize:])
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

func (c *cache) longestRun() int64 { return max(min(c.capacity/4, maxAhead), 1) }

// block gives one block, for a read that goes on to block last.
func (c *cache) block(ctx context.Context, index, last int64) ([]byte, error) {
	for {
		b, run := c.claim(index, last)
		if run != nil {
			err := c.fetch(ctx, run)
			return b.data, err
		}
		select {
		case <-b.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if b.data != nil { // or else try again: the other reader may only have been cancelled
			return b.data, nil
		}
	}
}

// claim finds a block. If it is new, the caller must fetch the run that it begins.
func (c *cache) claim(index, last int64) (b *cached, run []*cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b = c.blocks[index]; b != nil {
		c.recent.MoveToBack(b.place)
		return b, nil
	}
	n := last - index + 1
	if before := c.blocks[index-1]; before != nil {
		n = max(n, 2*before.run)
	}
	n = min(n, c.longestRun())
	ready := make(chan struct{})
	for i := index; i < index+n && i*c.blockSize < c.Size() && c.blocks[i] == nil; i++ {
		b := &cached{index: i, run: n, ready: ready}
		b.place, c.blocks[i] = c.recent.PushBack(b), b
		run = append(run, b)
	}
	for int64(len(c.blocks)) > c.capacity {
		c.drop(c.recent.Front().Value.(*cached))
	}
	return run[0], run
}

func (c *cache) drop(b *cached) {
	if c.blocks[b.index] == b {
		delete(c.blocks, b.index)
		c.recent.Remove(b.place)
	}
}

func (c *cache) fetch(ctx context.Context, run []*cached) error {
	defer close(run[0].ready)
	offset := run[0].index * c.blockSize
	data := make([]byte, min(int64(len(run))*c.blockSize, c.Size()-offset))
	if err := c.Reader.ReadAt(ctx, data, offset); err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, b := range run {
			c.drop(b)
		}
		return err
	}
	for _, b := range run { // copies, so that one block in use does not keep a whole run alive
		n := min(c.blockSize, int64(len(data)))
		b.data, data = bytes.Clone(data[:n]), data[n:]
	}
	return nil
}
