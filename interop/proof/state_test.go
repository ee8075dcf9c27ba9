package proof

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

// object is all that a reader sees of a group or an array.
type object struct {
	Shape, Attrs string
	Cells        []string // of a sparse array, its attribute v
}

// state is the objects of a container, by path. It is empty if there is no container.
type state map[string]object

func (o object) equal(other object) bool {
	return o.Shape == other.Shape && o.Attrs == other.Attrs && slices.Equal(o.Cells, other.Cells)
}

func (s state) equal(other state) bool { return maps.EqualFunc(s, other, object.equal) }

func readState(location string, opts *ndslab.Options) (state, error) {
	root, err := ndslab.Open(ctx, location, opts)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported) && strings.Contains(err.Error(), "is not an HDF5") {
		return state{}, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	s := state{}
	if s["/"], err = readObject(root); err != nil {
		return nil, err
	}
	if group, ok := root.(*ndslab.Group); ok {
		for e := range group.Walk(ctx) {
			if e.Err != nil {
				return nil, e.Err
			} else if s[e.Path], err = readObject(e.Object); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func readObject(from ndslab.Object) (o object, err error) {
	attrs, err := from.Attrs(ctx)
	var words []string
	for _, a := range attrs {
		if err = errors.Join(err, a.Err); err == nil {
			words = append(words, fmt.Sprint(a.Name, attrValues(a.Value)))
		}
	}
	if err != nil {
		return o, err
	}
	slices.Sort(words)
	o.Attrs = strings.Join(words, " ")
	switch from := from.(type) {
	case *ndslab.Group:
		o.Shape = "group"
	case *ndslab.Sparse:
		o.Shape = "sparse"
		o.Cells, err = column(from, sparse.Select{Order: sparse.Row}, 1)
	case *ndslab.Array:
		if o.Shape = from.Shape().String(); from.Type().IsSpan() {
			o.Cells, err = ndslab.Read[string](ctx, from, nil)
			break
		}
		var numbers []int64
		numbers, err = ndslab.Read[int64](ctx, from, nil)
		o.Cells = strings.Fields(strings.Trim(fmt.Sprint(numbers), "[]"))
	}
	return o, err
}

// between reports whether an edit of one array has got part of the way: its
// attributes, and each run of unit cells, are old or new.
func (s state) between(before, after state, path string, unit int) bool {
	rest := maps.Clone(s)
	rest[path] = before[path]
	now, old, want := s[path], before[path], after[path]
	ok := rest.equal(before) && now.Shape == old.Shape && (now.Attrs == old.Attrs || now.Attrs == want.Attrs)
	for lo := 0; ok && lo < len(old.Cells); lo += unit {
		hi := min(lo+unit, len(old.Cells))
		ok = slices.Equal(now.Cells[lo:hi], old.Cells[lo:hi]) || slices.Equal(now.Cells[lo:hi], want.Cells[lo:hi])
	}
	return ok
}

// attrValues is an attribute's numbers, or its text, such as the files of a stack.
func attrValues(value nd.Array) any {
	if texts, err := nd.Values[string](value); err == nil && !value.Type.IsNumber() {
		return texts
	}
	return must(nd.Values[int64](value))
}
