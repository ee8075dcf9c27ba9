package wire

import (
	"context"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
)

// Writes of up to smallWrite bytes that follow each other are joined, up to maxJoined.
const (
	smallWrite = 32 << 10
	maxJoined  = 256 << 10
)

// File is what a storage.Writer and a storage.File share.
type File interface {
	format.ReaderAt
	WriteAt(ctx context.Context, p []byte, offset int64) error
}

// Sink hands out the free addresses of a file, and writes there. After a
// failure it writes nothing, so that an encoder need not check each step: the
// error comes from [Sink.Err] and [Sink.Flush]. It is safe for concurrent use.
type Sink struct {
	Sizes
	Base int64 // the offset in the file of address 0
	// Page is the page size of a paged file, or 0. libhdf5's page buffer needs
	// what is small to lie within one page, and what is large to start one.
	Page int64

	file     File
	mu       sync.Mutex
	end      int64 // of the addresses handed out
	top      int64 // of the bytes that the file has
	joined   []byte
	joinedAt int64
	err      error

	holes holes    // what may be handed out, short of the end
	taken int64    // where the last part of a hole that was handed out ends, or 0
	freed []Extent // what the change gives up, and so will be free after it
}

// NewSink adds to a file from the address end on.
func NewSink(file File, sizes Sizes, base, end int64) *Sink {
	return &Sink{Sizes: sizes, Base: base, file: file, end: end, top: end}
}

// End is the first address that is not handed out.
func (s *Sink) End() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end
}

// Err is the first failure.
func (s *Sink) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Alloc hands out n bytes. They hold zeros only if they lie at the file's end.
func (s *Sink) Alloc(n int64) int64 { return s.AllocWhole(n, 0) }

// AllocWhole is [Sink.Alloc] for a structure whose first whole bytes should lie
// in one sector, so that a later write to them cannot tear.
func (s *Sink) AllocWhole(n, whole int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if addr, ok := s.holes.take(n, whole, s.taken); ok {
		s.taken = addr + n
		return addr
	}
	addr := s.end
	if spans(addr, whole, Sector) {
		addr = roundUp(addr, Sector)
	}
	if s.Page > 0 && spans(addr, n, s.Page) {
		addr = roundUp(addr, s.Page)
	}
	if width := min(s.Offset, s.Length); n > Largest(width)-s.Base-addr {
		s.fail(format.Markf(format.ErrLimit, "the file would outgrow its addresses of %d bytes; copy it to a new file, which has wider ones", width))
		return addr
	}
	if gap := addr - s.end; gap < Sector && s.end == s.joinedAt+int64(len(s.joined)) {
		s.joined = append(s.joined, make([]byte, gap)...)
	}
	if addr > s.end {
		s.freed = append(s.freed, Extent{s.end, addr - s.end})
	}
	s.end = addr + n
	return addr
}

// spans reports whether the n bytes at addr lie in more than one unit.
func spans(addr, n, unit int64) bool { return n > unit-addr%unit }

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// Append writes data at a new address.
func (s *Sink) Append(ctx context.Context, data []byte) int64 {
	addr := s.Alloc(int64(len(data)))
	s.Write(ctx, addr, data)
	return addr
}

// EndAfter is where the file would end after [Sink.Alloc] of n bytes and [Sink.FillPage].
func (s *Sink) EndAfter(n int64) int64 {
	end := s.End()
	if s.Page == 0 {
		return end + n
	} else if spans(end, n, s.Page) {
		end = roundUp(end, s.Page)
	}
	return roundUp(end+n, s.Page)
}

// FillPage pads a paged file to a whole page, which libhdf5 requires of its end.
func (s *Sink) FillPage(ctx context.Context) {
	if s.Page == 0 {
		return
	}
	if rest := roundUp(s.End(), s.Page) - s.End(); rest > 0 {
		s.Write(ctx, s.Alloc(rest)+rest-1, []byte{0})
	}
}

// Write writes at an address that was handed out. It does not keep data.
func (s *Sink) Write(ctx context.Context, addr int64, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	large := len(data) > smallWrite
	if large || addr != s.joinedAt+int64(len(s.joined)) || len(s.joined) > maxJoined {
		s.flush(ctx)
		s.joinedAt = addr
	}
	if !large {
		s.joined = append(s.joined, data...)
	} else if s.err == nil {
		s.mu.Unlock()
		err := s.file.WriteAt(ctx, data, s.Base+addr)
		s.mu.Lock()
		s.wrote(addr+int64(len(data)), err)
	}
}

// Written records that another process has written up to the address end.
func (s *Sink) Written(end int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wrote(end, nil)
}

func (s *Sink) wrote(end int64, err error) {
	s.top = max(s.top, end)
	s.fail(err)
}

func (s *Sink) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Sink) flush(ctx context.Context) {
	end := s.joinedAt + int64(len(s.joined))
	if len(s.joined) > 0 && s.err == nil {
		s.wrote(end, s.file.WriteAt(ctx, s.joined, s.Base+s.joinedAt))
	}
	s.joined, s.joinedAt = s.joined[:0], end
}

// Flush gives the file all that was written.
func (s *Sink) Flush(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush(ctx)
	return s.err
}

// ReadAt reads back the file by offset, not address. What is not yet written is zeros.
func (s *Sink) ReadAt(ctx context.Context, p []byte, offset int64) error {
	s.mu.Lock()
	s.flush(ctx)
	n, err := min(max(s.Base+s.top-offset, 0), int64(len(p))), s.err
	s.mu.Unlock()
	if clear(p[n:]); err != nil || n == 0 {
		return err
	}
	return s.file.ReadAt(ctx, p[:n], offset)
}
