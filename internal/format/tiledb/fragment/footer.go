// Package fragment reads and writes TileDB's fragments: their names, their
// footers, the metadata that those point to, and the tiles of their fields.
package fragment

import (
	"context"
	"errors"
	"io/fs"
	"math"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/storage"
)

// File names.
const (
	MetadataFile = "__fragment_metadata.tdb"
	LegacySchema = "__array_schema.tdb" // the schema of fragments before version 10
)

// Source is what the fragments of one array share.
type Source struct {
	Store storage.Store
	Key   *filter.Key
	// Schema loads the schema in the file of this name.
	Schema func(ctx context.Context, file string) (*schema.Schema, error)
	// Withdrawn tells a fragment that a writer has taken away from one that has lost a file.
	Withdrawn func(ctx context.Context, name Name) bool
}

// Fragment is the footer of a fragment. It holds no file open, and never changes.
type Fragment struct {
	Layout
	Name   Name
	Dir    string
	Dense  bool
	Domain []schema.Range // around the written cells; nil if there are none

	source    *Source
	tiles     uint64 // of a sparse fragment
	lastCells uint64 // in its last tile
	sizes     [fileKinds][]uint64

	// Where generic tiles lie in the metadata file.
	rtree, conditions uint64
	lists             [listKinds][]uint64
}

// The lists that each slot has, an entry a tile, in the order of the footer.
const (
	fixedOffsets = iota
	varyingOffsets
	varyingSizes
	validityOffsets
	minima
	maxima
	sums
	nullCounts
	listKinds
)

// footerGuess covers the footer of an array of a few dozen fields, so that one read fetches it.
const footerGuess = 4 << 10

// Load reads the footer of the fragment in dir.
func Load(ctx context.Context, source *Source, dir string, name Name) (*Fragment, error) {
	f := &Fragment{Name: name, Dir: dir, source: source}
	if name.Version <= 2 {
		_, err := f.loadLegacy(ctx)
		return f, err
	}
	file, err := source.Store.Open(ctx, dir+"/"+MetadataFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tail := func(n uint64) ([]byte, error) {
		if n > min(uint64(file.Size()), filter.MaxGeneric) {
			return nil, format.Corruptf("a footer of %d bytes in a file of %d", n, file.Size())
		}
		b := make([]byte, n)
		return b, file.ReadAt(ctx, b, file.Size()-int64(n))
	}
	size, err := fixedFooterSize(ctx, source, name.Version)
	if err != nil {
		return nil, err
	}
	var footer []byte
	if size == 0 {
		guess := int64(footerGuess)
		if source.Store.Traits().Requests == 0 {
			guess /= 8 // another read costs little
		}
		if footer, err = tail(uint64(max(min(file.Size(), guess), 8))); err != nil {
			return nil, err
		}
		size = min(recast.Bits(footer[len(footer)-8:]), math.MaxUint32) + 8
	}
	if size > uint64(len(footer)) {
		if footer, err = tail(size); err != nil {
			return nil, err
		}
	} else {
		footer = append([]byte(nil), footer[uint64(len(footer))-size:]...) // the fragment keeps no more than it needs
	}
	return Parse(ctx, source, dir, name, footer)
}

// fixedFooterSize is the size of a footer that does not state it, or else 0.
func fixedFooterSize(ctx context.Context, source *Source, version uint32) (uint64, error) {
	if version >= 10 {
		return 0, nil
	}
	s, err := source.Schema(ctx, LegacySchema)
	if err != nil {
		return 0, err
	}
	size := 4 + 1 + 1 + 8 + 8 + 8
	for _, dim := range s.Dims {
		if dim.Varies() {
			return 0, nil
		}
		size += 2 * dim.Type.Size()
	}
	switch slots := (Layout{Schema: s, Version: version}).Slots(); {
	case version < 5:
		size += 8 * (2*slots + 3*len(s.Attrs))
	case version < 7:
		size += 8 * 5 * slots
	default:
		size += 8 * 7 * slots
	}
	return uint64(size), nil
}

// Parse reads a footer, and keeps its memory. The numbers say from which version a field exists.
//
//	u32 version, u64 + schema file (10), u8 dense, u8 empty, domain, u64 sparse tiles, u64 cells in the last,
//	u8 timed (14), u8 marked (15), for each kind of file a u64 size a slot,
//	u64 place of the R-tree, for each kind of list a u64 place a slot,
//	u64 place of the fragment's statistics (12), u64 place of its processed conditions (16)
func Parse(ctx context.Context, source *Source, dir string, name Name, footer []byte) (_ *Fragment, err error) {
	f, r := &Fragment{Name: name, Dir: dir, source: source}, &wire.Reader{Rest: footer}
	file := LegacySchema
	if f.Version = r.U32(); f.Version > schema.Newest {
		return nil, format.Unsupportedf("it has format version %d; ndslab reads 1 to %d", f.Version, schema.Newest)
	} else if f.Version < 3 {
		r.Failf("a footer of version %d", f.Version)
	} else if f.Version >= 10 {
		file = r.Text(8)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	if f.Schema, err = source.Schema(ctx, file); err != nil {
		return nil, err
	}
	f.Dense = r.Bool()
	if empty := r.Bool(); empty {
		return f, r.Err()
	}
	f.Domain, f.tiles, f.lastCells = f.Schema.ReadRanges(r), r.U64(), r.U64()
	f.Timed, f.Marked = f.Version >= 14 && r.Bool(), f.Version >= 15 && r.Bool()
	slots, varying := f.Slots(), f.Slots()
	if f.Version < 5 {
		varying = len(f.Schema.Attrs)
	}
	f.sizes[fixedFile], f.sizes[varyingFile] = r.Words(slots), r.Words(varying)
	if f.Version >= 7 {
		f.sizes[validityFile] = r.Words(slots)
	}
	f.rtree = r.U64()
	f.lists[fixedOffsets], f.lists[varyingOffsets], f.lists[varyingSizes] = r.Words(slots), r.Words(varying), r.Words(varying)
	for kind := validityOffsets; kind < listKinds; kind++ {
		if f.Version >= 11 || f.Version >= 7 && kind == validityOffsets {
			f.lists[kind] = r.Words(slots)
		}
	}
	if f.Version >= 16 {
		r.U64()
		f.conditions = r.U64()
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return f, f.check()
}

func (f *Fragment) check() error {
	if f.Dense && f.Schema.Sparse {
		return format.Corruptf("a dense fragment in a sparse array")
	}
	if !f.Dense && f.tiles > 0 && (f.tiles > filter.MaxGeneric/8 || f.lastCells == 0 || f.lastCells > f.Schema.Capacity) {
		return format.Corruptf("%d tiles, the last of %d cells, where the capacity is %d", f.tiles, f.lastCells, f.Schema.Capacity)
	}
	for i, r := range f.Domain {
		if dim := &f.Schema.Dims[i]; f.Dense && !dim.Holds(r) {
			return format.Corruptf("its cells lie outside the domain of dimension %q", dim.Name)
		}
	}
	return nil
}

// legacy is the metadata of a fragment of version 1 or 2, which is all in one generic tile.
type legacy struct {
	bounds []byte // of each tile
	lists  [validityOffsets][][]uint64
}

// loadLegacy fills f from its metadata, and returns the rest of that:
//
//	u32 version, u64 + domain, u64 count + bounds, u64 count + first and last cells,
//	for three kinds of list one list a slot, u64 cells in the last tile, sizes of two kinds of file
func (f *Fragment) loadLegacy(ctx context.Context) (l *legacy, err error) {
	if f.Schema, err = f.source.Schema(ctx, LegacySchema); err != nil {
		return nil, err
	}
	_, err = f.source.Store.Stat(ctx, f.Dir+"/__coords.tdb")
	if f.Dense = errors.Is(err, fs.ErrNotExist); err != nil && !f.Dense {
		return nil, err
	}
	content, err := storage.ReadFile(ctx, f.source.Store, f.Dir+"/"+MetadataFile, filter.MaxGeneric)
	if err == nil {
		content, err = filter.Unseal(content, f.source.Key)
	}
	if err != nil {
		return nil, err
	}
	r := &wire.Reader{Rest: content}
	if f.Version = r.U32(); f.Version > 2 || f.Schema.Version >= 5 {
		return nil, format.Corruptf("metadata of version %d under a name of version 2", f.Version)
	}
	if r.U64() > 0 {
		f.Domain = f.Schema.ReadRanges(&wire.Reader{Rest: append([]byte(nil), r.Bytes(uint64(f.boundsSize()))...)})
	}
	f.tiles = uint64(r.Count(8, f.boundsSize()))
	l = &legacy{bounds: r.Bytes(f.tiles * uint64(f.boundsSize()))}
	r.Bytes(uint64(r.Count(8, f.boundsSize()) * f.boundsSize()))
	counts := [...]int{f.Slots(), len(f.Schema.Attrs), len(f.Schema.Attrs)}
	for kind, slots := range counts {
		for range slots {
			l.lists[kind] = append(l.lists[kind], r.List())
		}
	}
	f.lastCells = r.U64()
	for kind := range validityFile {
		f.sizes[kind] = append([]uint64(nil), r.Words(counts[kind])...)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return l, f.check()
}

// boundsSize is the bytes of a box, before version 5, when all dimensions had one type.
func (f *Fragment) boundsSize() int { return 2 * len(f.Schema.Dims) * f.Schema.Dims[0].Type.Size() }

// product is a times b, or so large that any limit refuses it.
func product(a, b uint64) uint64 {
	const huge = 1 << 60
	if b > 0 && a > huge/b {
		return huge
	}
	return a * b
}

// Tiles counts the fragment's tiles.
func (f *Fragment) Tiles() int {
	if f.Domain == nil || !f.Dense {
		return int(f.tiles)
	}
	tiles := uint64(1)
	for i, r := range f.Domain {
		dim := &f.Schema.Dims[i]
		tiles = product(tiles, dim.Index(r.Hi)/dim.TileLength()-dim.Index(r.Lo)/dim.TileLength()+1)
	}
	return int(tiles)
}

// Cells counts the cells that a tile stores.
func (f *Fragment) Cells(tile int) int {
	cells := uint64(1)
	switch {
	case f.Dense:
		for i := range f.Schema.Dims {
			cells = product(cells, f.Schema.Dims[i].TileLength())
		}
	case uint64(tile) == f.tiles-1:
		cells = product(f.lastCells, 1)
	default:
		cells = product(f.Schema.Capacity, 1)
	}
	return int(cells)
}

// StoredSize is the bytes of the fragment's data files.
func (f *Fragment) StoredSize() (total int64) {
	for _, sizes := range f.sizes {
		for _, size := range sizes {
			total += int64(size)
		}
	}
	return total
}

// From is the same fragment, to be read through another source.
func (f *Fragment) From(source *Source) *Fragment {
	same := *f
	same.source = source
	return &same
}
