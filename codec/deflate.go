package codec

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// Zlib is deflate in a zlib stream (RFC 1950), which HDF5 and TileDB call gzip.
// Level runs from 0 (stored) to 9; any other means 6.
type Zlib struct{ Level int }

// Gzip is deflate in a gzip stream (RFC 1952), as Zarr has it. Level is as for [Zlib].
type Gzip struct{ Level int }

func deflateLevel(level int) int {
	if level < 0 || level > 9 {
		return 6
	}
	return level
}

func (c Zlib) String() string { return fmt.Sprint("gzip:", deflateLevel(c.Level)) }

// Bound implements [Codec]. It allows for a writer that spends nine bits on each byte.
func (Zlib) Bound(n int) int { return n + n/8 + n/64 + 64 }

// Encode implements [Codec].
func (c Zlib) Encode(dst, src []byte) (int, error) {
	b := bytes.NewBuffer(dst[:0])
	w, _ := zlib.NewWriterLevel(b, deflateLevel(c.Level))
	_, _ = w.Write(src)
	err := w.Close()
	return b.Len(), err
}

// Decode implements [Codec].
func (Zlib) Decode(dst, src []byte) (int, error) {
	r, err := zlib.NewReader(bytes.NewReader(src))
	if err != nil {
		return 0, fault.Corruptf("zlib: %v", err)
	}
	return readAll("zlib", dst, r)
}

func (c Gzip) String() string { return Zlib(c).String() }

// Bound implements [Codec]. It leaves room for a file name in the header.
func (Gzip) Bound(n int) int { return Zlib{}.Bound(n) + 512 }

// Encode implements [Codec].
func (c Gzip) Encode(dst, src []byte) (int, error) {
	b := bytes.NewBuffer(dst[:0])
	w, _ := gzip.NewWriterLevel(b, deflateLevel(c.Level))
	_, _ = w.Write(src)
	err := w.Close()
	return b.Len(), err
}

// Decode implements [Codec].
func (Gzip) Decode(dst, src []byte) (int, error) {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return 0, fault.Corruptf("gzip: %v", err)
	}
	return readAll("gzip", dst, r)
}
