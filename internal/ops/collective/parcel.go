package collective

import (
	"encoding/binary"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// A parcel takes cells to the rank that writes their chunks. It holds the cells of each piece,
// then their labels, and last where those start. Gob would copy the cells several times.

// label says what a piece of a parcel is.
type label struct {
	Box  nd.Box
	Heap []byte
}

// outgoing is a piece that has yet to be packed.
type outgoing struct {
	box  nd.Box
	fill func(dst nd.Array) error
}

// piece is some cells of a chunk, in the array's type.
type piece struct {
	box   nd.Box
	cells nd.Array
}

func pack(t nd.Type, pieces []outgoing) ([]byte, error) {
	var size int64
	for _, p := range pieces {
		size += p.box.Shape().Bytes(t.Size)
	}
	const labelRoom = 256 // a guess, to save growing the parcel
	parcel := make([]byte, size, size+labelRoom*int64(len(pieces)+1))
	labels, rest := make([]label, len(pieces)), parcel
	for i, p := range pieces {
		var cells nd.Array
		cells, rest = cut(t, p.box, rest)
		if err := p.fill(cells); err != nil {
			return nil, err
		}
		labels[i].Box = p.box
		if cells.Heap != nil {
			labels[i].Heap = cells.Heap.Bytes
		}
	}
	encoded, err := encode(labels)
	return binary.LittleEndian.AppendUint64(append(parcel, encoded...), uint64(size)), err
}

// unpack gives views of a parcel, which may be empty.
func unpack(t nd.Type, parcel []byte) ([]piece, error) {
	if len(parcel) == 0 {
		return nil, nil
	}
	end := len(parcel) - 8
	var labels []label
	if err := decode(parcel[binary.LittleEndian.Uint64(parcel[end:]):end], &labels); err != nil {
		return nil, err
	}
	pieces := make([]piece, len(labels))
	for i, l := range labels {
		var cells nd.Array
		cells, parcel = cut(t, l.Box, parcel)
		if cells.Heap != nil {
			cells.Heap.Bytes = l.Heap
		}
		pieces[i] = piece{l.Box, cells}
	}
	return pieces, nil
}

// cut views the start of data as the cells of a box.
func cut(t nd.Type, box nd.Box, data []byte) (cells nd.Array, rest []byte) {
	size := box.Shape().Bytes(t.Size)
	return nd.Wrap(t, box.Shape(), slices.Clip(data[:size])), data[size:]
}
