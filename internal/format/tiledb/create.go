package tiledb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/nd"
)

// design is a new dense array, before it has a place.
type design struct {
	format.Spec
	like        *dense // set if Like is TileDB's
	schema      *schema.Schema
	enums       []*schema.Enumeration
	description description
	dimType     *datatype.Type // if the settings give one
}

func newDesign(ctx context.Context, spec format.Spec) (*design, error) {
	d := &design{Spec: spec, schema: schema.New()}
	if d.Type = normal(spec.Type); d.Type.Kind == nd.Runes { // as TileDB-Py stores it, and can read it
		d.Type = nd.Text
	}
	if d.Shards != nil {
		return nil, format.Unsupportedf("TileDB has no shards")
	}
	if d.like, _ = spec.Like.(*dense); d.like != nil {
		d.schema = d.like.Schema.Clone()
		d.schema.Labels = nil // they come with their files
	}
	for _, step := range []func(context.Context) error{d.chooseAttrs, d.chooseSideFilters, d.applySettings, d.chooseDims, d.chooseFill, d.keepWritten} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return d, d.schema.Check()
}

// keepsAttrs reports whether the array has the very attributes of the one that it copies.
func (d *design) keepsAttrs() bool { return d.like != nil && d.like.cell.Equal(d.Type) }

func (d *design) chooseAttrs(ctx context.Context) error {
	s := d.schema
	if d.keepsAttrs() {
		return d.keepAttrs(ctx)
	}
	s.Attrs = nil
	for i, l := range leaves(d.Type, "", 0) {
		attr, err := storeAs(l.t)
		if err != nil {
			return err
		}
		// Names that start with two underscores are TileDB's own.
		if attr.Name = l.name; !usableName(l.name) || strings.HasPrefix(l.name, "__") || s.Attr(l.name) >= 0 {
			attr.Name = "attr" + strconv.Itoa(i) + "_"
		}
		if l.name == "" && attr.Nullable { // TileDB-Py cannot read the nulls of an attribute with no name
			attr.Name = "value"
		}
		if d.like != nil && len(d.like.columns) == 1 && l.name == "" && d.like.columns[0].attr.Name != anonymous {
			attr.Name = d.like.columns[0].attr.Name
		}
		if attr.Filters, err = d.chooseFilters(&attr); err != nil {
			return err
		}
		s.Attrs = append(s.Attrs, attr)
	}
	return nil
}

func usableName(name string) bool { return utf8.ValidString(name) && !strings.Contains(name, "\x00") }

func (d *design) keepAttrs(ctx context.Context) (err error) {
	d.schema.Attrs, d.description.EmptyFill = d.like.attrs(), slices.Clone(d.like.description.EmptyFill)
	for i := range d.schema.Attrs {
		attr := &d.schema.Attrs[i]
		if attr.Name == anonymous {
			attr.Name = ""
		}
		if d.Codec == nil {
			attr.Filters = keptFilters(attr)
		} else if attr.Filters, err = askedFilters(d.Codec, attr.Filters.Checks() || d.like.Env.Key != nil); err != nil {
			return err
		}
	}
	d.enums, err = d.like.Enumerations(ctx)
	return err
}

// chooseFilters is the codec that was asked for, or that of the array being copied if TileDB has it
// and it shows damage, or the default.
func (d *design) chooseFilters(attr *schema.Field) (filter.Pipeline, error) {
	if d.Codec != nil {
		return askedFilters(d.Codec, d.Like != nil && d.Like.Info().Codec.MayCheck())
	}
	if d.Like != nil && d.Like.Info().Chunks != nil {
		p, err := filter.FromSpec(d.Like.Info().Codec)
		if err != nil { // perhaps for a checksum that TileDB lacks
			p, err = filter.FromSpec(d.Like.Info().Codec.WithoutChecksums())
		}
		if err == nil && p.Check(attr.Type, attr.Varies()) == nil && !p.Picky() && p.Checks() {
			return p, nil
		}
	}
	return defaultFilters(attr), nil
}

func (d *design) chooseSideFilters(context.Context) error {
	checkSideFiles(d.schema)
	return nil
}

func (d *design) applySettings(context.Context) error {
	s := d.schema
	order := func(o *schema.Order) func(string) error {
		return func(value string) error {
			orders := map[string]schema.Order{"row-major": schema.RowMajor, "c": schema.RowMajor, "col-major": schema.ColMajor, "f": schema.ColMajor}
			var ok bool
			if *o, ok = orders[strings.ToLower(value)]; !ok {
				return fmt.Errorf("%q is neither row-major nor col-major", value)
			}
			return nil
		}
	}
	pipeline := func(p *filter.Pipeline) func(string) error {
		return func(value string) error {
			spec, err := codec.Parse(value)
			if err == nil {
				*p, err = filter.FromSpec(spec)
			}
			return err
		}
	}
	settings := map[string]func(string) error{
		"cell_order": order(&s.CellOrder), "tile_order": order(&s.TileOrder),
		"coords_codec": pipeline(&s.Coords), "offsets_codec": pipeline(&s.Offsets), "validity_codec": pipeline(&s.Validity),
		"attribute": d.nameAttr, "dim_type": d.setDimType, enumsSetting: d.restoreEnums,
		"capacity": func(value string) (err error) {
			s.Capacity, err = strconv.ParseUint(value, 10, 63)
			return err
		},
	}
	for _, name := range slices.Sorted(maps.Keys(d.Settings)) {
		if settings[name] == nil {
			return format.Unsupportedf("TileDB has no setting %q; it has %s", name, strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
		}
		if err := settings[name](d.Settings[name]); err != nil {
			return fmt.Errorf("setting %s: %w", name, err)
		}
	}
	return nil
}

func (d *design) nameAttr(name string) error {
	switch {
	case len(d.schema.Attrs) > 1:
		return fmt.Errorf("the array has %d attributes, named as the members of its records are", len(d.schema.Attrs))
	case !usableName(name) || strings.HasPrefix(name, "__"):
		return fmt.Errorf("TileDB cannot name an attribute %q", name)
	}
	d.schema.Attrs[0].Name = name
	return nil
}

func (d *design) setDimType(name string) error {
	t, err := datatype.Parse(name)
	if d.dimType = &t; err == nil && !t.IsInteger() && !t.IsTime() {
		return fmt.Errorf("a dense array's dimensions are integers or times, not %v", t)
	}
	return err
}

func (d *design) chooseDims(context.Context) error {
	s, shape := d.schema, d.Shape
	if len(shape) == 0 || d.Null {
		one := datatype.Uint64.PutInt
		s.Current, s.Dims = nil, []schema.Field{{Name: scalarDim, Type: datatype.Uint64, Count: 1, Domain: schema.Range{Lo: one(0), Hi: one(0)}, Extent: one(1)}}
		if d.Null {
			s.Dims[0].Name = nullDim
		}
		return nil
	}
	chunks := d.Chunks
	if chunks == nil && d.Like != nil {
		chunks = d.Like.Info().Chunks
	}
	if chunks == nil {
		chunks = d.Suggested
	}
	if chunks == nil {
		chunks = nd.DefaultChunks(shape, d.Type.Size)
	}
	keepsDomain := d.like != nil && d.dimType == nil && slices.Equal(d.like.info.Origin, d.Origin) && slices.Equal(d.like.info.Shape, shape)
	if !keepsDomain {
		s.Current, s.Dims = nil, make([]schema.Field, len(shape))
	} else {
		d.description.region = d.like.written()
	}
	for i := range s.Dims {
		dim := &s.Dims[i]
		if !keepsDomain {
			if err := d.chooseDomain(i, chunks[i]); err != nil {
				return err
			}
		}
		dim.Extent = dim.Type.PutInt(int64(min(uint64(chunks[i]-1), dim.Index(dim.Domain.Hi)) + 1))
	}
	d.nameDims()
	return nil
}

// chooseDomain gives an axis its type and domain. An empty axis gets one too
// long to index, which therefore ends at its last written cell.
func (d *design) chooseDomain(axis int, tile int64) error {
	t, origin, length := datatype.Uint64, int64(0), uint64(d.Shape[axis])
	if d.Origin != nil {
		origin = d.Origin[axis]
	}
	switch {
	case d.dimType != nil:
		t = *d.dimType
	case slices.ContainsFunc(d.Origin, func(coord int64) bool { return coord < 0 }):
		t = datatype.Int64
	}
	dim := schema.Field{Type: t, Count: 1, Domain: schema.Range{Lo: t.PutInt(origin)}}
	_, highest := t.Limits()
	room := dim.Index(highest)
	if length == 0 {
		length = room / uint64(tile) * uint64(tile)
	}
	if t.Int(dim.Domain.Lo) != origin || origin < 0 && !t.IsSigned() || length-1 > room || d.Shape[axis] == 0 && length <= math.MaxInt64 {
		return format.Unsupportedf("a TileDB dimension of %v cannot hold %d cells from coordinate %d", t, d.Shape[axis], origin)
	}
	dim.Domain.Hi = dim.Coord(length - 1)
	d.schema.Dims[axis] = dim
	return nil
}

// nameDims gives the dimensions their names, or if TileDB cannot hold those, describes them.
func (d *design) nameDims() {
	s, usable := d.schema, true
	for i, name := range d.Dims {
		usable = usable && name != "" && usableName(name) && s.Attr(name) < 0 && slices.Index(d.Dims, name) == i &&
			name != scalarDim && name != nullDim
	}
	for i := range s.Dims {
		if s.Dims[i].Name = defaultDim(i); d.Dims != nil && usable {
			s.Dims[i].Name = d.Dims[i]
		}
	}
	if !usable {
		d.description.Dims = d.Dims
	}
}

// chooseFill describes the type if the attributes would read as another, and gives them their fill values.
func (d *design) chooseFill(ctx context.Context) error {
	m, err := mapCells(ctx, d.schema.Attrs, d.description, d.enumeration)
	if err == nil && !m.cell.Equal(d.Type) {
		d.description.Type = &typeJSON{d.Type}
		m, err = mapCells(ctx, d.schema.Attrs, d.description, d.enumeration)
	}
	if err != nil {
		return err
	}
	fill := nd.New(d.Type, nil)
	if d.Fill.Type.Kind != nd.Invalid {
		if fill, err = d.Fill.Convert(d.Type); err != nil {
			return err
		}
	}
	if d.keepsAttrs() && (d.Fill.Type.Kind == nd.Invalid || sameCell(fill, d.like.info.Fill)) {
		return nil
	}
	d.description.EmptyFill = nil
	for _, c := range m.columns {
		stored, err := c.gather(fill, fragment.All(1))
		if c.labels != nil && d.like == nil && errors.Is(err, nd.ErrConvert) { // the other format needed a fill value
			continue
		} else if err != nil {
			return fmt.Errorf("the fill value: %w", err)
		}
		c.attr.Fill, c.attr.FillValid = stored.Cell(0), c.attr.Nullable && !stored.Null(0)
		if len(c.attr.Fill) > 0 {
			continue
		}
		if c.attr.Fill = make([]byte, c.attr.Type.Size()); c.value.Kind == nd.List {
			d.description.EmptyFill = append(d.description.EmptyFill, c.attr.Name)
		}
	}
	return nil
}

// keepWritten leaves unwritten what lies around the original's written cells, since TileDB's readers go by that box.
func (d *design) keepWritten(context.Context) error {
	like := d.like
	if like == nil || len(d.Shape) == 0 || d.Null || !slices.Equal(like.info.Shape, d.Shape) || slices.Contains(like.open, true) {
		return nil
	}
	if like.noFill != nil {
		if !d.keepsAttrs() || d.Fill.Type.Kind != nd.Invalid {
			return nil
		}
	} else if fill, unfit := like.info.Fill.Convert(d.Fill.Type); unfit != nil || !sameCell(fill, d.Fill) {
		return nil //nolint:nilerr // the unwritten cells would read as another value
	}
	written := like.writtenBox()
	d.description.written = &written
	return nil
}

func sameCell(a, b nd.Array) bool {
	if b.Type.Kind == nd.Invalid {
		return false
	}
	var first, second wire.Writer
	pack(&first, a.Type, a.Data, a.Heap)
	pack(&second, b.Type, b.Data, b.Heap)
	return bytes.Equal(first, second)
}
