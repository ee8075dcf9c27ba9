// Package fault holds the errors that package codec shares with its algorithms.
package fault

import (
	"errors"
	"fmt"
	"io"
)

// Package codec exports these two.
var (
	ErrCorrupt  = errors.New("damaged data")
	ErrTooLarge = fmt.Errorf("%w: it decodes to more than its stated size", ErrCorrupt)
)

// Corruptf describes damage, and marks it with [ErrCorrupt].
func Corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// ReadAll reads all that a decompressor gives into dst, and turns its failures into these errors.
func ReadAll(name string, dst []byte, r io.Reader) (int, error) {
	for n := 0; ; {
		// Read on when dst is full, since the checksums come at the end.
		into := dst[n:]
		if len(into) == 0 {
			into = make([]byte, 1)
		}
		got, err := r.Read(into)
		switch n += got; {
		case n > len(dst):
			return 0, ErrTooLarge
		case errors.Is(err, io.EOF):
			return n, nil
		case err != nil:
			return 0, Corruptf("%s: %v", name, err)
		}
	}
}
