package convention

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/ndslab/ndslab/nd"
)

func HasRefs(t nd.Type) bool { return t.Contains(func(t nd.Type) bool { return t.Kind == nd.Ref }) }

// IsUnnamed reports whether the target of a reference is an address, for want of a path.
func IsUnnamed(target string) bool { return strings.HasPrefix(target, "#") }

// IsStale reports whether looking up such a target failed because no object is at that address any more.
func IsStale(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// UnnamedGroup is the group, at the top of a copy, that holds the objects which only references lead to.
const UnnamedGroup = "NDSLAB_UNNAMED"

// NameOfUnnamed is where the copy of such a target goes, from the top of the tree.
func NameOfUnnamed(target string) string { return UnnamedGroup + "/" + target[1:] }

// UnnamedTarget is the target that a member of the UnnamedGroup is a copy of.
func UnnamedTarget(member string) string { return "#" + member }

// ChangeRefs replaces the path of each reference among the cells that is not null. An empty path makes it null.
func ChangeRefs(cells nd.Array, change func(target string) (string, error)) error {
	for cell := range cells.Cells() {
		if err := changeRef(cells.Type, cell, cells.Heap, change); err != nil {
			return err
		}
	}
	return nil
}

func changeRef(t nd.Type, cell []byte, heap *nd.Heap, change func(string) (string, error)) error {
	switch {
	case !HasRefs(t):
	case t.Kind == nd.Ref:
		text := string(heap.Get(cell))
		if text == "" {
			return nil
		}
		target, _, _ := strings.Cut(text[1:], "//") // a region or an attribute may follow
		target = text[:1] + target
		changed, err := change(target)
		if err == nil && changed == "" {
			heap.Put(cell, nil)
		} else if err == nil && changed != target {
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
