package meta

import (
	"slices"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/filter"
	"github.com/ndslab/ndslab/nd"
)

const maxShardDepth = 8

func (a *Array) parse3(n *Node) (err error) {
	var grid, keys extension
	var transformers []extension
	if n.Doc.Get("storage_transformers", &transformers); len(transformers) > 0 {
		return format.Unsupportedf("the storage transformer %.60q is not supported", transformers[0].Name)
	}
	if n.Doc.Get("chunk_grid", &grid); grid.Name != "regular" {
		return format.Unsupportedf("the chunk grid %.60q is not supported", grid.Name)
	}
	if a.Files, err = a.grid(grid.Config, "chunk_shape"); err != nil {
		return err
	}
	prefix, separator := "c", "/"
	if n.Doc.Get("chunk_key_encoding", &keys); keys.Name == "v2" {
		prefix, separator = "", "."
	} else if keys.Name != "default" {
		return format.Unsupportedf("the chunk key encoding %.60q is not supported", keys.Name)
	}
	keys.Config.Get("separator", &separator)
	if err := a.setKeys(prefix, separator); err != nil {
		return err
	}
	var dims []string
	if n.Doc.Get("dimension_names", &dims) && len(dims) == len(a.Files) && strings.Join(dims, "") != "" {
		a.Info.Dims = dims
	}
	if a.Info.Type, a.narrow, err = parseCell3(n.Doc.values["data_type"]); err != nil {
		return err
	}
	if named := (extension{}); a.Info.Type.Kind == nd.Record && n.Doc.Get("data_type", &named) {
		a.records = named.Name
	}
	if a.Chain, err = a.begin(a.Info.Type, a.narrow); err != nil {
		return err
	}
	a.Order = identity(len(a.Files))
	return a.parseCodecs3(n.Doc, a.Files)
}

// parseCodecs3 reads the codecs of chunks that have the given shape: some that
// change an array, one that makes it bytes, and some that change the bytes.
func (a *Array) parseCodecs3(doc Object, shape nd.Grid) (err error) {
	var codecs []extension
	if !doc.Get("codecs", &codecs) {
		return format.Corruptf("the codecs are not a list")
	}
	serial := false
	for i, e := range codecs {
		switch {
		case !serial && (e.Name == "packbits" || e.Name == "zfp"):
			serial, err = true, a.pack(e, shape)
		case serial || !slices.Contains([]string{"transpose", "sharding_indexed", "bytes", "vlen-utf8", "vlen-bytes"}, e.Name):
			serial, err = serial || e.Name == numcodecs+"zfpy", a.addCodec(e)
		case a.next.reshaped && (e.Name == "transpose" || e.Name == "sharding_indexed"):
			return format.Unsupportedf("the codec reshape before %s is not supported", e.Name)
		case a.hasCodecs() && (e.Name == "transpose" || e.Name == "sharding_indexed"):
			return format.Unsupportedf("the codec %v before %s is not supported", a.Chain.Spec(), e.Name)
		case e.Name == "transpose":
			err = a.transpose(e)
		case e.Name == "sharding_indexed" && i < len(codecs)-1:
			return format.Unsupportedf("shards that are encoded whole, by %.60q, are not supported", codecs[i+1].Name)
		case e.Name == "sharding_indexed":
			return a.parseShards(e, shape)
		default:
			serial, err = true, a.serialize(e)
		}
		if err != nil {
			return err
		}
	}
	if !serial && !slices.ContainsFunc(a.Chain, isMissing) {
		return format.Corruptf("no codec turns the cells into bytes")
	}
	return nil
}

// hasCodecs reports whether the chain has more than the step that widens a narrow type.
func (a *Array) hasCodecs() bool {
	return len(a.Chain) > 1 || len(a.Chain) == 1 && a.narrow == nil
}

// pack reads a codec other than bytes that turns the cells of chunks into bytes.
func (a *Array) pack(e extension, shape nd.Grid) error {
	c, err := codec.ForZarr(e.Name, marshal(e.Config), codedSize(a.Info.Type))
	var steps codec.Chain
	if isMissing(c) && e.Name == "zfp" {
		steps = a.zfp(e.Config, a.asStored(nd.Shape(shape)))
	} else if isMissing(c) {
		steps, err = a.packBits(e.Config)
	}
	if steps == nil {
		steps = codec.Chain{c}
	}
	a.Chain = append(a.Chain, steps...)
	return err
}

func (a *Array) transpose(e extension) error {
	var order []int
	if !e.Config.Get("order", &order) || !slices.Equal(slices.Sorted(slices.Values(order)), identity(len(a.Order))) {
		return format.Corruptf("transpose does not list each axis once")
	}
	for i, axis := range order {
		order[i] = a.Order[axis]
	}
	a.Order = order
	return nil
}

func (a *Array) serialize(e extension) error {
	t := a.Info.Type
	if t.HasSpans() && e.Name != vlenCodec(t) || !t.HasSpans() && e.Name != "bytes" {
		return format.Corruptf("the codec %s does not suit %v", e.Name, t)
	}
	big, err := isBig(e)
	if a.next.converted {
		if cell := a.next.cell; big && cell.Size > 1 {
			a.Chain = append(a.Chain, filter.Cast("", bigEndian(cell), cell))
		}
		return err
	}
	if big {
		a.Info.Type = bigEndian(t)
	}
	for i, c := range a.Chain { // so far the codecs have worked on values
		if delta, ok := c.(codec.Delta); ok {
			delta.BigEndian = big
			a.Chain[i] = delta
		}
	}
	return err
}

func isBig(bytes extension) (bool, error) {
	endian := "little"
	if bytes.Config.Get("endian", &endian); endian != "little" && endian != "big" {
		return false, format.Corruptf("the byte order is %.20q", endian)
	}
	return endian == "big", nil
}

func vlenCodec(t nd.Type) string {
	if t.Kind == nd.List {
		return "vlen-bytes"
	}
	return "vlen-utf8"
}

func (a *Array) parseShards(e extension, shape nd.Grid) error {
	var turned nd.Grid // as any transpose has left the axes
	if !e.Config.Get("chunk_shape", &turned) || len(turned) != len(shape) {
		return format.Corruptf("a shard's chunk_shape does not give a length for each axis")
	}
	grid := make(nd.Grid, len(shape))
	for i, axis := range a.Order {
		if grid[axis] = turned[i]; turned[i] < 1 || shape[axis]%turned[i] != 0 {
			return format.Corruptf("chunks of %v do not divide shards of %v", nd.Shape(turned), nd.Shape(shape))
		}
	}
	s := Sharding{Grid: grid, counts: grid.Counts(nd.Shape(shape)), order: a.Order}
	if s.counts.Cells() > maxSlots || len(a.Shards) == maxShardDepth {
		return format.Markf(format.ErrLimit, "a shard may hold %d chunks, and be nested %d deep", maxSlots, maxShardDepth)
	}
	if err := s.parseIndexCodecs(e.Config); err != nil {
		return err
	}
	a.Shards = append(a.Shards, s)
	return a.parseCodecs3(e.Config, grid)
}

// document3 writes a zarr.json.
func (d draft) document3() *Node {
	var codecs []extension
	if d.order != nil {
		codecs = append(codecs, named("transpose", "order", d.order))
	}
	rest := d.codecs
	for len(rest) > 0 && rest[0].Name == numcodecs+"delta" { // it takes values, not bytes
		codecs, rest = append(codecs, rest[0]), rest[1:]
	}
	little := named("bytes", "endian", "little")
	switch {
	case d.plain.HasSpans():
		codecs = append(codecs, named(vlenCodec(d.plain)))
	case d.plain.BigEndian:
		codecs = append(codecs, named("bytes", "endian", "big"))
	default:
		codecs = append(codecs, little)
	}
	codecs, files := append(codecs, rest...), d.chunks
	if len(d.shards) > 0 {
		files, codecs = d.shards, []extension{named("sharding_indexed", "chunk_shape", d.chunks, "codecs", codecs,
			"index_codecs", []extension{little, named("crc32c")}, "index_location", "end")}
	}
	n := &Node{File: File3, Doc: objectOf(
		"zarr_format", 3, "node_type", "array", "shape", d.shape, "data_type", type3(d.plain, d.records),
		"chunk_grid", named("regular", "chunk_shape", files),
		"chunk_key_encoding", named(d.keys, "separator", d.separator),
		"fill_value", d.fill, "codecs", codecs)}
	if len(d.dims) > 0 {
		names := make([]any, len(d.dims))
		for i, name := range d.dims {
			if name != "" {
				names[i] = name
			}
		}
		n.Doc.Set("dimension_names", names)
	}
	return n
}
