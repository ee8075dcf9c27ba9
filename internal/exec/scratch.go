package exec

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"sync"
)

// Scratch is a log of temporary bytes. It keeps them in memory up to a limit, and
// beyond that in a nameless file in the system's temporary folder, encrypted
// under a key of its own if the job is secret. It is safe for concurrent use.
type Scratch struct {
	pageSize, room int64 // room is how many more full pages may stay in memory
	secret         bool
	meter          *meter // counts the full pages in memory for the process

	mu    sync.RWMutex
	end   int64
	pages map[int64]*page
	file  *os.File
	key   cipher.Block
	slots int64   // pages that the file has room for
	spare []int64 // those of them that were freed
}

type page struct {
	memory *Buffer // nil once it is in the file
	slot   int64
	live   int64 // bytes not yet freed
}

// room is the page's memory from an offset on. A log that needs only a few bytes gets only a small buffer.
func (p *page) room(offset, need, full int64) []byte {
	const small = 32 << 10
	switch {
	case p.memory == nil && need <= small:
		p.memory = NewBuffer(min(small, full))
	case p.memory == nil:
		p.memory = NewBuffer(full)
	case need > int64(len(p.memory.B)):
		whole := NewBuffer(full)
		copy(whole.B, p.memory.B)
		p.memory.Free()
		p.memory = whole
	}
	return p.memory.B[offset:]
}

// NewScratch makes a log that holds about memory bytes before it spills. The
// caller has set them apart. It takes at least one page of 4 KiB.
func (j *Job) NewScratch(memory int64) *Scratch {
	size := int64(4 << 10)
	for size < 1<<20 && size*8 <= memory {
		size *= 2
	}
	if memory >= 64*hugePage { // the kernel gives these much sooner
		size = 4 * hugePage
	}
	return &Scratch{pageSize: size, room: memory/size - 1, secret: j.config.Secret, meter: newMeter(j.meter.total), pages: map[int64]*page{}}
}

// Append adds the parts, end to end, and returns where the first begins.
func (s *Scratch) Append(parts ...[]byte) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := s.end
	for _, b := range parts {
		for len(b) > 0 {
			number, within := s.end/s.pageSize, s.end%s.pageSize
			if within == 0 {
				s.pages[number] = &page{live: s.pageSize}
			}
			n := copy(s.pages[number].room(within, min(s.end+int64(len(b)), s.pageSize), s.pageSize), b)
			b, s.end = b[n:], s.end+int64(n)
			if s.end%s.pageSize == 0 {
				if err := s.retire(number); err != nil {
					return 0, fmt.Errorf("writing a scratch file (TMPDIR chooses where): %w", err)
				}
			}
		}
	}
	return start, nil
}

// retire keeps a full page in memory if there is room, and else writes it out.
func (s *Scratch) retire(number int64) error {
	if s.room > 0 && !s.meter.crowded(s.pageSize) {
		s.room--
		s.meter.add(s.pageSize)
		return nil
	}
	if s.file == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	p := s.pages[number]
	if n := len(s.spare); n > 0 {
		p.slot, s.spare = s.spare[n-1], s.spare[:n-1]
	} else {
		p.slot = s.slots
		s.slots++
	}
	s.crypt(p.memory.B, number*s.pageSize)
	_, err := s.file.WriteAt(p.memory.B, p.slot*s.pageSize)
	p.memory.Free()
	p.memory = nil
	return err
}

func (s *Scratch) open() (err error) {
	if s.secret {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		if s.key, err = aes.NewCipher(key); err != nil {
			return err
		}
	}
	if s.file, err = os.CreateTemp("", "ndslab-scratch-*"); err == nil {
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; Windows refuses, and Close tries again
	}
	return err
}

// crypt encrypts or decrypts the bytes at an offset of the log. Offsets are never
// used twice, so they can serve as the counter.
func (s *Scratch) crypt(b []byte, offset int64) {
	if s.key == nil {
		return
	}
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(s.key, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	stream.XORKeyStream(b, b)
}

// ReadAt fills b with bytes that were appended and not freed.
func (s *Scratch) ReadAt(b []byte, offset int64) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for len(b) > 0 {
		p, within := s.pages[offset/s.pageSize], offset%s.pageSize
		part := b[:min(int64(len(b)), s.pageSize-within)]
		if p.memory != nil {
			copy(part, p.memory.B[within:])
		} else if _, err := s.file.ReadAt(part, p.slot*s.pageSize+within); err != nil {
			return fmt.Errorf("reading a scratch file: %w", err)
		} else {
			s.crypt(part, offset)
		}
		b, offset = b[len(part):], offset+int64(len(part))
	}
	return nil
}

// Free says that n bytes will not be read again, so that their room can be reused.
func (s *Scratch) Free(offset, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for n > 0 {
		number := offset / s.pageSize
		p, part := s.pages[number], min(n, s.pageSize-offset%s.pageSize)
		if p.live -= part; p.live == 0 {
			if p.memory != nil {
				p.memory.Free()
				s.room++
				s.meter.add(-s.pageSize)
			} else {
				s.spare = append(s.spare, p.slot)
			}
			delete(s.pages, number)
		}
		offset, n = offset+part, n-part
	}
}

// Close frees everything.
func (s *Scratch) Close() {
	for _, p := range s.pages {
		p.memory.Free()
	}
	clear(s.pages)
	s.meter.add(-s.meter.used.Load())
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}

// Pages is how many pages hold bytes that have not been freed.
func (s *Scratch) Pages() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pages)
}
