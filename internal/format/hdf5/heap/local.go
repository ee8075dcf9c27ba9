// Package heap reads HDF5's three kinds of heap: local heaps of names, global
// heaps of variable-length values, and fractal heaps of links and attributes.
package heap

import (
	"bytes"
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Local holds the names of an old-style group.
//
//	HEAP, version, 3 reserved, data size (length), first free offset (length), data address
type Local struct {
	Addr     int64
	DataAddr int64
	DataSize int64
	Free     int64 // the offset of the first free block; 1 if there is none
	source   *wire.Source
}

// ReadLocal reads the header of the local heap at addr.
func ReadLocal(ctx context.Context, s *wire.Source, addr int64) (*Local, error) {
	c := s.Open(ctx, "a local heap", addr, int64(8+2*s.Length+s.Offset))
	c.Signature("HEAP")
	c.Version(0, 0)
	c.Skip(3)
	h := &Local{Addr: addr, DataSize: c.Size(), Free: c.Bound(s.Length), DataAddr: c.Addr(), source: s}
	return h, wire.At(addr, c.Err())
}

// Name is the text at an offset of the heap. It reads little more than that, so
// finding one name in a large group is cheap.
func (h *Local) Name(ctx context.Context, offset int64) ([]byte, error) {
	for n := int64(32); offset >= 0 && offset < h.DataSize; n *= 8 {
		data, err := h.source.View(ctx, "a local heap", h.DataAddr+offset, min(n, h.DataSize-offset))
		if err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return data[:end], nil
		}
		if n >= h.DataSize-offset {
			break
		}
	}
	return nil, wire.At(h.Addr, format.Corruptf("a local heap has no name at offset %d", offset))
}
