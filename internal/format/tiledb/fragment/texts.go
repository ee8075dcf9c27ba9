package fragment

import (
	"bytes"
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

const (
	// textBytes is the mean length past which a fragment's least or greatest texts are not worth their memory.
	textBytes = 64
	// textVersion is the first version whose statistics of text have been checked against its cells.
	textVersion = 22
)

// TextBounds is, for a sparse fragment's attribute of char or ASCII cells that vary in length, the least
// and greatest cell of each tile in turn. One that cannot be trusted is null. Other fields have none.
func (r *Reader) TextBounds(ctx context.Context, slot int) (format.Column, error) {
	var bounds format.Column
	f := r.field(slot, nil)
	if r.Version < textVersion || !f.Varies() || f.Type != datatype.Char && f.Type != datatype.ASCII {
		return bounds, nil
	}
	var ends [2][][]byte
	for i, kind := range [...]int{minima, maxima} {
		var err error
		if ends[i], err = r.texts(ctx, r.lists[kind][slot]); err != nil || ends[i] == nil {
			return bounds, r.fail(err)
		}
	}
	valid := make([]byte, 2*r.Tiles())
	for i := range valid {
		text := ends[i%2][i/2]
		if bounds.Add(text); bytes.IndexByte(text, 0) < 0 { // libtiledb stops comparing at a NUL
			valid[i] = 1
		}
	}
	bounds.Valid = valid
	return bounds, nil
}

// texts reads a text for each tile, or none if they are missing or long.
func (r *Reader) texts(ctx context.Context, offset uint64) ([][]byte, error) {
	size, err := r.recordSize(ctx, offset)
	if err != nil || size > 16+uint64(r.Tiles())*(8+textBytes) {
		return nil, err
	}
	return parseTexts(r.record(ctx, offset), r.Tiles())
}

// parseTexts reads: u64 size of the offsets, u64 size of the texts, u64 offsets, texts.
func parseTexts(record *wire.Reader, tiles int) ([][]byte, error) {
	fixed, varying := record.U64(), record.U64()
	starts, data := record.Bytes(fixed), record.Bytes(varying)
	if record.Err() != nil || len(starts) == 0 {
		return nil, record.Err()
	}
	if len(starts) != 8*tiles {
		return nil, format.Corruptf("its statistics list %d tiles, not %d", len(starts)/8, tiles)
	}
	texts := make([][]byte, tiles)
	for tile := len(texts) - 1; tile >= 0; tile-- {
		start := recast.Bits(starts[8*tile:][:8])
		if start > uint64(len(data)) {
			return nil, format.Corruptf("the statistics of tile %d start beyond their end", tile)
		}
		data, texts[tile] = data[:start], data[start:]
	}
	return texts, nil
}
