package sparse

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

const (
	defaultCapacity = 10000
	// sampleRows is how many of the first rows choose the space tiles.
	sampleRows = 4096
	// tilesAcross is about how many space tiles the sample's coordinates are cut into, on each dimension.
	tilesAcross = 32
)

var orders = map[string]format.Order{"": format.RowMajor, "row": format.RowMajor, "col": format.ColMajor, "hilbert": format.Hilbert}

// infer completes the schema of a new array.
func (in *intake) infer(spec Spec) error {
	stated := spec.Schema
	dims := stated.Dims
	for _, name := range spec.Dims {
		dims = append(slices.Clip(dims), Field{Name: name})
	}
	if len(stated.Dims) > 0 && len(spec.Dims) > 0 {
		if dims = stated.Dims; !slices.EqualFunc(spec.Dims, dims, func(name string, f Field) bool { return name == f.Name }) {
			return fmt.Errorf("the schema's dimensions are not %q", spec.Dims)
		}
	}
	if len(dims) == 0 {
		dims = []Field{{Name: RowNumbers, Type: nd.Int64, Lo: 0, Hi: math.MaxInt64 - 1<<32}}
	}
	fields := slices.Concat(dims, stated.Attrs)
	for _, c := range in.table.Schema().Fields() {
		if !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == c.Name }) {
			fields = append(fields, Field{Name: c.Name})
		}
	}
	if in.index != nil && !slices.ContainsFunc(fields, func(f Field) bool { return f.Name == in.index.Name }) {
		fields = append(fields, Field{Name: in.index.Name})
	}
	cellOrder, cellsOK := orders[stated.CellOrder]
	tileOrder, tilesOK := orders[stated.TileOrder]
	switch {
	case !cellsOK:
		return fmt.Errorf("there is no cell order %q; there are row, col and hilbert", stated.CellOrder)
	case !tilesOK || tileOrder == format.Hilbert:
		return fmt.Errorf("there is no tile order %q; there are row and col", stated.TileOrder)
	case stated.Capacity < 0 || stated.Capacity > math.MaxInt32:
		return fmt.Errorf("the capacity must be from 1 to %d, not %d", math.MaxInt32, stated.Capacity)
	}
	in.schema = &format.Schema{
		Fields: make([]format.Field, len(fields)), Rank: len(dims), CellOrder: cellOrder, TileOrder: tileOrder,
		Capacity: stated.Capacity, Duplicates: stated.Duplicates,
	}
	for i, f := range fields {
		f.Codec = cmp.Or(f.Codec, spec.Codec)
		if err := in.inferField(i, f); err != nil {
			return fmt.Errorf("%q: %w", f.Name, err)
		}
	}
	if stated.Capacity == 0 {
		in.schema.Capacity = in.inferCapacity()
	}
	return nil
}

func (in *intake) inferField(i int, stated Field) error {
	f, dimension := &in.schema.Fields[i], i < in.schema.Rank
	inlet, err := in.connect(stated.Name, dimension)
	if err != nil {
		return err
	}
	*f = format.Field{Name: stated.Name, Type: stated.Type, Nullable: stated.Nullable}
	var source arrow.Field
	if inlet.column >= 0 {
		source = in.table.Schema().Field(inlet.column)
	}
	if f.Type.Kind == nd.Invalid {
		if inlet.decimal {
			return errDecimal
		}
		f.Type, inlet.flexible = inferType(source, inlet.from, dimension), !dimension
	}
	dictionary, coded := source.Type.(*arrow.DictionaryType)
	if coded && inlet.flexible && stated.Labels == nil && inlet.from.Elem == nil {
		f.Type, f.Enum = nd.Int32, &format.Enum{Type: f.Type, Values: format.NewColumn(f.Type), Ordered: dictionary.Ordered}
		inlet.labels = newLabeller(f, true)
	} else if stated.Labels != nil {
		if err := stateLabels(f, stated, &inlet); err != nil {
			return err
		}
		if coded && len(stated.Labels) == 0 && dictionary.Ordered {
			f.Enum.Ordered, inlet.labels.open = true, true
		}
	}
	if stated.Codec == "" {
		if stated.Codec = "zstd:3"; column.CodingOf(f.Type).Size > 1 {
			stated.Codec = "shuffle,zstd:3"
		}
	}
	if f.Codec, err = codec.Parse(stated.Codec); err != nil {
		return err
	}
	in.inlets = append(in.inlets, inlet)
	switch numeric := column.CodingOf(f.Type).Size > 0 && f.Type.Kind != nd.Bool; {
	case dimension && (f.Nullable || f.Enum != nil):
		return errors.New("a dimension can have neither nulls nor labels")
	case dimension && numeric:
		return in.inferDomain(i, stated)
	case dimension && f.Type.Kind != nd.String:
		return fmt.Errorf("a dimension holds numbers, times or text, not %s", typeName(f.Type))
	case stated.Lo != nil || stated.Hi != nil || stated.Extent != nil:
		return errors.New("only a dimension of numbers or times has a domain and an extent")
	}
	return nil
}

func inferType(source arrow.Field, from nd.Type, dimension bool) nd.Type {
	if name, ok := source.Metadata.GetValue(typeKey); ok { // from a query
		if t, err := nd.ParseType(name); err == nil && isTime(t) && from.Equal(nd.Int64) {
			return t
		}
	}
	switch {
	case dimension && from.Kind == nd.Bool:
		return nd.Uint8
	case dimension && predicate.IsText(from):
		return nd.Text
	}
	return from
}

func stateLabels(f *format.Field, stated Field, inlet *inlet) error {
	if stated.Type.Kind == nd.Invalid {
		f.Type = nd.Int32
	}
	t := stated.LabelType
	if t.Kind == nd.Invalid {
		t = inlet.from
	}
	if f.Type.Kind != nd.Int && f.Type.Kind != nd.Uint {
		return fmt.Errorf("the indexes of labels are integers, not %s", typeName(f.Type))
	}
	f.Enum = &format.Enum{Type: t, Values: format.NewColumn(t), Ordered: stated.Ordered}
	inlet.labels = newLabeller(f, true)
	for i, label := range stated.Labels {
		cell, err := predicate.Cell(label, t)
		if err != nil {
			return fmt.Errorf("a label: %w", err)
		}
		if inlet.labels.find(cell) != i {
			return fmt.Errorf("label %v is there twice, or is one too many for %v", label, f.Type)
		}
	}
	inlet.labels.open = !stated.Ordered
	return nil
}

// sample is a field's cells in the first rows, or none. Their faults show when they are read.
func (in *intake) sample(field int) (c column.Column) {
	if in.more {
		batch := in.table.RecordBatch()
		c, _ = in.fill(field, batch, 0, min(batch.NumRows(), sampleRows))
	}
	return c
}

// inferCapacity keeps tiles of wide rows small enough for modest budgets, this call's among them.
func (in *intake) inferCapacity() int {
	var rowBytes int64
	for i := range in.schema.Fields {
		if c := in.sample(i); c.Len() > 0 {
			rowBytes += c.Bytes()/int64(c.Len()) + 1
		}
	}
	return int(min(max(min(in.job.Limit()/16, 4<<20)/max(rowBytes, 1), 1), defaultCapacity))
}

// inferDomain makes a domain that is as wide as TileDB allows, so that later rows
// fit too, with space tiles that suit the first rows.
func (in *intake) inferDomain(i int, stated Field) (err error) {
	f := &in.schema.Fields[i]
	coding := column.CodingOf(f.Type)
	var given [3][]byte
	for n, v := range []any{stated.Lo, stated.Hi, stated.Extent} {
		t := f.Type
		if n == 2 && isTime(t) {
			t.Kind = nd.Duration
		}
		if v != nil {
			if given[n], err = predicate.Cell(v, t); err != nil {
				return fmt.Errorf("its domain or extent: %w", err)
			}
		}
	}
	first, last, sample := coding.Max(), uint64(0), in.sample(i)
	lo, hi := coding.Limits()
	for row := range sample.Len() {
		if key := coding.Key(sample.Cell(row)); key >= lo && key <= hi {
			first, last = min(first, key), max(last, key)
		}
	}
	tiled := in.schema.Rank > 1 && first <= last && in.schema.CellOrder != format.Hilbert
	var extent []byte
	switch {
	case in.schema.CellOrder == format.Hilbert && (given[0] == nil || given[1] == nil):
		return errors.New("the Hilbert order needs each domain stated, since the curve fills it")
	case coding.Float():
		lo, hi, extent = floatDomain(f.Type, coding.Number(first), coding.Number(last), tiled && given[0] == nil && given[1] == nil)
	default:
		lo, hi, extent = integerDomain(f.Type, given, last-first, tiled)
	}
	for n, inferred := range [][]byte{coding.Cell(lo), coding.Cell(hi), extent} {
		if given[n] == nil {
			given[n] = inferred
		}
	}
	f.Domain = column.Column{Size: coding.Size, Data: slices.Concat(given[0], given[1])}
	f.Extent = column.Column{Size: coding.Size, Data: given[2]}
	return nil
}

// integerDomain leaves out the type's highest value, since TileDB must leave out
// one. The last tile must also end within the type.
func integerDomain(t nd.Type, given [3][]byte, spread uint64, tiled bool) (lo, hi uint64, extent []byte) {
	coding := column.CodingOf(t)
	lo, hi = 0, coding.Max()-1
	length := uint64(1)
	if given[2] != nil {
		length = max(recast.Bits(given[2]), 1)
	} else if tiled && coding.Size > 1 {
		length <<= bits.Len64(spread / tilesAcross)
	}
	if isTime(t) { // the lowest is NaT
		lo = min(length, coding.Zero())
	}
	if given[0] != nil {
		lo = coding.Key(given[0])
	}
	if given[1] != nil {
		hi = coding.Key(given[1])
	}
	whole := lo + (coding.Max()-lo-min(length-1, coding.Max()-lo))/length*length + length - 1 // where the last tile that fits ends
	if given[1] == nil {
		hi = min(hi, whole)
	}
	if hi > whole || hi-lo < length-1 {
		length = 1
	}
	return lo, hi, appendBits(nil, length, coding.Size)
}

// floatDomain has space tiles only for float64, in which the index of one 2^50 tiles away is still exact.
func floatDomain(t nd.Type, first, last float64, tiled bool) (lo, hi uint64, extent []byte) {
	coding := column.CodingOf(t)
	lo, hi = coding.Limits()
	_, power := math.Frexp((last - first) / tilesAcross)
	length := math.Ldexp(1, power)
	reach := length * (1 << 50)
	if !tiled || t.Size == 4 || last <= first || reach < 1e9 || reach > 1e300 || max(-first, last) > reach/1e6 || math.IsInf(last-first, 0) {
		return lo + 1, hi - 1, nil
	}
	return coding.KeyOfBits(math.Float64bits(-reach)), coding.KeyOfBits(math.Float64bits(reach)), appendBits(nil, math.Float64bits(length), 8)
}
