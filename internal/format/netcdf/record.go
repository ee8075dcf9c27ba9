package netcdf

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// record writes the books of each array whose books are no longer true.
func (b *books) record() {
	var scales []*item
	b.paths = make(map[string]format.Node, len(b.all))
	for _, it := range b.all {
		if b.paths[it.path] = it.node; !it.isScale() {
			continue
		}
		if id, ok := b.former[it.slot()]; ok {
			it.id = id
		}
		scales = append(scales, it)
	}
	slices.SortStableFunc(scales, func(x, y *item) int { return cmp.Compare(x.id, y.id) })
	unlimited := 0
	for id, it := range scales {
		it.id = int64(id)
		b.recordScale(it)
		if it.unlimited(0) {
			unlimited++
		}
	}
	b.enhanced = b.enhanced || unlimited > 1
	for _, it := range b.all {
		if len(it.axes) > 0 && !it.bare {
			b.recordAxes(it)
		}
	}
}

func (b *books) set(it *item, a ...format.Attr) {
	if len(a) > 0 {
		b.changes = append(b.changes, format.Change{Op: format.SetAttrs, Node: it.node, Attrs: a})
	}
}

func (b *books) remove(it *item, name string) {
	b.changes = append(b.changes, format.Change{Op: format.RemoveAttrs, Node: it.node, Attrs: attrs{{Name: name}}})
}

func (b *books) recordScale(it *item) {
	name := it.name
	if it.bare {
		name = fmt.Sprintf("%s.%10d", bareName, it.cells.Info().Shape[0])
	}
	if !it.stored.isScale() {
		b.set(it, b.hdf5.CString(classAttr, scaleClass))
	}
	if !it.stored.isScale() || it.path != it.origin {
		b.set(it, b.hdf5.CString(nameAttr, name))
	}
	if !slices.Equal(values[int64](it.stored, idAttr), []int64{it.id}) {
		b.set(it, format.Attr{Name: idAttr, Value: nd.Scalar(int32(it.id))})
	}
	if it.stored.has(scalesAttr) && it.retied {
		b.remove(it, scalesAttr)
	}
	// HDF5 attaches no scales to a scale.
	var users []tie
	for _, u := range it.users {
		if !u.isScale() {
			users = append(users, tie{u.path, u.axis})
		}
	}
	if it.dirty && len(users) > 0 {
		b.set(it, format.Attr{Name: usersAttr, Value: listUsers(users)})
	} else if it.dirty && !it.fresh {
		b.remove(it, usersAttr)
	}
}

func (b *books) recordAxes(it *item) {
	lists := make([][]string, len(it.axes))
	var numbers []int64
	var stored []int32
	for i, a := range it.axes {
		if a.own {
			a.scale = it
		} else if a.scale == nil {
			continue
		}
		lists[i] = []string{a.scale.path}
		numbers, stored = append(numbers, a.scale.id), append(stored, int32(a.scale.id))
	}
	if it.retied && !it.isScale() {
		b.set(it, format.Attr{Name: scalesAttr, Value: listScales(lists)})
	}
	stale := it.numbers != nil && !slices.Equal(it.numbers, numbers)
	if len(numbers) == len(it.axes) && (it.fresh || it.retied || stale) {
		b.set(it, format.Attr{Name: coordinatesAttr, Value: nd.From(stored)})
	}
}
