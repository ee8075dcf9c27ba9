package netcdf

import (
	"fmt"
	"path"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// A tie between an axis and a scale is recorded on both sides. A reference whose object has gone is passed over.

// tie is an axis of the dataset at a path.
type tie struct {
	path string
	axis int
}

// users reads a scale's usersAttr.
func (a attrs) users() (users []tie, err error) {
	list, err := a.get(usersAttr)
	if err != nil {
		return nil, fmt.Errorf("attribute %s: %w", usersAttr, err)
	}
	if members := list.Type.Fields; len(members) == 2 {
		paths, _ := nd.Values[string](list.Member(members[0]))
		axes, _ := nd.Values[int64](list.Member(members[1]))
		for i := range min(len(paths), len(axes)) {
			if path.IsAbs(paths[i]) {
				users = append(users, tie{paths[i], int(axes[i])})
			}
		}
	}
	return users, nil
}

func listUsers(users []tie) nd.Array {
	record := nd.RecordOf(nd.Field{Name: "dataset", Type: nd.Reference}, nd.Field{Name: "dimension", Type: nd.Int32})
	list := nd.New(record, nd.Shape{int64(len(users))})
	for i, u := range users {
		cell := list.Data[i*record.Size:]
		list.Heap.Put(cell[:nd.SpanSize], []byte(u.path))
		cell[nd.SpanSize] = byte(u.axis) // little-endian, and below 256
	}
	return list
}

// scaleLists reads a dataset's scalesAttr, which gives the paths of the scales of each axis.
func (a attrs) scaleLists(rank int) ([][]string, error) {
	scales := make([][]string, rank)
	lists, err := a.get(scalesAttr)
	if err != nil {
		return scales, fmt.Errorf("attribute %s: %w", scalesAttr, err)
	}
	if lists.Type.Kind == nd.List && lists.Type.Elem.Kind == nd.Ref && slices.Equal(lists.Shape, nd.Shape{int64(rank)}) {
		for axis, cell := range slices.Collect(lists.Cells()) {
			refs, _ := nd.Values[string](lists.Value(cell).(nd.Array))
			scales[axis] = slices.DeleteFunc(refs, func(ref string) bool { return !path.IsAbs(ref) })
		}
	}
	return scales, nil
}

func listScales(scales [][]string) nd.Array {
	lists := nd.New(nd.ListOf(nd.Reference), nd.Shape{int64(len(scales))})
	for axis, paths := range scales {
		refs := make([]byte, len(paths)*nd.SpanSize)
		for i, scale := range paths {
			lists.Heap.Put(refs[i*nd.SpanSize:][:nd.SpanSize], []byte(scale))
		}
		lists.Heap.Put(lists.Data[axis*nd.SpanSize:][:nd.SpanSize], refs)
	}
	return lists
}
