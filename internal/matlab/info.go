package matlab

import (
	"context"
	"math"
	"path"

	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Info describes an array, or a group and all beneath it, much as h5info does. It reads no cells.
func Info(ctx context.Context, obj object.Object, e Encoding) (*Value, error) {
	root, err := e.describe(ctx, obj)
	g, isGroup := obj.(*object.Group)
	if err != nil || !isGroup {
		return root, err
	}
	way := []*Value{root} // the groups above the next entry
	for entry := range g.Walk(ctx) {
		if entry.Err != nil {
			return nil, entry.Err
		}
		way = way[:entry.Depth]
		parent := way[len(way)-1]
		if entry.Object == nil || entry.SameAs != "" {
			parent.Items[linksField].push(e.link(entry))
			continue
		}
		v, err := e.describe(ctx, entry.Object)
		if err != nil {
			return nil, err
		}
		switch entry.Object.(type) {
		case *object.Group:
			parent.Items[groupsField].push(v)
			way = append(way, v)
		case *object.Array, *object.Sparse:
			parent.Items[datasetsField].push(v)
		}
	}
	return root, nil
}

// The places of a group's lists among its fields.
const (
	groupsField = iota + 1
	datasetsField
	linksField
)

// list is an empty column of structs.
func list() *Value { return &Value{Kind: Struct, Size: []int64{0, 1}} }

func (v *Value) push(element *Value) {
	v.Fields, v.Items = element.Fields, append(v.Items, element.Items...)
	v.Size[0]++
}

// lengths is a row of a shape's lengths in MATLAB's order.
func lengths(shape nd.Shape) *Value {
	row := make([]float64, len(shape))
	for i, n := range reversed(shape) {
		if row[i] = float64(n); n == nd.Unlimited {
			row[i] = math.Inf(1)
		}
	}
	return held(Numbers, []int64{min(int64(len(row)), 1), int64(len(row))}, nd.From(row))
}

func (e Encoding) link(entry object.Entry) *Value {
	kind, target := "hard link", entry.SameAs
	switch entry.Link.Kind {
	case object.SoftLink:
		kind, target = "soft link", entry.Link.Target
	case object.ExternalLink:
		kind, target = "external link", entry.Link.Target
	}
	return record().set("Name", e.text(entry.Link.Name)).set("Type", e.text(kind)).set("Target", e.text(target)).set("File", e.text(entry.Link.File))
}

func (e Encoding) describe(ctx context.Context, obj object.Object) (*Value, error) {
	attrs, err := obj.Attrs(ctx)
	if err != nil {
		return nil, err
	}
	all := list()
	for _, a := range attrs {
		value, err := e.attr(a)
		if err != nil {
			return nil, obj.Base().Fail(err)
		}
		all.push(record().set("Name", e.text(a.Name)).set("Value", value))
	}
	if _, isGroup := obj.(*object.Group); isGroup {
		v := record().set("Name", e.text(obj.Path()))
		return v.set("Groups", list()).set("Datasets", list()).set("Links", list()).set("Attributes", all), nil
	}
	var size, most, chunks nd.Shape
	typ, codec := object.KindOf(obj), ""
	if a, ok := obj.(*object.Array); ok {
		info := a.Data.Info()
		size, most, chunks, typ, codec = info.Shape, a.MaxShape(), info.Chunks, info.Type.String(), info.Codec.String()
	}
	v := record().set("Name", e.text(path.Base(obj.Path()))).set("Size", lengths(size)).set("MaxSize", lengths(most))
	return v.set("ChunkSize", lengths(chunks)).set("Datatype", e.text(typ)).set("Codec", e.text(codec)).set("Attributes", all), nil
}
