package meta

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

const (
	entrySize    = 16
	checksumSize = 4
	maxSlots     = 1 << 22 // an index of 64 MiB
)

// Sharding is how chunks share a file. They lie in any order, with an index
// before or after them. For each chunk that the shard can hold, the index has
//
//	u64 offset from the start of the shard, u64 length
//
// both with every bit set if the chunk is missing. Checksums follow the entries.
type Sharding struct {
	Grid    nd.Grid // cuts a shard into chunks
	AtStart bool    // the index comes first

	counts    nd.Shape // of chunks along each axis
	order     []int    // of the axes in the index
	bytes     binary.ByteOrder
	checksums int
}

func (s *Sharding) parseIndexCodecs(config Object) error {
	var codecs []extension
	location := "end"
	config.Get("index_location", &location)
	if !config.Get("index_codecs", &codecs) || len(codecs) == 0 || len(codecs) > maxCodecs || location != "start" && location != "end" {
		return format.Corruptf("index_codecs or index_location is malformed")
	}
	for i, e := range codecs {
		if i == 0 && e.Name != "bytes" || i > 0 && e.Name != "crc32c" {
			return format.Unsupportedf("the codec %.60q is not supported for a shard's index", e.Name)
		}
	}
	big, err := isBig(codecs[0])
	s.AtStart, s.checksums, s.bytes = location == "start", len(codecs)-1, binary.LittleEndian
	if big {
		s.bytes = binary.BigEndian
	}
	return err
}

// Slots is the number of chunks that a shard can hold.
func (s *Sharding) Slots() int { return int(s.counts.Cells()) }

// Slot is the place in its shard's index of the chunk whose first cell is at corner.
func (s *Sharding) Slot(corner []int64) int {
	var slot int64
	for _, axis := range s.order {
		slot = slot*s.counts[axis] + corner[axis]/s.Grid[axis]%s.counts[axis]
	}
	return int(slot)
}

// IndexSize is the length of an encoded index.
func (s *Sharding) IndexSize() int64 { return int64(s.Slots()*entrySize + s.checksums*checksumSize) }

// Index says where the chunks of one shard lie.
type Index struct {
	entries []byte
	bytes   binary.ByteOrder
}

// NewIndex is the index of a shard with no chunks.
func (s *Sharding) NewIndex() Index {
	return Index{bytes.Repeat([]byte{0xff}, s.Slots()*entrySize), s.bytes}
}

// DecodeIndex checks the checksums of an index.
func (s *Sharding) DecodeIndex(data []byte) (Index, error) {
	for range s.checksums {
		entries := make([]byte, len(data)-checksumSize)
		if _, err := (codec.CRC32C{}).Decode(entries, data); err != nil {
			return Index{}, fmt.Errorf("its index: %w", err)
		}
		data = entries
	}
	return Index{data, s.bytes}, nil
}

// EncodeIndex adds the checksums to an index.
func (s *Sharding) EncodeIndex(index Index) []byte {
	data := index.entries
	for range s.checksums {
		sealed := make([]byte, len(data)+checksumSize)
		_, _ = codec.CRC32C{}.Encode(sealed, data) // a checksum cannot fail
		data = sealed
	}
	return data
}

// Find gives a chunk's place in a shard of the given size; ok is false if it is missing.
func (x Index) Find(slot int, size int64) (offset, length int64, ok bool, err error) {
	entry := x.entries[slot*entrySize:]
	at, n := x.bytes.Uint64(entry), x.bytes.Uint64(entry[8:])
	if at == math.MaxUint64 && n == math.MaxUint64 {
		return 0, 0, false, nil
	} else if at > uint64(size) || n > uint64(size)-at {
		return 0, 0, false, format.Corruptf("its index puts %d bytes at offset %d of %d", n, at, size)
	}
	return int64(at), int64(n), true, nil
}

// Set records a chunk's place.
func (x Index) Set(slot int, offset, length int64) {
	x.bytes.PutUint64(x.entries[slot*entrySize:], uint64(offset))
	x.bytes.PutUint64(x.entries[slot*entrySize+8:], uint64(length))
}
