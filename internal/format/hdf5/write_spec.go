package hdf5

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/filter"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// defaultCodec is what every reader has.
var defaultCodec = codec.Spec{{Name: "shuffle"}, {Name: "gzip", Args: []string{"4"}}}

// maxRun is the size of the largest contiguous array, beyond that of any file.
const maxRun = 1 << 60

// settings are the values that each name in a format.Spec's Settings can have.
var settings = map[string][]string{
	"complex":    {"r", "re", "real"}, // the name of the first member
	"layout":     {"chunked", "contiguous"},
	"references": {"object", "region", "any"}, // in the order of their datatype.RefKind
}

func checkSpec(spec format.Spec) error {
	for _, name := range slices.Sorted(maps.Keys(spec.Settings)) {
		if values := settings[name]; values == nil {
			return format.Unsupportedf("HDF5 has no setting %q; it has %q", name, slices.Sorted(maps.Keys(settings)))
		} else if !slices.Contains(values, spec.Settings[name]) {
			return fmt.Errorf("the setting %s is one of %q, not %q", name, values, spec.Settings[name])
		}
	}
	switch {
	case spec.Shards != nil:
		return format.Unsupportedf("HDF5 has no shards; ask for chunks alone")
	case spec.Settings["layout"] == "contiguous" && (spec.Chunks != nil || len(spec.Codec) > 0):
		return fmt.Errorf("a contiguous array has no chunks and no codec")
	}
	_, err := filter.Pipeline(spec.Codec, 1, 1)
	return err
}

func (t *tx) createArray(ctx context.Context, n *node, spec format.Spec) error {
	if err := checkSpec(spec); err != nil {
		return err
	}
	p := design{Spec: spec}
	var model *typeModel
	if p.own, _ = spec.Like.(*dataset); p.own != nil {
		model = &typeModel{p.own.file, p.own.stored}
		n.imitate(p.own.object)
	}
	refs := max(slices.Index(settings["references"], spec.Settings["references"]), 0)
	typ, err := t.typeFor(spec.Type, model, datatype.RefKind(refs))
	if first := spec.Settings["complex"]; spec.Type.Kind == nd.Complex && imaginaryNames[first] != "" {
		typ, err = t.complexType(spec.Type, first)
	}
	if err != nil {
		return err
	}
	p.stored, p.info = storedType{typ.Mapping, wire.Undefined}, spec.Info
	p.sameType = p.own != nil && p.own.stored.Stored == typ.Stored
	if p.space, err = t.spaceFor(spec.Shape, spec.Null); err != nil {
		return err
	}
	if err := cmp.Or(p.chooseLayout(), p.chooseFill(ctx, t.cellWriter(typ))); err != nil {
		return err
	}
	if n.array, err = t.newArrayWriter(p.dataset, typ); err != nil {
		return err
	}
	if spec.Heavy && n.array.table == nil {
		n.array.grid = runGrid(spec.Shape, min(nd.Shape(n.array.grid).Cells(), spec.Suggested.Cells()))
	}
	if n.array.twin = p.twin(); spec.Like == nil { // cells that are read back give their references as addresses
		n.array.cells.ours = t.isReferred
	}
	if n.array.d.info.MaxShape = p.space.Limits(); p.space.Max == nil && len(p.space.Shape) > 0 {
		n.array.d.info.MaxShape = growable(p.space.Shape)
	}
	return t.labelAxes(ctx, n, spec, p.own)
}

// design is a new dataset being decided on.
type design struct {
	format.Spec
	dataset
	own      *dataset // what it copies, if that is HDF5
	sameType bool     // the two are stored alike
}

func (p *design) chooseLayout() (err error) {
	size := p.stored.Stored.Size
	p.layout = message.Layout{Class: message.Contiguous, Addr: wire.Undefined, Size: p.Shape.Bytes(size), CellSize: int64(size)}
	if !p.chunked() {
		if p.info.Chunks = nil; p.layout.Size > maxRun {
			return format.Markf(format.ErrLimit, "shape %v is too large to be contiguous; ask for chunks", p.Shape)
		}
		if (p.own != nil || p.MaxShape != nil) && len(p.space.Shape) > 0 { // which says that it is not meant to grow
			p.space.Max = p.space.Shape
		}
		return nil
	}
	p.layout.Class = message.Chunked
	p.chooseChunks()
	if bytes := p.layout.Chunks.Bytes(size); bytes > index.MaxChunk {
		return format.Markf(format.ErrLimit, "chunks of %v take %d bytes, and HDF5 before 2.0 reads only those under 4 GiB; ask for smaller ones", p.layout.Chunks, bytes)
	}
	p.info.Chunks = p.layout.Chunks
	p.pipeline, err = p.choosePipeline()
	return err
}

// model is the Info of what is copied, or nil if that says nothing of how to store it.
func (p *design) model() *format.Info {
	if p.Like == nil || p.own != nil && p.own.virtual != nil {
		return nil
	}
	return p.Like.Info()
}

func (p *design) chunked() bool {
	model, layout := p.model(), p.Settings["layout"]
	switch {
	case len(p.space.Shape) == 0: // HDF5 has no other way for a scalar
		return false
	case p.MaxShape != nil && !slices.Equal(p.MaxShape, p.Shape):
		return true
	case layout != "" || p.Chunks != nil || len(p.Codec) > 0:
		return layout != "contiguous"
	case p.layout.Size > maxRun:
		return true
	case model == nil || p.own == nil && model.Chunks == nil: // only chunks can have a checksum
		return p.Codec == nil || p.Shape[0] == 0
	}
	return model.Chunks != nil || p.own != nil && !slices.Equal(p.own.space.Limits(), p.own.space.Shape)
}

// chooseChunks also sets the maximum shape. A copy of HDF5 keeps its own, since that
// is netCDF's mark of an unlimited dimension. Any other array can take more rows.
func (p *design) chooseChunks() {
	shape, size := p.Shape, p.stored.Stored.Size
	limits := slices.Clone(shape)
	whole := p.own != nil && slices.Equal(p.own.space.Shape, shape)
	for i, n := range shape {
		if p.MaxShape != nil {
			limits[i] = p.MaxShape[i]
		} else if whole {
			limits[i] = p.own.space.Limits()[i]
		} else if i == 0 || n == 0 {
			limits[i] = wire.Unlimited
		}
	}
	chunks, model := p.Chunks, p.model()
	inherited := chunks == nil && model != nil && len(model.Chunks) == len(shape) && model.Chunks.Bytes(size) <= index.MaxChunk
	if inherited {
		chunks = model.Chunks
	} else if chunks == nil && p.Suggested != nil {
		chunks = p.Suggested
	} else if chunks == nil {
		chunks = nd.DefaultChunks(shape, weight(p.stored.Mapping))
	}
	chunks = slices.Clone(chunks)
	// libhdf5 makes no chunk longer than its axis can be.
	for i, limit := range limits {
		switch {
		case limit == wire.Unlimited || chunks[i] <= limit || inherited && whole:
		case p.Chunks != nil && p.MaxShape == nil:
			limits[i] = chunks[i]
		default:
			chunks[i] = max(limit, 1)
		}
	}
	p.layout.Chunks, p.space.Max = chunks, limits
}

// weight is about how much memory a cell takes, with what it points to.
func weight(m datatype.Mapping) int {
	const valuePerSpan = 8 // times the span's own size
	if m.Type.HasSpans() {
		return valuePerSpan * m.Type.Size
	}
	return max(m.Type.Size, m.Stored.Size)
}

func (p *design) choosePipeline() (message.Pipeline, error) {
	build := func(spec codec.Spec) (message.Pipeline, error) {
		return filter.Pipeline(spec, p.stored.Stored.Size, p.layout.Chunks.Bytes(p.stored.Stored.Size))
	}
	model := p.model()
	// libhdf5 does not let cells that vary in length have fletcher32.
	spans := p.stored.Type.HasSpans()
	checked := func(pipeline message.Pipeline) message.Pipeline {
		if spans || len(pipeline) == message.MaxFilters || filter.Chain(pipeline, 0, p.stored.Stored.Size).Checks() {
			return pipeline
		}
		return append(pipeline, message.Filter{ID: filter.Fletcher32})
	}
	switch {
	case len(p.Codec) > 0 && p.Like != nil && (model == nil || model.Codec.MayCheck()): // a virtual dataset's sources may
		asked, err := build(p.Codec)
		return checked(asked), err
	case p.Codec != nil:
		return build(p.Codec)
	case p.sameType && model != nil && slices.Equal(model.Chunks, p.layout.Chunks):
		return p.own.pipeline, nil // as it is, with any filter that is unknown here
	case model == nil || model.Codec == nil:
	case p.own != nil:
		if kept, err := build(model.Codec); err == nil {
			return kept, nil
		}
	case model.Chunks != nil:
		kept, err := build(model.Codec)
		if err != nil { // perhaps for a checksum that HDF5 lacks
			kept, err = build(model.Codec.WithoutChecksums())
		}
		// Whoever turns another format into HDF5 may have no plugins.
		if err == nil && filter.Stock(kept) && (!spans || model.Codec.WithoutChecksums().MayCheck()) {
			return checked(kept), nil
		}
	}
	return build(defaultCodec)
}

func (p *design) chooseFill(ctx context.Context, cells cellWriter) error {
	p.fill = message.Fill{WriteTime: message.FillIfSet}
	if p.own != nil && p.own.fill.Version > 0 {
		if p.fill = p.own.fill; !p.sameType || p.Type.HasSpans() {
			p.fill.Value = nil
		}
	}
	if p.fill.AllocTime = message.AllocLate; p.layout.Class == message.Chunked {
		p.fill.AllocTime = message.AllocByChunk
	}
	if p.info.Type = cells.Type; p.Fill.Type.Kind == nd.Invalid {
		return nil
	}
	if p.fill.Undefined = false; p.fill.WriteTime == message.FillNever {
		p.fill.WriteTime = message.FillIfSet
	}
	if most := math.MaxUint16 - 6; cells.Stored.Size > most {
		return format.Markf(format.ErrLimit, "HDF5 holds a fill value of at most %d bytes", most)
	}
	fill, err := p.Fill.Convert(cells.Type)
	if err != nil || p.own == nil && fill.Type.IsSpan() && len(fill.Heap.Bytes) == 0 { // as with none
		p.info.Fill = nd.Array{}
		return err
	}
	if p.info.Fill = fill; !hasReferences(fill.Type) {
		p.fill.Value, err = cells.encodeAny(ctx, fill)
	}
	return err
}

// twin is the dataset being copied, if the two are cut alike and read alike where nothing is stored.
func (p *design) twin() *dataset {
	own := p.own
	if !p.sameType || own.virtual != nil || own.bytes != nil || !slices.Equal(own.info.Shape, p.Shape) ||
		own.layout.Addr != wire.Undefined && !slices.Equal(own.layout.Chunks, p.layout.Chunks) {
		return nil
	}
	theirs, ours := own.info.Fill, p.info.Fill
	if theirs.Type.Kind != ours.Type.Kind || !bytes.Equal(theirs.Data, ours.Data) || theirs.Heap != nil && !bytes.Equal(theirs.Heap.Bytes, ours.Heap.Bytes) {
		return nil
	}
	return own
}

// labelAxes stores the names and the origin of a new array's axes as attributes.
func (t *tx) labelAxes(ctx context.Context, n *node, spec format.Spec, own *dataset) error {
	var attrs []format.Attr
	if len(spec.Dims) > 0 && (own == nil || !slices.Equal(own.info.Dims, spec.Dims)) { // or else it is copied with the others
		attrs = append(attrs, format.Attr{Name: labelsAttr, Value: nd.From(spec.Dims)})
	}
	if slices.ContainsFunc(spec.Origin, func(v int64) bool { return v != 0 }) {
		attrs = append(attrs, format.Attr{Name: originAttr, Value: nd.From(spec.Origin)})
	}
	for _, a := range attrs {
		added, err := t.setAttr(ctx, n, a)
		if err != nil {
			return err
		}
		added.asked = true
	}
	return nil
}
