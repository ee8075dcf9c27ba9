//go:build unix

package storage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Borrow reads a local file that another library has open, whatever has become
// of its name. It never moves the descriptor's offset. The caller keeps the
// descriptor open while the Reader is in use, and then closes it.
func Borrow(fd int) (Reader, error) {
	var stat syscall.Stat_t
	if err := syscall.Fstat(fd, &stat); err != nil {
		return nil, os.NewSyscallError("fstat", err)
	}
	return &borrowed{fd, stat.Size}, nil
}

type borrowed struct {
	fd   int
	size int64
}

func (b *borrowed) ReadAt(_ context.Context, p []byte, offset int64) error {
	for done := 0; done < len(p); {
		n, err := syscall.Pread(b.fd, p[done:], offset+int64(done))
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return os.NewSyscallError("pread", err)
		case n == 0:
			return PastEnd(len(p), offset)
		default:
			done += n
		}
	}
	return nil
}

func (b *borrowed) Size() int64 { return b.size }

// Version differs for each Reader, since the file's owner may write between any two.
func (b *borrowed) Version() string { return fmt.Sprintf("%p", b) }
func (b *borrowed) Close() error    { return nil }
