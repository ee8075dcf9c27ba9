package datatype

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// A file of 1 MiB whose cells all point at its one long string must not fill 100 GiB.
func TestSharedValuesAreBounded(t *testing.T) {
	const addr, length, count = 8, 1 << 20, 100 << 10
	file, _ := binary.Append([]byte("........GCOL\x01\x00\x00\x00"), binary.LittleEndian, []uint64{32 + length, 1, length})
	file = append(file, bytes.Repeat([]byte("x"), length)...)
	cell, _ := binary.Append(nil, binary.LittleEndian, []uint32{length, addr, 0, 1})
	source := wire.NewSource(&format.Inline{Data: file}, int64(len(file)), wire.NewCache(0))
	source.Sizes = wire.Sizes{Offset: 8, Length: 8}

	m := Map(&Type{Class: VarLen, Size: len(cell), IsText: true})
	cells := nd.New(m.Type, nd.Shape{count})
	err := m.Convert(&Reader{Context: t.Context(), Source: source}, cells, cells.Shape.All(), bytes.Repeat(cell, count))
	if !errors.Is(err, format.ErrLimit) || len(cells.Heap.Get(cells.Data)) != length {
		t.Errorf("got %v after %d bytes", err, len(cells.Heap.Bytes))
	}
}
