package ndslab

import (
	"context"
	"path"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

func hasRefs(t nd.Type) bool { return t.Contains(func(t nd.Type) bool { return t.Kind == nd.Ref }) }

// isUnnamed reports whether the target of a reference is an address, for want of a path.
func isUnnamed(target string) bool { return strings.HasPrefix(target, "#") }

// moveRefs points the references among copied cells at the copies of their targets.
func (c *copier) moveRefs(ctx context.Context, cells nd.Array) error {
	return changeRefs(cells, func(target string) (string, error) {
		switch {
		case path.IsAbs(target):
		case isUnnamed(target) && !c.inPlace:
			return "", format.Unsupportedf("it refers to the object at %s, which has been deleted, or has no path", target)
		case c.source.Format() != c.tx.target.Format.Name():
			return "", format.Unsupportedf("it refers to %s, in another file, and no copy back could restore that", target)
		default:
			return target, nil
		}
		if rest, ok := beneath(target, c.source.Path()); ok && !c.choice.skips(target) {
			return c.tx.path(rest), nil
		}
		// It may have another name, inside the tree.
		if found, err := c.source.base().container.Lookup(ctx, target); err == nil && c.placed[found.ID()].to != "" {
			return c.placed[found.ID()].to, nil
		}
		if c.inPlace {
			return target, nil
		}
		return "", format.Unsupportedf("it refers to %s, which is not part of the copy", target)
	})
}

// relativeRefs makes the references into one side's tree start at its root, so that the two compare.
func (d *differ) relativeRefs(cells nd.Array, side int) error {
	root := d.paths[side]
	return changeRefs(cells, func(target string) (string, error) {
		if isUnnamed(target) && d.apart { // an address means nothing in another format
			return target + " of the " + sides[side], nil
		}
		if rest, ok := beneath(target, root); ok {
			return path.Join("/", rest), nil
		}
		return target, nil
	})
}

// changeRefs replaces the path of each reference among the cells that is not null.
func changeRefs(cells nd.Array, change func(target string) (string, error)) error {
	for cell := range cells.Cells() {
		if err := changeRef(cells.Type, cell, cells.Heap, change); err != nil {
			return err
		}
	}
	return nil
}

func changeRef(t nd.Type, cell []byte, heap *nd.Heap, change func(string) (string, error)) error {
	switch {
	case !hasRefs(t):
	case t.Kind == nd.Ref:
		text := string(heap.Get(cell))
		if text == "" {
			return nil
		}
		target, _, _ := strings.Cut(text[1:], "//") // a region or an attribute may follow
		target = text[:1] + target
		changed, err := change(target)
		if err == nil && changed != target {
			heap.Put(cell, []byte(changed+text[len(target):]))
		}
		return err
	case t.Kind == nd.Record:
		for _, f := range t.Fields {
			if err := changeRef(f.Type, cell[f.Offset:][:f.Type.Size], heap, change); err != nil {
				return err
			}
		}
	default:
		items := cell
		if t.Kind == nd.List { // a copy, as the heap may move while they change
			items = append([]byte(nil), heap.Get(cell)...)
			defer func() { copy(heap.Get(cell), items) }()
		}
		for at := 0; at+t.Elem.Size <= len(items); at += t.Elem.Size {
			if err := changeRef(*t.Elem, items[at:][:t.Elem.Size], heap, change); err != nil {
				return err
			}
		}
	}
	return nil
}
