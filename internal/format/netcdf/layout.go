package netcdf

import (
	"context"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
)

// placement is where an item lies in the file, and what the commit has found out about it.
type placement struct {
	members   map[string]*item // of a group
	order     []string         // their names, oldest first; one may be there twice, or be gone
	successor *item            // what has replaced it under all its names

	parent *item // by the first path that leads to it
	name   string
	path   string // empty if it is not in the file
	origin string // its path before the change

	resized bool
	retied  bool  // some axis has another dimension than the books say
	users   []use // of a dimension
	dirty   bool  // a dimension has gained or lost users
	length  int64 // of a dimension
}

// use is an axis of a variable.
type use struct {
	*item
	axis int
}

func (it *item) setMember(name string, member *item) {
	if it.members == nil {
		it.members = map[string]*item{}
	}
	it.members[name], it.order = member, append(it.order, name)
}

// within reports whether the item lies in a group, or beneath it.
func (it *item) within(group *item) bool {
	for g := it.parent; g != nil; g = g.parent {
		if g == group {
			return true
		}
	}
	return false
}

// load describes a stored group's members, and theirs.
func (t *tx) load(ctx context.Context, g *item) error {
	if g.kind != format.GroupKind || g.fresh || g.members != nil {
		return nil
	}
	g.members = map[string]*item{}
	stored, err := g.node.Stored(ctx)
	if err != nil {
		return format.UnlessDamage(err)
	}
	links, err := stored.(format.Group).Links(ctx)
	if err != nil {
		return format.UnlessDamage(err)
	}
	for _, link := range links {
		member := new(item) // a link that is not hard only takes up its name
		_, n, err := t.Tx.Member(ctx, format.Slot{Group: g.node, Name: link.Name})
		if n != nil && err == nil {
			if member, err = t.describe(ctx, n); err == nil {
				err = t.load(ctx, member)
			}
		}
		if err != nil {
			return err
		}
		g.setMember(link.Name, member)
	}
	return nil
}

// apply makes a change to the groups.
func (t *tx) apply(c format.Change) {
	it := t.items[c.Node]
	if it == nil {
		it = new(item)
	}
	if from := t.items[c.From.Group]; from != nil {
		delete(from.members, c.From.Name)
	}
	if to := t.items[c.To.Group]; to != nil {
		to.setMember(c.To.Name, it)
	}
	if old := t.items[it.replaces]; old != nil && c.Op == format.Put {
		old.successor = it
	}
}

// survey gives each item its path, and lists them as netCDF reads them: a group's arrays before its groups.
func (t *tx) survey(root *item) []*item {
	for _, it := range t.items {
		it.path = ""
	}
	root.path = "/"
	var visit func(g *item)
	all := []*item{root}
	visit = func(g *item) {
		var groups []*item
		for _, name := range g.order {
			it := g.members[name]
			for it != nil && it.successor != nil {
				it = it.successor
			}
			if it == nil || it.node == nil || it.path != "" {
				continue
			}
			it.parent, it.name, it.path = g, name, path.Join(g.path, name)
			if all = append(all, it); it.kind == format.GroupKind {
				groups = append(groups, it)
			}
		}
		for _, group := range groups {
			visit(group)
		}
	}
	visit(root)
	return all
}

// bind points the axes of the stored variables at their dimensions, as they were before the change.
func bind(all []*item) {
	byPath := make(map[string]*item, len(all))
	var next int64
	for _, it := range all {
		byPath[it.path], it.origin = it, it.path
		if it.isScale() {
			if it.id == noID { // as netCDF numbers them
				it.id = next
			}
			next = max(next, it.id+1)
		}
	}
	for _, it := range all {
		it.nameNumbered()
		for i := range it.axes {
			a := &it.axes[i]
			if scale := byPath[path.Join(a.home, a.name)]; a.name != "" && scale != nil && scale.isScale() {
				a.scale = scale
			} else if !a.own {
				*a = axis{}
			}
		}
	}
}

// nameNumbered names the further axes of a dimension's coordinates, which the books give only as numbers.
func (it *item) nameNumbered() {
	for i := 1; it.isScale() && i < len(it.numbers); i++ {
		for g := it.parent; g != nil && it.axes[i].name == ""; g = g.parent {
			at := slices.IndexFunc(g.order, func(name string) bool {
				m := g.members[name]
				return m != nil && m.isScale() && m.id == it.numbers[i]
			})
			if at >= 0 {
				it.axes[i] = axis{name: g.order[at], home: g.path}
			}
		}
	}
}
