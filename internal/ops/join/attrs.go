package join

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// Shared is the attributes that one object in many files has alike in all. It is safe for concurrent use.
type Shared struct {
	first []format.Attr

	mu      sync.Mutex
	differs map[string]bool
}

// NewShared starts from the first file's attributes, less those that are true of that file alone.
func NewShared(first []format.Attr) *Shared {
	s := &Shared{differs: map[string]bool{}}
	for _, a := range first {
		ours := strings.HasPrefix(a.Name, "NDSLAB_") || a.Name == convention.AxisNamesAttr
		if a.Tag = nil; a.Err == nil && !ours && !convention.HasRefs(a.Value.Type) {
			s.first = append(s.first, a)
		}
	}
	return s
}

// Narrow leaves out what another file's attributes do not have alike.
func (s *Shared) Narrow(attrs []format.Attr) {
	byName := make(map[string]format.Attr, len(attrs))
	for _, a := range attrs {
		byName[a.Name] = a
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.first {
		if b, ok := byName[a.Name]; !ok || !alike(a, b) {
			s.differs[a.Name] = true
		}
	}
}

func alike(a, b format.Attr) bool {
	if b.Err != nil || a.Null || b.Null {
		return b.Err == nil && a.Null == b.Null
	}
	value, ok := b.Value.Refit(a.Value.Shape)
	return ok && compare.Comparable(a.Value.Type, value.Type) && compare.Cells(a.Value, value, compare.Tolerance{}).Count == 0
}

// All is the shared attributes, for an object that has no cells.
func (s *Shared) All() []format.Attr { return s.with(func(string) bool { return false }) }

// with is the shared attributes, and the first file's that are wanted anyway.
func (s *Shared) with(wanted func(name string) bool) []format.Attr {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.first), func(a format.Attr) bool { return s.differs[a.Name] && !wanted(a.Name) })
}

// For is the attributes of an array of a meaning, whose first file had cells of type was.
// Files may spell one meaning in several ways, so the first one's spelling stands for all.
func (s *Shared) For(to *Meaning, was nd.Type) ([]format.Attr, error) {
	var attrs []format.Attr
	for _, a := range s.with(func(name string) bool {
		return view.IsCoding(name) || slices.Contains(unitAttrs, name) || slices.Contains(flagAttrs, name)
	}) {
		switch {
		case to.Made && (view.IsCoding(a.Name) || to.IsTime() && slices.Contains(unitAttrs, a.Name)):
			continue
		case to.Made && to.IsTime() && a.Name == "actual_range": // it counts from each file's own epoch
			continue
		case !view.IsCoding(a.Name) || was.Equal(to.Type) || a.Null:
		case a.Name == "_Unsigned" && to.coding.Counts.Kind != was.Kind:
			return nil, format.Markf(nd.ErrConvert, "its cells are marked as unsigned, and would not be as %v; ask to decode", to.Type)
		case slices.Contains(convention.ValueAttrs, a.Name) && a.Value.Type.IsNumber() && (a.Value.Type.Kind != nd.Float || was.Kind == nd.Float):
			value, err := a.Value.Convert(was)
			if err == nil {
				value, err = value.Convert(to.Type)
			}
			if err != nil && to.Packing != "" {
				return nil, fmt.Errorf("attribute %q: %w; ask to decode", a.Name, err)
			} else if err != nil { // it marks no cell
				continue
			}
			a.Value = value
		}
		attrs = append(attrs, a)
	}
	if to.Made && to.IsTime() {
		attrs = append(attrs, format.Attr{Name: "units", Value: nd.Scalar(to.Units)}, format.Attr{Name: "calendar", Value: nd.Scalar(to.Calendar)})
	}
	if to.Made && to.Marker != nil && isInteger(to.Type) {
		attrs = append(attrs, format.Attr{Name: "_FillValue", Value: nd.Wrap(to.Type, nil, to.Marker)})
	}
	return attrs, nil
}
