package fragment

import (
	"context"
	"errors"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/storage"
)

// Writer writes the files of one fragment. It does not commit it. Split is safe
// for concurrent use; Put takes one tile at a time, in order.
type Writer struct {
	Layout
	// Conditions is set, before Finish, to the deletes that DeleteTimeSlot accounts for.
	Conditions []string

	source    *Source
	dir       string
	name      Name
	slots     []*slotWriter // nil for those that store nothing
	files     []storage.Writer
	tiles     int
	lastCells int
	bounds    [][]schema.Range // of each sparse tile
}

// slotWriter gathers the metadata of one slot.
type slotWriter struct {
	*field
	isDim bool
	files [fileKinds]storage.Writer
	sizes [fileKinds]uint64
	lists [listKinds][]uint64 // for minima and maxima, the offsets of values that vary
	ends  [2][]byte           // the values of minima and maxima
	total total
}

// tile is what Split hands to Put.
type tile struct {
	cells     int
	summaries []summary // by slot
	sizes     []uint64  // of variable-length values, by slot
}

// Create starts a fragment in dir, of the version that its name has.
func Create(ctx context.Context, source *Source, dir string, name Name, layout Layout) (_ *Writer, err error) {
	layout.Version = name.Version
	w := &Writer{Layout: layout, source: source, dir: dir, name: name, slots: make([]*slotWriter, layout.Slots())}
	for slot := range w.slots {
		if slot == w.coordsSlot() || slot > w.coordsSlot() && !w.Schema.Sparse {
			continue
		}
		s := &slotWriter{field: w.field(slot, source.Key), isDim: slot > w.coordsSlot() && slot < w.TimeSlot()}
		w.slots[slot] = s
		for kind, c := range s.codecs {
			if c == nil {
				continue
			}
			file, err := source.Store.Create(ctx, dir+"/"+s.fileName(kind))
			if err != nil {
				w.Abort()
				return nil, err
			}
			s.files[kind], w.files = file, append(w.files, file)
		}
	}
	return w, nil
}

// Name is the fragment's name.
func (w *Writer) Name() Name { return w.name }

// Files counts the files of the finished fragment.
func (w *Writer) Files() int { return len(w.files) + 1 }

// Tiles counts the tiles that were put.
func (w *Writer) Tiles() int { return w.tiles }

// Split turns a tile into parts to encode, which may share its memory. The cells
// are by slot; those of slots that store nothing are ignored. runs is the cells
// that count towards the statistics, or nil for all.
func (w *Writer) Split(cells []format.Column, runs Runs) *format.Payload {
	t := &tile{summaries: make([]summary, len(w.slots)), sizes: make([]uint64, len(w.slots))}
	p := &format.Payload{Tag: t}
	if runs == nil {
		runs = func(yield func(int, int) bool) { yield(0, t.cells) }
	}
	for slot, s := range w.slots {
		if s == nil {
			continue
		}
		c := cells[slot]
		t.cells = c.Len()
		t.summaries[slot] = s.summarize(c, runs)
		if !s.Varies() {
			p.Parts = append(p.Parts, format.Part{Data: c.Data, Codec: s.chain(fixedFile)})
		} else {
			t.sizes[slot] = c.Offsets[t.cells] - c.Offsets[0]
			p.Parts = append(p.Parts, s.splitVarying(c)...)
		}
		if s.Nullable {
			if c.Valid == nil {
				c.Valid = slices.Repeat([]byte{1}, t.cells)
			}
			p.Parts = append(p.Parts, format.Part{Data: c.Valid, Codec: s.chain(validityFile)})
		}
	}
	return p
}

func (f *field) splitVarying(c format.Column) []format.Part {
	offsets, values := schema.OpenOffsets(c)
	if f.packed { // the offsets' tile has no chunks
		strings := codec.Chain{f.codecs[varyingFile].Packed(len(offsets))}
		return []format.Part{{Data: make([]byte, 8)}, {Data: slices.Concat(recast.Slice[byte](offsets), values), Codec: strings}}
	}
	cut := codec.Chain{f.codecs[varyingFile].CutAt(offsets)}
	return []format.Part{{Data: recast.Slice[byte](offsets), Codec: f.chain(fixedFile)}, {Data: values, Codec: cut}}
}

// Takes reports whether the tiles of c can be put as they are, given Moved.
// They must be of the fragment's only field, hold single numbers, and have what checksums it would give them.
func (w *Writer) Takes(c *Column) bool {
	s := w.slots[0]
	return len(w.Schema.Attrs) == 1 && !w.Schema.Sparse && !s.Nullable && !c.field.Nullable && s.Enum == "" &&
		s.Count == 1 && s.Type.IsNumber() && c.field.Type == s.Type && c.fragment.Version >= 11 &&
		s.codecs[fixedFile].Same(c.field.codecs[fixedFile]) && !c.lacksChecksums()
}

// Moved is the Tag for the payload of a tile that moves undecoded, from a fragment with these statistics.
func (w *Writer) Moved(from Stats, index int) (any, error) {
	if index >= min(from.Min.Len(), from.Max.Len(), len(from.Sums)) {
		return nil, format.Corruptf("a fragment lacks the statistics of tile %d", index)
	}
	s := summary{min: from.Min.Cell(index), max: from.Max.Cell(index), sum: from.Sums[index]}
	return &tile{summaries: []summary{s}, sizes: []uint64{0}}, nil
}

// Put finds the places for a tile whose parts are now encoded, and returns the function that writes them.
func (w *Writer) Put(p *format.Payload) func(ctx context.Context) error {
	type placed struct {
		file   storage.Writer
		offset int64
	}
	t, places := p.Tag.(*tile), make([]placed, 0, len(p.Parts))
	var bounds []schema.Range
	for slot, s := range w.slots {
		if s == nil {
			continue
		}
		for kind, list := range [fileKinds]int{fixedOffsets, varyingOffsets, validityOffsets} {
			if s.files[kind] != nil {
				s.lists[list] = append(s.lists[list], s.sizes[kind])
				places = append(places, placed{s.files[kind], int64(s.sizes[kind])})
				s.sizes[kind] += uint64(len(p.Parts[len(places)-1].Data))
			}
		}
		if s.isDim {
			bounds = append(bounds, schema.Range{Lo: t.summaries[slot].min, Hi: t.summaries[slot].max})
		}
		s.note(t.summaries[slot], t.sizes[slot])
	}
	if w.tiles, w.lastCells = w.tiles+1, t.cells; bounds != nil {
		w.bounds = append(w.bounds, bounds)
	}
	return func(ctx context.Context) error {
		for i, place := range places {
			if err := place.file.WriteAt(ctx, p.Parts[i].Data, place.offset); err != nil {
				return err
			}
		}
		return nil
	}
}

// note adds a tile's entries to the slot's lists.
func (s *slotWriter) note(sum summary, varyingSize uint64) {
	s.total.add(s.field, sum)
	if s.Varies() {
		s.lists[varyingSizes] = append(s.lists[varyingSizes], varyingSize)
	}
	if s.summed() {
		s.lists[sums] = append(s.lists[sums], sum.sum)
	}
	if s.Nullable {
		s.lists[nullCounts] = append(s.lists[nullCounts], sum.nulls)
	}
	if s.ordered() && !s.isDim {
		least, most := s.field.ends(sum)
		for i, value := range [][]byte{least, most} {
			if s.Varies() {
				s.lists[minima+i] = append(s.lists[minima+i], uint64(len(s.ends[i])))
			}
			s.ends[i] = append(s.ends[i], value...)
		}
	}
}

// Finish makes the fragment's files durable, after every write. domain is the box
// that a dense fragment covers; a sparse one finds its own, and needs a tile.
// each runs the files' commits side by side.
func (w *Writer) Finish(ctx context.Context, domain []schema.Range,
	each func(context.Context, int, func(context.Context, int) error) error) (*Fragment, error) {
	if w.tiles == 0 {
		return nil, errors.New("a fragment needs at least one tile")
	}
	metadata, footer, err := w.metadata(domain)
	if err != nil {
		return nil, err
	}
	err = each(ctx, w.Files(), func(ctx context.Context, i int) error {
		if i == len(w.files) {
			return storage.WriteFile(ctx, w.source.Store, w.dir+"/"+MetadataFile, metadata, storage.Condition{})
		}
		return w.files[i].Commit(ctx, storage.Condition{})
	})
	if err != nil {
		return nil, err
	}
	own := *w.source
	own.Schema = func(context.Context, string) (*schema.Schema, error) { return w.Schema, nil }
	return Parse(ctx, &own, w.dir, w.name, footer)
}

// Abort discards the files that Finish has not made durable.
func (w *Writer) Abort() {
	for _, file := range w.files {
		file.Abort()
	}
}

// sealer builds a file of generic tiles.
type sealer struct {
	file    wire.Writer
	version uint32
	key     *filter.Key
	err     error
}

// add adds a generic tile, and returns its place.
func (s *sealer) add(content []byte) uint64 {
	place := len(s.file)
	sealed, err := filter.Seal(content, s.version, s.key)
	s.file, s.err = append(s.file, sealed...), errors.Join(s.err, err)
	return uint64(place)
}
