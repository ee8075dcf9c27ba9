package heap

import (
	"context"
	"encoding/binary"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Collection is one block of the global heap.
//
//	GCOL, version, 3 reserved, whole size (length), padded to 8, objects
//	each: index (2), reference count (2), 4 reserved, size (length), padded to 8; data padded to 8
//
// Object 0 is the free space at the end, and its size counts its own fields.
type Collection struct {
	Addr    int64
	data    []byte
	objects []extent // by index
}

// extent has a start of 0 if there is no such object.
type extent struct{ start, size uint32 }

const collection = "a global heap"

// ReadCollection reads the collection at addr.
func ReadCollection(ctx context.Context, s *wire.Source, addr int64) (*Collection, error) {
	return wire.Cached(s, addr, func() (*Collection, int, error) {
		c := s.Open(ctx, collection, addr, int64(8+s.Length))
		c.Signature("GCOL")
		c.Version(1, 1)
		c.Skip(3)
		size := c.Size()
		if c.Err() != nil {
			return nil, 0, wire.At(addr, c.Err())
		}
		data, err := s.Read(ctx, collection, addr, size)
		if err != nil {
			return nil, 0, err
		}
		h := &Collection{Addr: addr, data: data}
		err = h.index(s.Length)
		return h, len(data) + 8*cap(h.objects), wire.At(addr, err)
	})
}

func (h *Collection) index(lengthSize int) error {
	overhead := wire.Align8(8 + lengthSize)
	h.objects = make([]extent, 1, min(len(h.data)/(overhead+8), 1<<12)+2)
	for at := overhead; at+overhead <= len(h.data); {
		index := int(binary.LittleEndian.Uint16(h.data[at:]))
		size := wire.Uint(h.data[at+8 : at+8+lengthSize])
		if index == 0 {
			break
		}
		if at += overhead; size > uint64(len(h.data)-at) {
			return format.Corruptf("%s: object %d passes its end", collection, index)
		}
		for len(h.objects) <= index {
			h.objects = append(h.objects, extent{})
		}
		h.objects[index] = extent{uint32(at), uint32(size)}
		at += wire.Align8(int(size))
	}
	return nil
}

// Object is the data with an index. Nobody may change it.
func (h *Collection) Object(index uint32) ([]byte, error) {
	if int(index) >= len(h.objects) || h.objects[index].start == 0 {
		return nil, wire.At(h.Addr, format.Corruptf("%s has no object %d", collection, index))
	}
	e := h.objects[index]
	return h.data[e.start:][:e.size:e.size], nil
}
