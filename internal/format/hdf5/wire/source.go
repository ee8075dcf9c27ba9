package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ndslab/ndslab/internal/format"
)

const (
	// MaxMetadata is the size of the largest single piece of metadata, such as an
	// attribute or a heap of variable-length values.
	MaxMetadata = 1 << 32
	// pageSize is the unit in which small structures are read and cached. libhdf5
	// packs them together, so the first page often holds all that opening needs.
	pageSize = 8 << 10
)

// Source reads the metadata of one file. It is safe for concurrent use.
type Source struct {
	Sizes
	Base int64 // the offset in the file of address 0
	// Restat, if set, gives the file's size now. A writer may have added to the
	// file since it was opened, and pointed metadata at what it added.
	Restat func(ctx context.Context) int64
	// Live says that an SWMR writer has the file open.
	Live bool

	// settled is the offset from which bytes may be those of an unfinished change,
	// and so are never cached. torn is what such a change has left half written.
	settled int64
	torn    []Patch

	size  atomic.Int64
	epoch atomic.Int64 // what was cached in an earlier one is not used
	file  format.ReaderAt
	cache *Cache
}

// NewSource reads a file of size bytes. [ReadSuperblock] sets its Sizes and Base.
func NewSource(file format.ReaderAt, size int64, cache *Cache) *Source {
	s := &Source{file: file, cache: cache, settled: math.MaxInt64}
	s.size.Store(size)
	return s
}

// Size is the length of the whole file, as last seen.
func (s *Source) Size() int64 { return s.size.Load() }

// Locate is the offset in the file of the n bytes at addr, which must all exist.
func (s *Source) Locate(ctx context.Context, what string, addr, n int64) (int64, error) {
	if addr < 0 || n < 0 {
		return 0, format.Corruptf("%s has no valid address and size", what)
	}
	within := func(size int64) bool { return addr <= size && n <= size-s.Base-addr }
	if !within(s.Size()) && s.Restat != nil {
		s.size.Store(max(s.Restat(ctx), s.Size()))
	}
	if !within(s.Size()) {
		return 0, format.Corruptf("%s (%d bytes at address %d) passes the end of the file, which has %d bytes and may be truncated",
			what, n, addr, s.Size())
	}
	return s.Base + addr, nil
}

// Read is a copy of the n bytes at addr.
func (s *Source) Read(ctx context.Context, what string, addr, n int64) ([]byte, error) {
	data, err := s.View(ctx, what, addr, n)
	if n <= pageSize { // a small structure that is kept must not keep its page alive
		data = slices.Clone(data)
	}
	return data, err
}

// View is the n bytes at addr, which may lie in a cached page. They must not be changed or kept.
func (s *Source) View(ctx context.Context, what string, addr, n int64) ([]byte, error) {
	offset, err := s.Locate(ctx, what, addr, n)
	if err != nil {
		return nil, err
	}
	if n > MaxMetadata {
		return nil, format.Markf(format.ErrLimit, "%s has %d bytes; the limit is %d", what, n, int64(MaxMetadata))
	}
	within := offset % pageSize
	if within+n > pageSize || offset+n > s.settled {
		return s.read(ctx, offset, n)
	}
	page, err := Cached(s, offset-within, func() (*[]byte, int, error) {
		page, err := s.read(ctx, offset-within, min(pageSize, min(s.Size(), s.settled)-(offset-within)))
		return &page, len(page), err
	})
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	if err != nil || within+n > int64(len(*page)) { // a writer has trimmed the file, or added to it
		return s.read(ctx, offset, n)
	}
	return (*page)[within : within+n : within+n], nil
}

func (s *Source) read(ctx context.Context, offset, n int64) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	data := make([]byte, n)
	err := s.file.ReadAt(ctx, data, offset)
	for _, p := range s.torn {
		if at := s.Base + p.Addr - offset; at < n && -at < int64(len(p.Old)) {
			copy(data[max(at, 0):], p.Old[max(-at, 0):])
		}
	}
	return data, err
}

// Uncached reads the file as it is now.
func (s *Source) Uncached(ctx context.Context) *Source {
	now := NewSource(s.file, s.Size(), NewCache(0))
	now.Sizes, now.Base, now.Restat, now.settled, now.torn = s.Sizes, s.Base, s.Restat, s.settled, s.torn
	if s.Restat != nil {
		now.size.Store(cmp.Or(s.Restat(ctx), s.Size()))
	}
	return now
}

// Reread runs read for a structure that a writer may be changing in place. Readers
// take no lock, so it looks again before it believes that the structure is damaged.
func Reread[T any](ctx context.Context, s *Source, read func(*Source) (T, error)) (T, error) {
	v, err := read(s)
	for tries := 0; s.patient(ctx, tries) && (errors.Is(err, format.ErrCorrupt) || errors.Is(err, io.ErrUnexpectedEOF)); tries++ {
		time.Sleep(min(time.Microsecond<<tries-time.Microsecond, 50*time.Millisecond))
		v, err = read(s.Uncached(ctx))
	}
	return v, err
}

// patient reports whether to read once more. An SWMR writer may be held up half way through a write.
func (s *Source) patient(ctx context.Context, tries int) bool {
	return s.Restat != nil && (tries < 2 || s.Live && tries < 20 && ctx.Err() == nil)
}

// Open is a cursor over the n bytes at addr. If they cannot be read, it has
// failed. Its bytes are shared, and are for use at once.
func (s *Source) Open(ctx context.Context, what string, addr, n int64) *Cursor {
	data, err := s.View(ctx, what, addr, n)
	return &Cursor{Sizes: s.Sizes, data: data, what: what, err: err}
}

// Peek is [Source.Open] for a structure of at most n bytes, which may be the last in the file.
func (s *Source) Peek(ctx context.Context, what string, addr, n int64) *Cursor {
	if _, err := s.Locate(ctx, what, addr, n); err != nil {
		n = max(s.Size()-s.Base-addr, 1)
	}
	return s.Open(ctx, what, addr, n)
}

// OpenAlone is [Source.Open] with no page read or cached. The cursor's bytes may be kept.
func (s *Source) OpenAlone(ctx context.Context, what string, addr, n int64) *Cursor {
	c := &Cursor{Sizes: s.Sizes, what: what}
	offset, err := s.Locate(ctx, what, addr, n)
	if c.err = err; err == nil {
		c.data, c.err = s.read(ctx, offset, n)
	}
	return c
}

// OpenSealed is [Source.Open] for n bytes that start with a signature, if one is
// given, and are followed by their checksum. The cursor is past the signature,
// and its bytes may be kept.
func (s *Source) OpenSealed(ctx context.Context, what, signature string, addr, n int64) *Cursor {
	c, _ := Reread(ctx, s, func(s *Source) (*Cursor, error) { // the cursor has the error
		c := s.openSealed(ctx, what, signature, addr, n)
		return c, c.err
	})
	return c
}

func (s *Source) openSealed(ctx context.Context, what, signature string, addr, n int64) *Cursor {
	data, err := s.Read(ctx, what, addr, n+ChecksumSize)
	c := &Cursor{Sizes: s.Sizes, data: data, what: what, err: err}
	c.Signature(signature)
	if c.err == nil && (c.Len() < ChecksumSize || !Sealed(c.data)) {
		c.Failf("its checksum fails")
	}
	if c.err == nil {
		c.data = c.data[:n]
	}
	return c
}

// At adds a structure's address to an error.
func At(addr int64, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (at address %d)", err, addr)
}
