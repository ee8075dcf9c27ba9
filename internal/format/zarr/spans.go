package zarr

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// spanLayout is the Tag of a chunk whose cells vary in length. It decodes to
//
//	u32 the number of cells, then for each, u32 its length in bytes and its bytes
//
// all little-endian.
type spanLayout struct{}

const lengthSize = 4

func assembleSpans(_ context.Context, cells nd.Array, _ nd.Selection, parts [][]byte) error {
	data, count, unit := parts[0], cells.Shape.Cells(), 1
	if cells.Type.Kind == nd.List {
		unit = cells.Type.Elem.Size
	}
	if len(data) < lengthSize || int64(binary.LittleEndian.Uint32(data)) != count {
		return format.Corruptf("it does not hold %d values", count)
	}
	at := lengthSize
	for cell := range slices.Chunk(cells.Data[cells.Offset:][:count*nd.SpanSize], nd.SpanSize) {
		if at += lengthSize; at > len(data) {
			return format.Corruptf("it ends before its last value")
		}
		n := int(binary.LittleEndian.Uint32(data[at-lengthSize:]))
		if n > len(data)-at || n%unit != 0 {
			return format.Corruptf("a value has a length of %d bytes", n)
		}
		nd.PutSpan(cell, at, n)
		at += n
	}
	cells.Heap.Bytes = append(cells.Heap.Bytes, data[:at]...)
	return nil
}

// joinSpans encodes adjacent cells.
func joinSpans(cells nd.Array) ([]byte, error) {
	count, size := cells.Shape.Cells(), lengthSize
	for cell := range cells.Cells() {
		_, n := nd.GetSpan(cell)
		size += lengthSize + n
	}
	if size > math.MaxInt32 {
		return nil, format.Markf(format.ErrLimit, "the values of one chunk take %d bytes, and the limit is 2 GiB; use smaller chunks", size)
	}
	data := binary.LittleEndian.AppendUint32(make([]byte, 0, size), uint32(count))
	for cell := range cells.Cells() {
		value := cells.Heap.Get(cell)
		if cells.Type.Kind != nd.List {
			if err := checkText(value); err != nil {
				return nil, err
			}
		}
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(value))), value...)
	}
	return data, nil
}

func checkText(text []byte) error {
	if !utf8.Valid(text) {
		return format.Unsupportedf("strings in Zarr are UTF-8, and %.60q is not; store them with a fixed length (such as type S100)", text)
	}
	return nil
}
