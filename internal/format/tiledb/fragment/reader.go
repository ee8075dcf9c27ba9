package fragment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/storage"
)

// Reader reads a fragment's metadata when asked for it, and keeps none. Its
// files are open only while the process has room for them. It is safe for concurrent use.
type Reader struct {
	*Fragment
	mu    sync.Mutex
	files map[string]*storage.Lazy
}

// Open makes a reader. It reads nothing yet.
func (f *Fragment) Open() *Reader { return &Reader{Fragment: f} }

// Close closes the reader's files, and so ends its columns.
func (r *Reader) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, file := range r.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func (r *Reader) file(name string) *storage.Lazy {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files == nil {
		r.files = map[string]*storage.Lazy{}
	}
	if r.files[name] == nil {
		r.files[name] = storage.NewLazy(ownFiles{r.source.Store, r.Fragment}, r.Dir+"/"+name)
	}
	return r.files[name]
}

// ownFiles opens a fragment's files, and says so if a writer is why one is missing.
type ownFiles struct {
	storage.Store
	of *Fragment
}

func (o ownFiles) Open(ctx context.Context, name string) (storage.Reader, error) {
	r, err := o.Store.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) && o.of.source.Withdrawn(ctx, o.of.Name) {
		return nil, format.Changedf("the array was removed, replaced or vacuumed after it was opened; open it again")
	}
	return r, err
}

// fail names the fragment in an error.
func (f *Fragment) fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("fragment %s: %w", f.Name.Text, err)
}

// record starts on the generic tile at an offset of the metadata file. A failure is the record's first fault.
func (r *Reader) record(ctx context.Context, offset uint64) *wire.Reader {
	file, record := r.file(MetadataFile), new(wire.Reader)
	err := file.Pin(ctx)
	if err == nil {
		record.Rest, err = filter.UnsealAt(ctx, file, offset, uint64(file.Size()), r.source.Key)
	}
	if err != nil {
		record.Fail(err)
	}
	return record
}

// recordSize is how many bytes [Reader.record] would give.
func (r *Reader) recordSize(ctx context.Context, offset uint64) (uint64, error) {
	file := r.file(MetadataFile)
	if err := file.Pin(ctx); err != nil {
		return 0, err
	}
	return filter.SizeAt(ctx, file, offset, uint64(file.Size()))
}

func (r *Reader) legacy(ctx context.Context) (*legacy, error) {
	again := *r.Fragment
	return again.loadLegacy(ctx)
}

// list reads one of a slot's lists of numbers. It has one for each tile, or if optional may be empty.
func (r *Reader) list(ctx context.Context, kind, slot int, optional bool) (list []uint64, err error) {
	if r.Version <= 2 {
		l, err := r.legacy(ctx)
		if err != nil {
			return nil, err
		}
		list = l.lists[kind][slot]
	} else if slot < len(r.lists[kind]) {
		record := r.record(ctx, r.lists[kind][slot])
		list, err = record.List(), record.Err()
	}
	if err == nil && len(list) != r.Tiles() && (len(list) > 0 || !optional) {
		err = format.Corruptf("its metadata lists %d tiles, not %d", len(list), r.Tiles())
	}
	return list, err
}

// Bounds is, for each dimension, the lowest and highest coordinate of each tile
// of a sparse fragment in turn. They are the leaves of its R-tree:
//
//	u32 dimensions (before 5), u32 fanout, u8 type (before 5), u32 levels, then from the root: u64 count, boxes
func (r *Reader) Bounds(ctx context.Context) ([]format.Column, error) {
	var record *wire.Reader
	if r.Version <= 2 {
		l, err := r.legacy(ctx)
		if err != nil {
			return nil, r.fail(err)
		}
		record = &wire.Reader{Rest: l.bounds}
	} else {
		record = r.record(ctx, r.rtree)
		r.skipToLeaves(record)
	}
	dims := r.Schema.Dims
	bounds := make([]format.Column, len(dims))
	for i := range dims {
		bounds[i].Size = dims[i].CellSize()
		bounds[i].Data = make([]byte, 0, min(2*r.Tiles()*bounds[i].Size, len(record.Rest)))
	}
	for tile := 0; tile < r.Tiles() && record.Err() == nil; tile++ {
		for i := range dims {
			ends := dims[i].ReadRange(record)
			bounds[i].Add(ends.Lo)
			bounds[i].Add(ends.Hi)
		}
	}
	return bounds, r.fail(record.Err())
}

func (r *Reader) skipToLeaves(record *wire.Reader) {
	if record.U32(); r.Version < 5 {
		record.Bytes(5)
	}
	boxes := 0
	for range record.Count(4, 8) {
		for ; boxes > 0; boxes-- {
			for i := range r.Schema.Dims {
				r.Schema.Dims[i].ReadRange(record)
			}
		}
		boxes = record.Count(8, 2*len(r.Schema.Dims))
	}
	if boxes != r.Tiles() {
		record.Failf("its R-tree has %d leaves for %d tiles", boxes, r.Tiles())
	}
}

// Stats is the stored statistics of one slot, an entry a tile. Each is empty if
// the fragment lacks it. Nulls are left out of the others. Where a sum is NaN or
// at its limit, libtiledb's Min and Max of floats may be wrong.
type Stats struct {
	Min, Max format.Column
	Sums     []uint64 // the bits of an int64, uint64 or float64
	Nulls    []uint64
}

// Stats reads the statistics of a slot of single numbers. Those of other fields
// are not to be trusted, and come back empty.
func (r *Reader) Stats(ctx context.Context, slot int) (s Stats, err error) {
	f := r.field(slot, nil)
	if r.Version < 11 || f.Count != 1 || !f.Type.IsNumber() {
		return s, nil
	}
	for kind, column := range map[int]*format.Column{minima: &s.Min, maxima: &s.Max} {
		record := r.record(ctx, r.lists[kind][slot])
		fixed, _ := record.U64(), record.U64()
		*column = format.Column{Size: f.CellSize(), Data: record.Bytes(fixed)}
		if fixed > 0 && column.Len() != r.Tiles() {
			record.Failf("its statistics list %d tiles, not %d", column.Len(), r.Tiles())
		}
		if record.Err() != nil {
			return s, r.fail(record.Err())
		}
	}
	if s.Sums, err = r.list(ctx, sums, slot, true); err == nil && f.Nullable {
		s.Nulls, err = r.list(ctx, nullCounts, slot, true)
	}
	return s, r.fail(err)
}

// Sums is the Sums of a slot that has [Reader.Stats].
func (r *Reader) Sums(ctx context.Context, slot int) ([]uint64, error) {
	list, err := r.list(ctx, sums, slot, false)
	return list, r.fail(err)
}

// Conditions lists the deletes that DeleteTimeSlot accounts for, each as "__commits/NAME.del".
func (r *Reader) Conditions(ctx context.Context) ([]string, error) {
	if r.Version < 16 || r.Domain == nil {
		return nil, nil
	}
	record := r.record(ctx, r.conditions)
	markers := make([]string, record.Count(8, 8))
	for i := range markers {
		markers[i] = record.Text(8)
	}
	return markers, r.fail(record.Err())
}
