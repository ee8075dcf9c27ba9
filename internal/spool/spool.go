// Package spool holds scratch copies of files.
package spool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
)

// spoolMemory is how much all spools together keep in memory, and a quarter of it how much one does.
const spoolMemory = 16 << 20

var spooled atomic.Int64

// Spool is scratch bytes: in memory while they are few, and then in a private
// file in the system's temporary folder. The zero value is empty, and it is
// safe for concurrent use.
type Spool struct {
	mu     sync.RWMutex
	data   []byte
	file   *os.File
	size   int64
	closed bool
}

// Size is where the last byte ends.
func (s *Spool) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

// WriteAt implements io.WriterAt.
func (s *Spool) WriteAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := offset + int64(len(p))
	switch {
	case s.closed:
		return 0, fs.ErrClosed
	case offset < 0 || end < 0:
		return 0, fs.ErrInvalid
	case len(p) == 0:
		return 0, nil
	}
	var err error
	if s.file == nil && !s.grow(end) {
		err = s.spill()
	}
	if err == nil && s.file != nil {
		_, err = s.file.WriteAt(p, offset)
	} else if err == nil {
		copy(s.data[offset:], p)
	}
	if err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
			err = errors.New(e.Err.Error()) // it is not the user's file that is missing
		}
		return 0, fmt.Errorf("the scratch copy in %s, which TMPDIR can move: %w", os.TempDir(), err)
	}
	s.size = max(s.size, end)
	return len(p), nil
}

// grow makes data at least so long, if memory allows.
func (s *Spool) grow(end int64) bool {
	have := int64(len(s.data))
	if end <= have {
		return true
	}
	if end > spoolMemory/4 {
		return false
	}
	more := min(max(end, 2*have), spoolMemory/4) - have
	if spooled.Add(more) > spoolMemory {
		spooled.Add(-more)
		return false
	}
	data := make([]byte, have+more)
	copy(data, s.data)
	s.data = data
	return true
}

func (s *Spool) spill() error {
	file, err := os.CreateTemp("", "ndslab-")
	if err != nil {
		return err
	}
	_ = os.Remove(file.Name()) // so that not even kill -9 leaves it; Windows must wait for Close
	if _, err := file.Write(s.data[:s.size]); err != nil {
		discard(file)
		return err
	}
	s.file = file
	s.release()
	return nil
}

func (s *Spool) release() {
	spooled.Add(-int64(len(s.data)))
	s.data = nil
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch {
	case s.closed:
		return 0, fs.ErrClosed
	case s.file != nil:
		return s.file.ReadAt(p, offset)
	case offset < 0:
		return 0, fs.ErrInvalid
	}
	if n := copy(p, s.data[min(offset, s.size):s.size]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

// Close discards the bytes.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		discard(s.file)
	}
	s.release()
	s.file, s.closed = nil, true
}
