package meta

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/filter"
	"github.com/ndslab/ndslab/nd"
)

// stage is what the next of an array's codecs is given. Only Zarr 3 leaves it implied.
type stage struct {
	cell      nd.Type
	narrow    *filter.Narrow // set if cell holds the codes of such a type
	converted bool           // a step that only decodes has made the cells, in the machine's byte order
	reshaped  bool
}

// decoder gives the steps of a codec that is read and not written, or nil if it is unknown.
func (a *Array) decoder(e extension) (codec.Chain, error) {
	name, prefixed := strings.CutPrefix(e.Name, numcodecs)
	if a.Version == 3 && !prefixed {
		switch name {
		case "scale_offset":
			return a.scaleOffset(e.Config)
		case "cast_value":
			return a.castValue(e.Config)
		case "reshape": // it keeps the order of the cells
			a.next.reshaped = true
			return codec.Chain{}, nil
		case "packbits":
			return nil, nil
		}
	}
	switch name {
	case "lzma":
		return parseLZMA(e.Config)
	case "zfpy":
		return codec.Chain{codec.Zfp{}}, nil
	case "blosc2", "imagecodecs_blosc2":
		return codec.Chain{codec.Blosc2{}}, nil
	case "base64":
		return codec.Chain{filter.Base64{}}, nil
	case "jenkins_lookup3":
		var c codec.Lookup3
		if e.Config.Get("initval", &c.Seed); isNull(e.Config.values["prefix"]) {
			return codec.Chain{c}, nil
		}
	case "packbits":
		a.next = stage{cell: nd.Uint8, converted: true}
		return codec.Chain{filter.PackedBools{}}, nil
	case "astype", "quantize", "delta", "fixedscaleoffset", "categorize":
		return a.retyping(name, e.Config)
	}
	return nil, nil
}

func parseLZMA(config Object) (codec.Chain, error) {
	const raw = 3
	var framing int
	var filters []Object
	var c codec.LZMA
	if config.Get("format", &framing); framing == raw && (!config.Get("filters", &filters) || len(filters) == 0) {
		return nil, format.Corruptf("raw LZMA has no filters")
	}
	for _, given := range filters {
		f, lc, lp, pb := codec.LZMAFilter{Distance: 1}, byte(3), byte(0), byte(2) // as in every preset
		for name, value := range map[string]any{"id": &f.ID, "dist": &f.Distance, "lc": &lc, "lp": &lp, "pb": &pb} {
			given.Get(name, value)
		}
		f.Props = (pb*5+lp)*9 + lc
		c.Filters = append(c.Filters, f)
	}
	return codec.Chain{c}, nil
}

// namedType is the type that a filter of numcodecs names. In Zarr 3 the byte order is a later codec's affair.
func (a *Array) namedType(config Object, key string, otherwise nd.Type) (t nd.Type, ok bool) {
	var name string
	if config.Get(key, &name); name == "" {
		return otherwise, true
	}
	t, err := nd.ParseDescr(name)
	if err != nil {
		t, err = nd.ParseType(name)
	}
	if a.Version == 3 {
		t = t.Native()
	}
	return t, err == nil
}

func isReal(t nd.Type) bool {
	return (t.Kind == nd.Int || t.Kind == nd.Uint || t.Kind == nd.Float) && t.Size <= 8
}

// retyping gives the steps of a filter of numcodecs that may store another type. They do their sums in the type that NumPy would.
func (a *Array) retyping(name string, config Object) (chain codec.Chain, err error) {
	keys := [2]string{"dtype", "astype"}
	if name == "astype" {
		keys = [2]string{"decode_dtype", "encode_dtype"}
	}
	decoded, known := a.namedType(config, keys[0], a.next.cell)
	stored, storedKnown := a.namedType(config, keys[1], decoded)
	if name == "astype" && (decoded.Kind == nd.Time || decoded.Kind == nd.Duration) && (stored.Kind == nd.Int || stored.Kind == nd.Uint) {
		counts := nd.Int64 // NumPy takes an integer as a count of the unit
		counts.BigEndian = decoded.BigEndian
		decoded = counts
	}
	work := decoded
	var middle codec.Codec
	switch {
	case !known || !storedKnown || a.next.narrow != nil || !stored.IsNumber():
		return nil, nil
	case name == "categorize":
		return a.categorize(config, stored, decoded)
	case name == "astype" && decoded.IsNumber():
	case !isReal(decoded) || !isReal(stored):
		return nil, nil
	case name == "delta":
		if work.Kind == nd.Float || stored.Kind == nd.Float {
			work = commonFloat(decoded, stored)
		}
		middle = codec.Delta{Size: work.Size, Float: work.Kind == nd.Float, BigEndian: work.BigEndian}
	case name == "fixedscaleoffset":
		if work = nd.Float64; stored.Kind == nd.Float {
			work = stored
		}
		if middle, err = unscale("", config, work); err != nil {
			return nil, err
		}
	}
	a.next = stage{cell: stored, converted: true}
	switch middle.(type) {
	case nil:
		return codec.Chain{filter.Cast(name, stored, decoded)}, nil
	case codec.Delta: // it shows its own name
		name = ""
	}
	return codec.Chain{filter.Cast(name, work, decoded), middle, filter.Cast("", stored, work)}, nil
}

// commonFloat is the smallest float that holds two types, or else float64.
func commonFloat(a, b nd.Type) nd.Type {
	for _, t := range []nd.Type{nd.Float16, nd.Float32} {
		if nd.Lossless(a, t) && nd.Lossless(b, t) {
			return t
		}
	}
	return nd.Float64
}

func (a *Array) categorize(config Object, stored, decoded nd.Type) (codec.Chain, error) {
	var labels []string
	if !config.Get("labels", &labels) || decoded.Kind != nd.Runes || decoded.Size == 0 || stored.Kind != nd.Int && stored.Kind != nd.Uint {
		return nil, nil
	}
	labels = slices.Insert(labels, 0, "")
	if (nd.Shape{int64(len(labels))}).Bytes(decoded.Size) > maxCell {
		return nil, format.Markf(format.ErrLimit, "the labels of categorize take more than %d bytes", maxCell)
	}
	for i, label := range labels { // no cell can have had one that is too long
		labels[i] = string([]rune(label)[:min(len([]rune(label)), decoded.Size/4)])
	}
	values, err := nd.From(labels).Convert(decoded)
	a.next = stage{cell: stored, converted: true}
	return codec.Chain{filter.Lookup("categorize", stored, values)}, err
}

func unscale(name string, config Object, t nd.Type) (codec.Codec, error) {
	var scalars [2]nd.Array
	for i, key := range []string{"offset", "scale"} {
		text := config.values[key]
		if text == nil {
			text = marshal(i) // the default
		}
		var err error
		if scalars[i], err = parseScalar(key, text, t, nil); err != nil {
			return nil, err
		}
	}
	return filter.Unscale(name, scalars[1], scalars[0])
}

// onlyKeys reports whether a configuration has no other keys. Later versions of a codec may add some.
func onlyKeys(config Object, keys ...string) bool {
	return !slices.ContainsFunc(config.names, func(name string) bool { return !slices.Contains(keys, name) })
}

func (a *Array) scaleOffset(config Object) (codec.Chain, error) {
	if a.next.narrow != nil || !isReal(a.next.cell) || !onlyKeys(config, "scale", "offset") {
		return nil, nil
	}
	a.next.converted = true
	c, err := unscale("scale_offset", config, a.next.cell)
	return codec.Chain{c}, err
}

func (a *Array) castValue(config Object) (codec.Chain, error) {
	decoded := a.next.cell
	stored, narrow, err := parseCell3(config.values["data_type"])
	if err != nil || a.next.narrow != nil || !isReal(decoded) || !isReal(stored) ||
		!onlyKeys(config, "data_type", "rounding", "out_of_range", "scalar_map") {
		return nil, err
	}
	var scalars struct {
		Decode [][2]json.RawMessage `json:"decode"`
	}
	if !isNull(config.values["scalar_map"]) && !config.Get("scalar_map", &scalars) {
		return nil, format.Corruptf("the scalar_map of cast_value is malformed")
	}
	pairs := make([]filter.Pair, len(scalars.Decode))
	for i, pair := range scalars.Decode {
		from, fromErr := parseScalar("scalar_map", pair[0], stored, narrow)
		to, toErr := parseScalar("scalar_map", pair[1], decoded, nil)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return nil, err
		}
		pairs[i] = filter.Pair{From: from, To: to}
	}
	rounding := "nearest-even"
	config.Get("rounding", &rounding)
	rest, err := a.begin(stored, narrow)
	a.next.converted = true
	return append(codec.Chain{filter.CastValue(stored, decoded, pairs, rounding == "nearest-even")}, rest...), err
}

// begin says that the next codec gets cells of a type, and gives the step that widens them if they are narrow.
func (a *Array) begin(t nd.Type, narrow *filter.Narrow) (codec.Chain, error) {
	if a.next.cell, a.next.narrow = t, narrow; narrow == nil {
		return nil, nil
	}
	a.next.cell, a.next.converted = narrow.Code, true
	widen, err := narrow.Widen()
	return codec.Chain{widen}, err
}

// packBits reads Zarr 3's packbits, which takes the place of the codec bytes.
func (a *Array) packBits(config Object) (codec.Chain, error) {
	t := a.next.cell
	if !t.IsNumber() {
		return nil, format.Corruptf("the codec packbits does not suit %v", t)
	}
	c := filter.PackedBits{Cell: nd.Type{Kind: nd.Uint, Size: t.Size}}
	if t.Kind == nd.Complex {
		c.Cell.Size /= 2
	}
	bits := 8 * c.Cell.Size
	if n := a.next.narrow; n != nil {
		t, bits = n.Part, n.Bits
	} else if t.Kind == nd.Bool {
		bits = 1
	}
	if t.Kind == nd.Int {
		c.Cell.Kind = nd.Int
	}
	padding := "none"
	c.Last = bits - 1
	config.Get("first_bit", &c.First)
	config.Get("last_bit", &c.Last)
	switch config.Get("padding_encoding", &padding); {
	case c.First < 0 || c.Last < c.First || c.Last >= bits || !onlyKeys(config, "first_bit", "last_bit", "padding_encoding"):
		return nil, format.Corruptf("packbits is not given a range of the %d bits of a cell", bits)
	case padding == "first_byte":
		c.Before = 1
	case padding == "last_byte":
		c.After = 1
	case padding != "none":
		return nil, format.Corruptf("the padding of packbits is %.20q", padding)
	}
	return codec.Chain{c}, nil
}

// zfp reads Zarr 3's zfp, whose chunks have no header. It gives nil for what it cannot decode, so that the array can still be listed.
func (a *Array) zfp(config Object, shape nd.Shape) (chain codec.Chain) {
	t := a.next.cell
	switch {
	case a.next.narrow != nil || a.next.reshaped || !isReal(t):
		return nil
	case t.Kind != nd.Float && t.Size < 4:
		chain, t = codec.Chain{filter.Demote(t)}, nd.Int32
	case t.Size < 4:
		chain, t = codec.Chain{filter.Cast("", nd.Float32, t)}, nd.Float32
	}
	var mode string
	var complete bool
	config.Get("mode", &mode)
	c, err := codec.ZfpFor(codec.Chunk{Type: t, Shape: shape}, func(m *codec.ZfpMode) {
		var v float64
		switch mode {
		case "reversible":
			m.MinExp, complete = m.MinExp-1, true
		case "expert":
			complete = config.Get("minbits", &m.MinBits) && config.Get("maxbits", &m.MaxBits) &&
				config.Get("maxprec", &m.MaxPrec) && config.Get("minexp", &m.MinExp)
		case "fixed_accuracy":
			if complete = config.Get("tolerance", &v); v > 0 {
				m.MinExp = math.Ilogb(v)
			}
		case "fixed_precision":
			if complete = config.Get("precision", &v); v >= 1 {
				m.MaxPrec = int(min(v, float64(m.MaxPrec)))
			}
		case "fixed_rate":
			complete = config.Get("rate", &v)
			m.MaxBits = int(min(math.Round(math.Ldexp(v, 2*max(len(shape), 1))), math.MaxInt32))
			if t.Kind == nd.Float { // room for the exponent
				m.MaxBits = max(m.MaxBits, map[int]int{4: 9, 8: 12}[t.Size])
			}
			m.MinBits = m.MaxBits
		}
	})
	if err != nil || !complete || !onlyKeys(config, "mode", "minbits", "maxbits", "maxprec", "minexp", "tolerance", "precision", "rate") {
		return nil
	}
	return append(chain, c)
}
