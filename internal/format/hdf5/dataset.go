package hdf5

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/filter"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// dataset is a format.Dataset. It does not change once it is open.
type dataset struct {
	object
	info     format.Info
	stored   storedType
	space    message.Dataspace
	layout   message.Layout
	pipeline message.Pipeline
	fill     message.Fill

	encoding encoding        // of chunks that skipped no filter
	bytes    format.ReaderAt // what holds compact or external cells
	virtual  *virtualLayout
	key      any                     // a chunkKey
	sampled  *atomic.Pointer[sample] // set by the first read, if the file is watched
}

// chunkKey keeps the cached chunks of datasets apart, since a writer may give the place of one's to another.
type chunkKey struct {
	file *file
	addr int64
	path string
}

// encoding is how some of a dataset's chunks are stored. A pointer to it is the Tag of a format.Chunk.
type encoding struct {
	dataset *dataset
	mask    uint32 // a bit for each filter of the pipeline that they skipped
	chain   codec.Chain
}

func (d *dataset) encodingFor(mask uint32) encoding {
	chunk := codec.Chunk{Type: d.stored.Type, Shape: d.layout.Chunks}
	return encoding{d, mask, filter.Chain(d.pipeline, mask, d.stored.Stored.Size).Bind(chunk)}
}

func (d *dataset) open(ctx context.Context, via *lineage) error {
	if err := d.parse(ctx); err != nil {
		return err
	}
	d.encoding, d.sampled = d.encodingFor(0), new(atomic.Pointer[sample])
	d.info = format.Info{
		Type: d.stored.Type, Shape: shapeOf(d.space), Null: d.space.Null,
		Chunks: d.layout.Chunks, Codec: d.encoding.chain.Spec(), MaxShape: d.space.Limits(), Lossy: d.encoding.chain.Lossy(),
	}
	d.info.Settings = d.settings()
	if err := d.readAxes(ctx); err != nil {
		return err
	}
	if err := d.readFill(ctx); err != nil {
		return err
	}
	switch l := &d.layout; {
	case l.Class == message.Compact:
		d.bytes = &format.Inline{Data: l.Data}
	case l.Class == message.Virtual:
		return d.openVirtual(ctx, via)
	case l.Class == message.Chunked:
		d.key = chunkKey{d.file, d.header.Addr, d.path}
		if l.Version > 3 { // PureHDF up to 2.1.2 always wrote 4, and libhdf5 before 2.0 goes by the type
			l.CellSize = int64(d.stored.Stored.Size)
		}
		size := max(d.stored.Stored.Size, d.stored.Type.Size)
		if len(l.Chunks) != len(d.space.Shape) || l.CellSize != int64(d.stored.Stored.Size) || l.Chunks.Bytes(size) == math.MaxInt64 {
			return format.Corruptf("chunks of %v cells of %d bytes do not suit shape %v and cells of %d",
				l.Chunks, l.CellSize, d.space.Shape, d.stored.Stored.Size)
		}
	case d.header.Find(header.ExternalFiles) != nil:
		return d.openExternal(ctx)
	}
	return nil
}

func (d *dataset) parse(ctx context.Context) error {
	sizes := d.file.source.Sizes
	data, err := d.message(ctx, header.Dataspace)
	if err == nil {
		d.space, err = message.ParseDataspace(sizes, data)
	}
	if err == nil {
		data, err = d.message(ctx, header.Layout)
	}
	if err == nil {
		d.layout, err = message.ParseLayout(sizes, data)
	}
	if err != nil || d.layout.Class != message.Chunked {
		return err
	}
	if data, err = d.message(ctx, header.Pipeline); data != nil {
		d.pipeline, err = message.ParsePipeline(data)
	}
	return err
}

func (d *dataset) readFill(ctx context.Context) error {
	kind, parse := header.Fill, message.ParseFill
	if d.header.Find(kind) == nil {
		kind, parse = header.OldFill, message.ParseOldFill
	}
	data, err := d.message(ctx, kind)
	if data != nil {
		d.fill, err = parse(data)
	}
	// libhdf5 does not use a value that is never to be written, and h5py then gives zeros.
	const never = 1
	if err != nil || len(d.fill.Value) == 0 || d.fill.WriteTime == never && d.layout.Class != message.Virtual {
		return err
	}
	d.info.Fill, err = decodeCells(d.file.cellReader(ctx), d.stored, nil, d.fill.Value)
	return err
}

// The attributes that give a dataset's Dims, as libhdf5's high-level library has them, and its Origin.
const labelsAttr, originAttr = "DIMENSION_LABELS", "NDSLAB_ORIGIN"

// readAxes names the axes, if each has a name of its own, and finds their origin.
func (d *dataset) readAxes(ctx context.Context) error {
	labels, err := perAxis[string](ctx, d, labelsAttr)
	if len(slices.Compact(slices.Sorted(slices.Values(labels)))) == len(labels) && !slices.Contains(labels, "") {
		d.info.Dims = labels
	}
	if err == nil {
		d.info.Origin, err = perAxis[int64](ctx, d, originAttr)
	}
	return format.UnlessDamage(err)
}

// perAxis is the values of an attribute that has one of type T for each axis, or else nil.
func perAxis[T nd.Element](ctx context.Context, d *dataset, name string) ([]T, error) {
	a, err := d.attribute(ctx, name)
	if a == nil || err != nil {
		return nil, err
	}
	a.cells = d.file.cellReader(ctx)
	value, err := a.value(ctx)
	if err != nil || value.Type.Kind != nd.TypeOf[T]().Kind || a.space.Null || a.space.Cells() != int64(len(d.space.Shape)) {
		return nil, err
	}
	return nd.Values[T](value)
}

// Attrs implements format.Object. It leaves out the one that Info gives as the origin.
func (d *dataset) Attrs(ctx context.Context) ([]format.Attr, error) {
	attrs, err := d.object.Attrs(ctx)
	return slices.DeleteFunc(attrs, func(a format.Attr) bool { return a.Name == originAttr && d.info.Origin != nil }), err
}

// Info implements format.Dataset.
func (d *dataset) Info() *format.Info { return &d.info }

// Plan implements format.Dataset.
func (d *dataset) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	if d.file.watch != nil {
		defer p.Confirm(d.file.watch.Watch, func(ctx context.Context) error { return d.confirmCells(ctx, sel) })
		if x, ok := d.bytes.(*externalFiles); ok {
			defer p.Confirm(nil, x.unchanged)
		}
		if err := d.sampleCells(ctx); err != nil {
			return err
		}
	}
	switch {
	case d.virtual != nil:
		return d.virtual.plan(sel, p)
	case d.bytes == nil && d.layout.Addr == wire.Undefined:
		return p.Fill(sel.Shape().All(), d.info.Fill)
	case d.layout.Class == message.Chunked:
		return d.planChunks(ctx, sel, p)
	}
	return d.planRun(ctx, sel, p)
}

// assemble is the Assemble of a chunk whose cells are not plain.
func (d *dataset) assemble(ctx context.Context, cells nd.Array, want nd.Selection, parts [][]byte) error {
	return d.stored.Convert(d.file.cellReader(ctx), cells, want, parts[0])
}

// chunk starts a chunk of this dataset.
func (d *dataset) chunk(origin []int64, shape nd.Shape, e *encoding) format.Chunk {
	c := format.Chunk{Origin: origin, Shape: shape, Type: d.info.Type, Tag: e}
	if d.file.watch != nil {
		c.Key = d.key
	}
	if !d.stored.Plain() {
		c.Assemble = d.assemble
		if d.info.Type.HasSpans() {
			c.Weigh = func(parts [][]byte) int64 { return d.stored.Stored.Weigh(parts[0], d.file.source.Size()) }
		}
	}
	return c
}

// index opens the index of a chunked dataset that has an address.
func (d *dataset) index(ctx context.Context) (index.Index, error) {
	return index.Open(ctx, d.file.source, &d.layout, d.space)
}

// StoredSize implements format.Object. Like libhdf5's, it leaves out what variable-length cells point to.
func (d *dataset) StoredSize(ctx context.Context) (total int64, err error) {
	switch {
	case d.virtual != nil || d.bytes == nil && d.layout.Addr == wire.Undefined:
		return 0, nil
	case d.layout.Class != message.Chunked:
		return d.info.Shape.Bytes(d.stored.Stored.Size), nil
	}
	x, err := d.index(ctx)
	if err != nil {
		return 0, err
	}
	err = x.Walk(ctx, func(_ []int64, e index.Entry) error {
		total += e.Size
		return nil
	})
	return total, err
}

// Details implements format.Object.
func (d *dataset) Details(ctx context.Context) ([]format.Detail, error) {
	details := d.details()
	add := func(name string, value any) { details = append(details, format.Detail{Name: name, Value: value}) }
	add("stored type", d.stored.Stored.String())
	if d.stored.committed != wire.Undefined {
		if path, err := d.file.pathOf(ctx, d.stored.committed); err == nil && path != "" {
			add("named type", path)
		}
	}
	if limits := d.space.Limits(); !slices.Equal(limits, d.space.Shape) {
		lengths := make([]any, len(limits))
		for i, n := range limits {
			if lengths[i] = n; n == wire.Unlimited {
				lengths[i] = "unlimited"
			}
		}
		add("maximum shape", lengths)
	}
	add("layout", d.layout.Class.String())
	if d.layout.Class == message.Chunked {
		add("chunk index", d.layout.Index.String())
	}
	if x, ok := d.bytes.(*externalFiles); ok {
		add("external files", x.names())
	}
	if d.virtual != nil {
		add("sources", d.virtual.names())
	}
	return details, ctx.Err()
}

// Column implements format.Dataset. The members of records are stored together.
func (*dataset) Column(string) (format.Dataset, error) { return nil, format.ErrNoObject }

// Stamps implements format.Dataset. Its file changes as a whole.
func (*dataset) Stamps(context.Context, nd.Selection) (map[string]string, error) { return nil, nil }
