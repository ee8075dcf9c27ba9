package meta

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/filter"
	"github.com/ndslab/ndslab/nd"
)

// maxCodecs is far more than any array has.
const maxCodecs = 32

// Array is what an array's documents say.
type Array struct {
	Version int
	Info    format.Info
	Files   nd.Grid    // cuts the array into files: shards, or else chunks
	Shards  []Sharding // outermost first
	Order   []int      // of the axes within a chunk; nil is C order
	Chain   codec.Chain
	NoFill  bool // fill_value is null

	KeyPrefix string // "c" or nothing
	Separator string
	// MayNest says that the document states no separator, so that chunks may lie under
	// keys with slashes, as early writers of Zarr 2 left them.
	MayNest bool

	records string         // the name of its data type in Zarr 3, if that is a record
	narrow  *filter.Narrow // set if the stored type is narrower than Info's
	next    stage          // while the codecs are read
}

// Array reads the documents of a node that is an array.
func (n *Node) Array() (*Array, error) {
	a := &Array{Version: n.Version()}
	if !n.Doc.Get("shape", &a.Info.Shape) {
		return nil, format.Corruptf("%s has no shape", n.File)
	} else if err := a.Info.Shape.Check(); err != nil {
		return nil, format.Corruptf("%w", err)
	}
	parse := a.parse3
	if a.Version == 2 {
		parse = a.parse2
	}
	err := parse(n)
	if err == nil {
		err = checkCell(a.Info.Type)
	}
	if err == nil {
		a.Info.Fill, err = parseScalar("fill_value", n.Doc.values["fill_value"], a.Info.Type, a.narrow)
	}
	if err != nil {
		return nil, err
	}
	a.NoFill = isNull(n.Doc.values["fill_value"])
	a.Info.Masks = a.Version == 2 && !a.NoFill && a.Info.Dims != nil && a.Info.Type.IsNumber() // as xarray has it
	a.Info.Codec = a.Chain.Spec()
	a.markCovered()
	a.Info.Chunks = nd.Shape(a.Files)
	if len(a.Shards) > 0 {
		a.Info.Shards, a.Info.Chunks = a.Info.Chunks, nd.Shape(a.Shards[len(a.Shards)-1].Grid)
	}
	if a.Info.Chunks.Bytes(a.Info.Type.Size) > 1<<48 {
		return nil, format.Markf(format.ErrLimit, "chunks of shape %v are too large", a.Info.Chunks)
	}
	if len(a.Info.Shape) == 0 {
		a.Info.Shape, a.Info.Chunks, a.Info.Shards = nil, nil, nil
	}
	if slices.IsSorted(a.Order) {
		a.Order = nil
	}
	a.Info.Lossy = a.Chain.Bind(codec.Chunk{Type: a.Info.Type, Shape: a.asStored(a.Info.Chunks)}).Lossy()
	a.applyHints(hintsOf(n.Attrs))
	return a, nil
}

// asStored is a chunk's shape with its axes in the order in which they are stored.
func (a *Array) asStored(chunk nd.Shape) nd.Shape {
	shape := slices.Clone(chunk)
	for i, axis := range a.Order {
		shape[i] = chunk[axis]
	}
	return shape
}

// markCovered spares Blosc the time for checksums that a later step makes needless.
func (a *Array) markCovered() {
	for i, c := range a.Chain {
		if blosc, ok := c.(codec.Blosc); ok {
			blosc.Covered = a.Chain[i+1:].Checks()
			a.Chain[i] = blosc
		}
	}
}

func (a *Array) applyHints(h hints) {
	if h.Type != nil {
		if t, ok := readType(h.Type); ok && t.Size == a.Info.Type.Size {
			if plain, err := plainType(t, a.Version); err == nil && plain.Equal(a.Info.Type) {
				a.Info.Type, a.Info.Fill.Type = t, t
			}
		}
	}
	if len(h.Origin) == len(a.Info.Shape) {
		a.Info.Origin = h.Origin
	}
	a.Info.Null = h.Null && slices.Equal(a.Info.Shape, nd.Shape{0})
}

// grid reads the shape of chunks.
func (a *Array) grid(doc Object, name string) (g nd.Grid, err error) {
	if !doc.Get(name, &g) || len(g) != len(a.Info.Shape) {
		return nil, format.Corruptf("%s does not give a length for each of %d axes", name, len(a.Info.Shape))
	}
	for i, d := range g {
		if d == 0 && a.Info.Shape[i] == 0 { // as zarr-python writes for an empty axis
			g[i] = 1
		} else if d < 1 {
			return nil, format.Corruptf("%s has a length of %d", name, d)
		}
	}
	return g, nil
}

func (a *Array) addCodec(e extension) error {
	c, err := parseCodec(e, a.Info.Type)
	var steps codec.Chain
	if isMissing(c) {
		steps, err = a.decoder(e)
	}
	if steps == nil && c != nil {
		steps = codec.Chain{c}
	}
	a.Chain = append(a.Chain, steps...)
	if len(a.Chain) > maxCodecs {
		return format.Markf(format.ErrLimit, "the array has more than %d codecs", maxCodecs)
	}
	return err
}

func isMissing(c codec.Codec) bool {
	_, ok := c.(codec.Missing)
	return ok
}

func (a *Array) setKeys(prefix, separator string) error {
	if separator != "." && separator != "/" {
		return format.Corruptf("chunk keys have the separator %.10q", separator)
	}
	a.KeyPrefix, a.Separator = prefix, separator
	return nil
}

// Nested is the array as it is if its keys have slashes.
func (a *Array) Nested() *Array {
	nested := *a
	nested.Separator, nested.MayNest = "/", false
	return &nested
}

// Key names the file whose first cell is at corner.
func (a *Array) Key(corner []int64) string {
	key := []byte(a.KeyPrefix)
	for i, at := range corner {
		if len(key) > 0 {
			key = append(key, a.Separator...)
		}
		key = strconv.AppendInt(key, at/a.Files[i], 10)
	}
	if len(key) == 0 {
		return "0"
	}
	return string(key)
}

// Corner is the reverse of [Array.Key]; ok is false for another name.
func (a *Array) Corner(key string) (corner []int64, ok bool) {
	parts := strings.Split(strings.TrimPrefix(key, a.KeyPrefix+a.Separator), a.Separator)
	if len(parts) != len(a.Files) {
		return nil, false
	}
	for i, part := range parts {
		n, err := strconv.ParseInt(part, 10, 64)
		if err != nil || n < 0 || n >= math.MaxInt64/a.Files[i] {
			return nil, false
		}
		corner = append(corner, n*a.Files[i])
	}
	return corner, a.Key(corner) == key
}
