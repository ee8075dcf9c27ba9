package codec

import (
	"errors"
	"io"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// readAll reads a decoder to its end, where it verifies its checksum.
func readAll(name string, dst []byte, r io.Reader) (int, error) {
	var spare [1]byte
	for n := 0; ; {
		into := dst[n:]
		if len(into) == 0 {
			into = spare[:]
		}
		got, err := r.Read(into)
		n += got
		switch {
		case n > len(dst):
			return 0, ErrTooLarge
		case errors.Is(err, io.EOF):
			return n, nil
		case err != nil:
			return 0, fault.Corruptf("%s: %v", name, err)
		}
	}
}
