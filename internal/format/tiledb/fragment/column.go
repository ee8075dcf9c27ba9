package fragment

import (
	"context"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// Column is where the tiles of one slot lie.
type Column struct {
	fragment *Fragment
	field    *field
	slot     int
	dim      int // the dimension to take from zipped coordinates, or -1
	files    []columnFile
	sizes    []uint64 // of each tile's variable-length values, decoded

	// lacksChecksums reports whether the tiles would gain them by being encoded again.
	lacksChecksums func() bool

	mu      sync.Mutex
	indexes map[int][]*filter.Index // of the last few large tiles, one for each file
}

type columnFile struct {
	kind    int
	file    format.ReaderAt
	size    uint64
	offsets []uint64
	chain   codec.Chain
}

// Column reads where a slot's tiles lie. It takes a DimSlot in every version.
func (r *Reader) Column(ctx context.Context, slot int) (_ *Column, err error) {
	c := &Column{fragment: r.Fragment, slot: slot, dim: -1}
	if r.Version < 5 && slot > r.coordsSlot() {
		c.dim, slot = slot-r.DimSlot(0), r.coordsSlot()
	}
	c.field = r.field(slot, r.source.Key)
	if strings.Contains(c.field.stem, "..") && strings.ContainsAny(c.field.stem, `/\`) {
		return nil, r.fail(format.Corruptf("the name of field %q leads out of the fragment", c.field.Name))
	}
	for kind, list := range [fileKinds]int{fixedOffsets, varyingOffsets, validityOffsets} {
		if c.field.codecs[kind] == nil || kind == fixedFile && c.field.packed {
			continue
		}
		if slot >= len(r.sizes[kind]) {
			return nil, r.fail(format.Corruptf("version %d cannot store field %q", r.Version, c.field.Name))
		}
		file := columnFile{kind: kind, file: r.file(c.field.fileName(kind)), size: r.sizes[kind][slot], chain: c.field.chain(kind)}
		if file.offsets, err = r.list(ctx, list, slot, false); err != nil {
			return nil, r.fail(err)
		}
		c.files = append(c.files, file)
	}
	if c.field.Varies() {
		c.sizes, err = r.list(ctx, varyingSizes, slot, false)
	}
	c.lacksChecksums = sync.OnceValue(func() bool { return c.files[0].lacksChecksums(context.WithoutCancel(ctx)) })
	return c, r.fail(err)
}

// lacksChecksums goes by the first tile, since one program wrote them all. If that
// cannot be read, decoding the tiles will say why.
func (f columnFile) lacksChecksums(ctx context.Context) bool {
	if !f.chain.Checks() || f.chain.Checked(nil) {
		return false
	}
	start := make([]byte, min(f.size, 256))
	return f.file.ReadAt(ctx, start, 0) != nil || !f.chain.Checked(start)
}

// Slot is the column's slot.
func (c *Column) Slot() int { return c.slot }

// Field is the field as this fragment stores it.
func (c *Column) Field() *schema.Field { return &c.field.Field }

// Footprint is about the memory that the column keeps.
func (c *Column) Footprint() int64 {
	return 1024 + 8*int64(len(c.files)*c.fragment.Tiles()+len(c.sizes))
}

// Parts is the stored parts of a tile. A field of one size with no nulls has one,
// which decodes to its cells, unless it is a dimension before version 5.
func (c *Column) Parts(tile int) ([]format.Blob, error) {
	cells := uint64(c.fragment.Cells(tile))
	parts := make([]format.Blob, len(c.files))
	for i, f := range c.files {
		start, end := f.offsets[tile], f.size
		if tile+1 < len(f.offsets) {
			end = f.offsets[tile+1]
		}
		if start > end || end > f.size || f.size > 1<<62 {
			return nil, c.fragment.fail(format.Corruptf("tile %d lies outside %s", tile, c.field.fileName(f.kind)))
		}
		size, chain := cells, f.chain
		switch {
		case f.kind == varyingFile && c.field.packed:
			size, chain = product(cells, 8)+product(c.sizes[tile], 1), codec.Chain{c.field.codecs[f.kind].Packed(int(cells))}
		case f.kind == varyingFile:
			size = product(c.sizes[tile], 1)
		case f.kind == fixedFile && c.field.Varies():
			size = product(cells, 8)
		case f.kind == fixedFile:
			size = product(cells, uint64(c.field.CellSize()))
		}
		parts[i] = format.Blob{File: f.file, Offset: int64(start), Length: int64(end - start), Codec: chain, Size: int64(size)}
	}
	return parts, nil
}

// Join makes a tile's cells from its decoded parts, whose memory they may share.
// It allocates at most 8 bytes a cell.
func (c *Column) Join(tile int, parts [][]byte) (cells format.Column, err error) {
	n := c.fragment.Cells(tile)
	if c.field.Nullable {
		cells.Valid = parts[len(parts)-1]
	}
	switch {
	case c.dim >= 0:
		cells.Size, cells.Data = c.field.Type.Size(), c.unzip(parts[0], n)
	case c.field.packed:
		cells.Data = parts[0][8*n:]
		cells.Offsets, err = schema.CloseOffsets(parts[0][:8*n], len(cells.Data), c.field.Type)
	case c.field.Varies():
		cells.Data = parts[1]
		cells.Offsets, err = schema.CloseOffsets(parts[0], len(cells.Data), c.field.Type)
	default:
		cells.Size, cells.Data = c.field.CellSize(), parts[0]
	}
	return cells, c.fragment.fail(err)
}

// unzip takes one dimension from a tile of all coordinates. They lie a dimension
// after another, except in version 1 if they are not compressed.
func (c *Column) unzip(coords []byte, n int) []byte {
	size, rank := c.field.Type.Size(), int(c.field.Count)
	if c.fragment.Version > 1 || c.field.Filters.Compresses() {
		return coords[c.dim*n*size:][:n*size]
	}
	one := make(wire.Writer, 0, n*size)
	for i := range n {
		one.Bytes(coords[(i*rank+c.dim)*size:][:size])
	}
	return one
}

// MaxLoad is the most bytes of a tile that is read outside the memory budget.
const MaxLoad = 64 << 20

// ErrTooLarge is the error for a tile beyond MaxLoad.
var ErrTooLarge = format.Markf(format.ErrLimit, "a sparse tile in a dense array has more than 64 MiB")

// Load reads and decodes a tile at once.
func (c *Column) Load(ctx context.Context, tile int) (cells format.Column, err error) {
	blobs, err := c.Parts(tile)
	if err != nil {
		return cells, err
	}
	parts := make([][]byte, len(blobs))
	for i, b := range blobs {
		if max(b.Length, b.Size) > MaxLoad {
			return cells, ErrTooLarge
		}
		stored := make([]byte, b.Length)
		if err := b.File.ReadAt(ctx, stored, b.Offset); err != nil {
			return cells, err
		}
		parts[i] = make([]byte, b.Size)
		if n, err := b.Codec[0].Decode(parts[i], stored); err != nil {
			return cells, c.fragment.fail(err)
		} else if n != len(parts[i]) {
			return cells, c.fragment.fail(format.Corruptf("tile %d holds %d bytes, not %d", tile, n, b.Size))
		}
	}
	return c.Join(tile, parts)
}

// index finds the chunks of a tile of cells of one size.
func (c *Column) index(ctx context.Context, tile int) ([]*filter.Index, error) {
	const kept, remoteBlock = 8, 4 << 20
	c.mu.Lock()
	defer c.mu.Unlock()
	if indexes := c.indexes[tile]; indexes != nil {
		return indexes, nil
	}
	blobs, err := c.Parts(tile)
	indexes, block := make([]*filter.Index, len(blobs)), int64(0)
	if c.fragment.source.Store.Traits().Requests > 0 {
		block = remoteBlock
	}
	for i := 0; i < len(blobs) && err == nil; i++ {
		indexes[i], err = c.field.codecs[c.files[i].kind].Index(ctx, blobs[i], block)
	}
	if err != nil {
		return nil, c.fragment.fail(err)
	}
	if len(c.indexes)%kept == 0 {
		c.indexes = map[int][]*filter.Index{}
	}
	c.indexes[tile] = indexes
	return indexes, nil
}

// Divisible reports whether a tile of cells of one size has chunks small enough for Window to save work.
func (c *Column) Divisible(ctx context.Context, tile int) (bool, error) {
	indexes, err := c.index(ctx, tile)
	return err == nil && indexes[0].Largest <= max(1<<17, int64(c.field.CellSize())), err
}

// Window is Parts for count cells of a Divisible tile, from first on.
func (c *Column) Window(ctx context.Context, tile int, first, count int64) ([]format.Blob, error) {
	indexes, err := c.index(ctx, tile)
	parts := make([]format.Blob, len(indexes))
	for i, index := range indexes {
		size := int64(1)
		if c.files[i].kind == fixedFile {
			size = int64(c.field.CellSize())
		}
		parts[i] = index.Window(first*size, count*size)
	}
	return parts, err
}
