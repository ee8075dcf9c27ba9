package codec

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/nd"
)

// Blosc2 is a Blosc 2 chunk, or a frame that holds one, as HDF5's filter 32026 stores it.
// A frame is a header in MessagePack, the chunk, and a chunk that gives its offset.
type Blosc2 struct{ ReadOnly }

// Where a frame's header has its numbers, which are big-endian.
const (
	frameMagic        = "\xa8b2frame\x00" // after one byte
	frameHeaderSizeAt = 0x0b
	frameDecodedAt    = 0x1e
	frameEncodedAt    = 0x27
	frameCellAt       = 0x30
	frameLayersAt     = 0x5c
)

func (Blosc2) String() string { return "blosc2" }

// Bound implements [Codec]. Blocks may pass the array's edges, but what pads them shrinks well.
func (Blosc2) Bound(n int) int { return 4*n + 4096 }

// Decode implements [Codec].
func (Blosc2) Decode(dst, src []byte) (int, error) {
	if len(src) < frameLayersAt+2 || !bytes.HasPrefix(src[1:], []byte(frameMagic)) {
		c, err := parseBlosc2(src)
		if err != nil {
			return 0, err
		}
		return c.decode(dst)
	}
	end := uint64(binary.BigEndian.Uint32(src[frameHeaderSizeAt:]))
	if end < frameLayersAt+2 || end > uint64(len(src)) {
		return 0, fault.Corruptf("blosc2: a frame's header is cut short")
	}
	header := src[:end]
	c, err := frameChunk(header, src[end:])
	if err != nil {
		return 0, err
	}
	layer, err := arrayLayer(header)
	if err != nil {
		return 0, err
	} else if layer == nil {
		return c.decode(dst)
	}
	return c.decodeArray(dst, layer, int(binary.BigEndian.Uint32(header[frameCellAt:])))
}

// frameChunk finds the only chunk of a frame. An offset with its top bit set stands for a special value.
func frameChunk(header, body []byte) (*blosc2Chunk, error) {
	decoded, encoded := binary.BigEndian.Uint64(header[frameDecodedAt:]), binary.BigEndian.Uint64(header[frameEncodedAt:])
	index, err := parseBlosc2(body[min(encoded, uint64(len(body))):])
	if err != nil {
		return nil, err
	}
	var entry [8]byte
	if index.size != len(entry) || decoded > math.MaxInt32 {
		return nil, blosc2Lacks("with %d chunks in a frame", index.size/len(entry))
	}
	if _, err := index.decode(entry[:]); err != nil {
		return nil, err
	}
	if offset := binary.LittleEndian.Uint64(entry[:]); offset <= math.MaxInt64 {
		return parseBlosc2(body[min(offset, encoded):encoded])
	}
	c := &blosc2Chunk{bloscHeader: bloscHeader{size: int(decoded), cell: int(binary.BigEndian.Uint32(header[frameCellAt:]))}}
	return c, c.setSpecial(entry[7] & 7)
}

// arrayLayer is the part of a frame's header that gives its array's shape, or nil.
// The header maps each layer's name (a fixstr) to the offset (an int32) of its bytes (a bin32).
func arrayLayer(header []byte) ([]byte, error) {
	rest := header[frameLayersAt+2:]
	for range binary.BigEndian.Uint16(header[frameLayersAt:]) {
		if len(rest) == 0 || len(rest) < 1+int(rest[0]&0x1f)+5 {
			return nil, fault.Corruptf("blosc2: a frame's layers are cut short")
		}
		name := string(rest[1:][:rest[0]&0x1f])
		rest = rest[1+len(name):]
		if name == "b2nd" || name == "caterva" {
			return header[min(uint64(binary.BigEndian.Uint32(rest[1:]))+5, uint64(len(header))):], nil
		}
		rest = rest[5:]
	}
	return nil, nil
}

// parseArrayLayer reads: an array's mark, version, rank, and arrays of the lengths
// of the whole (int64), of a chunk and of a block (int32). Each has a byte before it.
func parseArrayLayer(layer []byte) (shapes [3]nd.Shape, err error) {
	const most = 15 // in a fixarray
	if len(layer) < 3 || layer[2] > most || len(layer) < 6+int(layer[2])*(9+5+5) {
		return shapes, fault.Corruptf("blosc2: an array's shape is cut short")
	}
	rank, rest := int(layer[2]), layer[3:]
	for i, width := range [...]int{8, 4, 4} {
		rest = rest[1:]
		for range rank {
			rest = rest[1+width:]
			end := len(layer) - len(rest)
			length := int64(int32(binary.BigEndian.Uint32(layer[end-4:])))
			if length < 1 || width == 8 && binary.BigEndian.Uint32(layer[end-8:]) != 0 {
				return shapes, fault.Corruptf("blosc2: an array has an invalid length")
			}
			shapes[i] = append(shapes[i], length)
		}
	}
	return shapes, nil
}

// decodeArray decodes a chunk whose blocks are boxes of an array, in C order, each stored whole.
func (c *blosc2Chunk) decodeArray(dst, layer []byte, cell int) (int, error) {
	shapes, err := parseArrayLayer(layer)
	if err != nil {
		return 0, err
	}
	shape, chunk, block := shapes[0], shapes[1], shapes[2]
	counts := nd.Grid(block).Counts(chunk)
	size, blockSize := shape.Bytes(cell), block.Bytes(cell)
	switch {
	case size > int64(len(dst)):
		return 0, ErrTooLarge
	case cell == 0 || counts.Bytes(int(blockSize)) != int64(c.size) ||
		c.repeats == nil && blockSize != int64(c.block):
		return 0, fault.Corruptf("blosc2: a chunk of %d bytes does not hold blocks of %v", c.size, block)
	case !chunk.Box().Covers(shape.Box()) || !shape.Box().Covers(chunk.Box()) || !shape.Box().Covers(block.Box()):
		return 0, blosc2Lacks("with chunks of %v and blocks of %v in an array of %v", chunk, block, shape)
	}
	work := getScratch(int(blockSize))
	defer work.release()
	t := nd.Type{Kind: nd.Opaque, Size: cell}
	cells, part, i := nd.Wrap(t, shape, dst[:size]), nd.Wrap(t, block, work.b), 0
	for box := range nd.Grid(block).Touched(shape.All()) {
		if err := c.decodeBlock(work.b, i); err != nil {
			return 0, err
		}
		inside := box.Intersect(shape.Box())
		if err := nd.Copy(cells.Slice(inside.Selection()), part.Slice(inside.Shape().All())); err != nil {
			return 0, err
		}
		i++
	}
	return int(size), nil
}
