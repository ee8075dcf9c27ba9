package meta

import (
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

func (a *Array) parse2(n *Node) (err error) {
	if a.Files, err = a.grid(n.Doc, "chunks"); err != nil {
		return err
	}
	order, separator := "", "."
	a.MayNest = !n.Doc.Get("dimension_separator", &separator) && len(a.Files) > 1
	if err := a.setKeys("", separator); err != nil {
		return err
	}
	if n.Doc.Get("order", &order); order == "F" {
		a.Order = identity(len(a.Files))
		slices.Reverse(a.Order)
	} else if order != "C" {
		return format.Corruptf("the order is %.10q, not C or F", order)
	}
	var dims []string
	if n.Attrs.Get(DimsAttr, &dims) && len(dims) == len(a.Files) {
		a.Info.Dims = dims
	}
	codecs, err := codecs2(n.Doc)
	if err == nil {
		codecs, err = a.parseType2(n.Doc, codecs)
	}
	a.next.cell = a.Info.Type
	for i := 0; err == nil && i < len(codecs); i++ {
		err = a.addCodec(codecs[i])
	}
	return err
}

// codecs2 lists the filters and then the compressor.
func codecs2(doc Object) ([]extension, error) {
	var configs []Object
	var compressor Object
	if !isNull(doc.values["filters"]) && !doc.Get("filters", &configs) {
		return nil, format.Corruptf("the filters are not a list of objects")
	}
	if !isNull(doc.values["compressor"]) {
		doc.Get("compressor", &compressor)
		configs = append(configs, compressor)
	}
	codecs := make([]extension, len(configs))
	for i, config := range configs {
		if codecs[i].Config = config.Without("id"); !config.Get("id", &codecs[i].Name) {
			return nil, format.Corruptf("a filter or the compressor has no id")
		}
	}
	return codecs, nil
}

// parseType2 reads the dtype, and returns the codecs that are not part of it:
// the first says what the cells of an object array are.
func (a *Array) parseType2(doc Object, codecs []extension) (rest []extension, err error) {
	var descr any
	if doc.Get("dtype", &descr); descr != "|O" {
		a.Info.Type, err = nd.ParseDescr(descr)
		return codecs, err
	}
	if len(codecs) == 0 {
		return nil, format.Corruptf("an array of objects has no codec for them")
	}
	switch codecs[0].Name {
	case "vlen-utf8":
		a.Info.Type = nd.Text
	case "vlen-bytes":
		a.Info.Type = blob
	case "vlen-array":
		codecs[0].Config.Get("dtype", &descr)
		var elem nd.Type
		elem, err = nd.ParseDescr(descr)
		a.Info.Type = nd.ListOf(elem)
	default:
		err = format.Unsupportedf("Python objects stored by %.40q are not supported", codecs[0].Name)
	}
	return codecs[1:], err
}

// document2 writes a .zarray.
func (d draft) document2() (*Node, error) {
	descr, _ := d.plain.Descr()
	codecs := d.codecs
	if d.plain.HasSpans() {
		descr, codecs = "|O", slices.Insert(codecs, 0, named(vlenCodec(d.plain)))
	}
	var filters []Object
	for _, e := range codecs {
		config := objectOf("id", e.Name)
		for name, value := range e.Config.All() {
			config.setRaw(name, value)
		}
		filters = append(filters, config)
	}
	var compressor any
	if last := len(filters) - 1; len(d.codecs) > 0 {
		compressor, filters = filters[last], append([]Object(nil), filters[:last]...)
	}
	order := "C"
	if d.order != nil {
		order = "F"
	}
	n := &Node{File: ArrayFile, Doc: objectOf(
		"zarr_format", 2, "shape", d.shape, "chunks", d.chunks, "dtype", descr, "fill_value", d.fill,
		"order", order, "filters", filters, "compressor", compressor, "dimension_separator", d.separator)}
	if d.dims != nil {
		n.Attrs.Set(DimsAttr, d.dims)
	}
	if len(d.shards) > 0 {
		return nil, format.Unsupportedf("Zarr 2 has no shards; use Zarr 3")
	}
	return n, nil
}

func identity(rank int) []int {
	order := make([]int, rank)
	for i := range order {
		order[i] = i
	}
	return order
}
