// Package formattest is the one suite that every format with groups passes: seeded
// scripts of changes, and races between writers, checked against a model.
package formattest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// fill is the fill value of every array.
const fill = -1

// Object is a group, or an array of int64 with two axes.
type Object struct {
	Shape nd.Shape // nil for a group
	Cells []int64
	Attrs map[string]int64
}

// Model is a container's objects by path. Steps replace what they change, so a shallow copy is a snapshot.
type Model map[string]Object

func (m Model) String() string { return fmt.Sprint(map[string]Object(m)) }

func within(name, root string) bool { return name == root || strings.HasPrefix(name, root+"/") }

func (m Model) has(name string) bool {
	_, ok := m[name]
	return ok
}

func (m Model) remove(name string) {
	maps.DeleteFunc(m, func(other string, _ Object) bool { return within(other, name) })
}

// makeWay makes the groups above a path, and frees it.
func (m Model) makeWay(name string, overwrite bool) bool {
	for above := path.Dir(name); above != "/"; above = path.Dir(above) {
		if m[above].Shape != nil {
			return false
		} else if !m.has(above) {
			m[above] = Object{}
		}
	}
	taken := m.has(name)
	m.remove(name)
	return overwrite || !taken
}

func (o Object) resized(shape nd.Shape) Object {
	cells := slices.Repeat([]int64{fill}, int(shape.Cells()))
	for row := range min(shape[0], o.Shape[0]) {
		copy(cells[row*shape[1]:][:shape[1]], o.Cells[row*o.Shape[1]:][:o.Shape[1]])
	}
	return Object{shape, cells, o.Attrs}
}

// Read gives all that is in and beneath a group, which it closes.
func Read(ctx context.Context, root ndslab.Object) (m Model, err error) {
	defer root.Close()
	m = Model{}
	for e := range root.(*ndslab.Group).Walk(ctx) {
		if e.Err != nil {
			return nil, e.Err
		}
		if m[e.Path], err = readObject(ctx, e.Object); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func readObject(ctx context.Context, from ndslab.Object) (o Object, err error) {
	attrs, err := from.Attrs(ctx)
	if err != nil {
		return o, err
	}
	o.Attrs = map[string]int64{}
	for _, a := range attrs {
		values, err := nd.Values[int64](a.Value)
		if err = errors.Join(a.Err, err); err != nil {
			return o, err
		}
		o.Attrs[a.Name] = values[0]
	}
	if a, ok := from.(*ndslab.Array); ok {
		o.Shape = a.Shape()
		o.Cells, err = ndslab.Read[int64](ctx, a, nil)
	}
	return o, err
}
