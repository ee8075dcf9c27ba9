package copy

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/nd"
)

// choice is the part of a tree that a copy takes, and which of its arrays are
// coordinates. Its paths are those of the source's container.
type choice struct {
	root             string
	include, exclude []string

	unmatched   map[string]bool     // patterns
	paths       map[string]bool     // of all that the survey met
	needs       map[string][]need   // how each object names its coordinates
	ids         map[string]string   // of those that it could open
	coordinates map[string]bool     // by ID, since a link may give one its meaning
	exact       map[string]bool     // by ID, the other arrays whose meaning depends on their type
	encoded     map[string]bool     // the groups that stand for a matrix or a column
	wanted      map[string]bool     // what is included, its coordinates, and the groups above those
	omitted     map[string][]string // the ways from each group to what is left out beneath it

	entered, above map[string]bool // groups, by ID
	revisits       int
}

// need is a name that is sought in a group, and then in those above it.
type need struct{ group, name string }

// maxRevisits bounds a survey of groups that many links lead to.
const maxRevisits = 10_000

// choose surveys the source, if the spec needs that.
func choose(ctx context.Context, source object.Object, spec Spec) (*choice, error) {
	patterns := slices.Concat(spec.Include, spec.Exclude)
	c := &choice{
		root: source.Path(), include: spec.Include, exclude: spec.Exclude,
		unmatched: map[string]bool{}, paths: map[string]bool{}, ids: map[string]string{},
		needs: map[string][]need{}, coordinates: map[string]bool{}, exact: map[string]bool{}, encoded: map[string]bool{},
		wanted: map[string]bool{}, omitted: map[string][]string{}, entered: map[string]bool{}, above: map[string]bool{},
	}
	if _, tree := source.(*object.Group); len(patterns) == 0 && (!tree || spec.Type.Kind == nd.Invalid) {
		return c, nil
	}
	for _, p := range patterns {
		c.unmatched[p] = true
	}
	if err := c.survey(ctx, source); err != nil {
		return nil, err
	}
	for _, p := range patterns {
		if c.unmatched[p] {
			return nil, source.Base().Fail(format.Markf(object.ErrNoObject, "nothing in it matches %q", p))
		}
	}
	c.resolve()
	return c, nil
}

// matches reports whether a pattern stands for the member at a path from the root.
func matches(pattern, name string) bool {
	if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
		name = path.Base(name)
	}
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")
	ok, _ := path.Match(pattern, name) // one that is malformed may still be a name
	return ok || pattern == name
}

// covers reports whether one of the patterns stands for a path, or for a group above it.
func (c *choice) covers(patterns []string, at string) bool {
	rest, _ := object.Beneath(at, c.root)
	for ; len(rest) > 1; rest = path.Dir(rest) {
		if slices.ContainsFunc(patterns, func(p string) bool { return matches(p, rest[1:]) }) {
			return true
		}
	}
	return false
}

// skips reports whether the copy leaves out what is at a path.
func (c *choice) skips(at string) bool {
	if convention.IsUnnamed(at) { // a reference needs it
		return false
	}
	return c.covers(c.exclude, at) || len(c.include) > 0 && at != c.root && !c.wanted[at] && !c.covers(c.include, at)
}

// omits lists what the copy leaves out beneath a path.
func (c *choice) omits(at string) string { return strings.Join(c.omitted[at], "\x00") }

func (c *choice) meet(at string) {
	c.paths[at] = true
	maps.DeleteFunc(c.unmatched, func(p string, _ bool) bool { return c.covers([]string{p}, at) })
}

func (c *choice) survey(ctx context.Context, obj object.Object) error {
	o := obj.Base()
	attrs, err := object.Ask(o, func() ([]format.Attr, error) { return o.Stored.Attrs(ctx) })
	if format.UnlessDamage(err) != nil {
		return err
	}
	c.ids[o.Name] = o.Stored.ID()
	c.noteCoordinates(obj, attrs)
	c.noteExact(obj.Path(), attrs)
	if len(c.include)+len(c.exclude) > 0 {
		files, err := convention.FilesOf(ctx, o)
		if format.UnlessDamage(err) != nil {
			return err
		}
		for _, file := range files {
			c.meet(object.MemberPath(o.Name, file.Name))
		}
	}
	g, ok := obj.(*object.Group)
	id := o.Stored.ID()
	if !ok || c.above[id] || len(c.above) >= object.MaxDepth {
		return nil
	}
	if c.entered[id] {
		if c.revisits++; c.revisits > maxRevisits {
			return o.Fail(format.Markf(object.ErrLimit, "more than %d links lead to groups, which is too many to choose among", maxRevisits))
		}
	}
	c.entered[id], c.above[id] = true, true
	defer delete(c.above, id)
	links, err := g.StoredLinks(ctx)
	if err != nil {
		return format.UnlessDamage(err)
	}
	for _, link := range links {
		at := object.MemberPath(g.Name, link.Name)
		c.meet(at)
		excluded := c.covers(c.exclude, at)
		if excluded && len(c.unmatched) == 0 {
			continue
		}
		member, err := g.Follow(ctx, link)
		if err == nil {
			err = c.survey(ctx, member)
			_ = member.Close() // it was only read
		}
		if err != nil && !excluded && (member != nil || !format.IsDamage(err)) {
			return err
		}
	}
	return context.Cause(ctx)
}

// namingAttrs hold the names of the arrays that say where an object's cells lie: in the
// CF conventions, in NeXus ("axes"), and in HDF5's dimension scales.
var namingAttrs = []string{"coordinates", "bounds", "climatology", "grid_mapping", "formula_terms", "node_coordinates", "axes", scalesAttr}

// placeNames are the CF standard names of coordinates that often have no other mark.
var placeNames = []string{"time", "latitude", "longitude", "projection_x_coordinate", "projection_y_coordinate"}

// placeUnits are those by which CF knows a time, a latitude and a longitude.
var placeUnits = lazy.Regexp(` since |^degrees?_?(north|east|N|E)$`)

func (c *choice) noteCoordinates(obj object.Object, attrs []format.Attr) {
	at := obj.Path()
	array, _ := obj.(*object.Array)
	var names []string
	if array != nil {
		names = array.Dims()
	}
	for _, a := range attrs {
		switch text := convention.TextOf(a); {
		case a.Err != nil:
		case slices.Contains(namingAttrs, a.Name):
			names = slices.Concat(names, namesIn(a.Value))
		case strings.HasSuffix(a.Name, "_indices"): // NeXus marks each axis of a group so
			names = append(names, strings.TrimSuffix(a.Name, "_indices"))
		case a.Name == "CLASS" && text == "DIMENSION_SCALE", a.Name == "axis",
			a.Name == "units" && placeUnits().MatchString(text),
			a.Name == "standard_name" && slices.Contains(placeNames, text):
			c.coordinates[c.ids[at]] = true
		}
	}
	group := at
	if array != nil {
		group = path.Dir(at)
	}
	for _, name := range names {
		c.needs[at] = append(c.needs[at], need{group, name})
	}
}

// namesIn gives the words of text, and the targets of references.
func namesIn(value nd.Array) (names []string) {
	for cell := range value.Cells() {
		switch v := value.Value(cell).(type) {
		case nd.Array:
			names = append(names, namesIn(v)...)
		case string:
			names = append(names, v)
			names = append(names, strings.FieldsFunc(v, func(r rune) bool { return strings.ContainsRune(" \t\n,:", r) })...)
		}
	}
	return names
}

// coordinatesOf finds the objects that the one at a path names.
func (c *choice) coordinatesOf(at string) (found []string) {
	for _, need := range c.needs[at] {
		group, name := need.group, need.name
		if path.IsAbs(name) {
			group = "/"
		}
		for !c.paths[path.Join(group, name)] && group != "/" {
			group = path.Dir(group)
		}
		if target := path.Join(group, name); c.paths[target] && target != group {
			found = append(found, target)
		}
	}
	return found
}

func (c *choice) resolve() {
	for at := range c.needs {
		for _, target := range c.coordinatesOf(at) {
			c.coordinates[c.ids[target]] = true
		}
	}
	paths := slices.Sorted(maps.Keys(c.paths))
	for _, at := range paths {
		if c.covers(c.include, at) {
			c.want(at)
		}
	}
	for _, at := range paths {
		if !c.skips(at) {
			continue
		}
		for group := at; group != c.root && group != "/"; {
			group = path.Dir(group)
			rest, _ := object.Beneath(at, group)
			c.omitted[group] = append(c.omitted[group], rest)
		}
	}
}

// want takes an object, its coordinates and the groups above them.
func (c *choice) want(at string) {
	if c.wanted[at] || c.covers(c.exclude, at) {
		return
	}
	for group := at; group != "/"; group = path.Dir(group) {
		c.wanted[group] = true
	}
	for _, target := range c.coordinatesOf(at) {
		c.want(target)
	}
}

// HDF5's dimension scales and their users refer to each other by these attributes.
const scalesAttr, usersAttr = "DIMENSION_LIST", "REFERENCE_LIST"

// withoutSkippedUsers drops from a scale's usersAttr the arrays that the copy leaves out.
func (c *choice) withoutSkippedUsers(users nd.Array) (nd.Array, error) {
	if len(users.Type.Fields) != 2 || len(users.Shape) != 1 {
		return users, nil
	}
	paths, err := nd.Values[string](users.Member(users.Type.Fields[0]))
	if err != nil {
		return users, fmt.Errorf("its first member: %w", err)
	}
	var data []byte
	for i, cell := range slices.Collect(users.Cells()) {
		if !c.skips(paths[i]) {
			data = append(data, cell...)
		}
	}
	kept := nd.Wrap(users.Type, nd.Shape{int64(len(data) / users.Type.Size)}, data)
	kept.Heap = users.Heap
	return kept, nil
}
