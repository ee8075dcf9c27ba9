package concat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

var errUnordered = errors.New("the coordinate neither rises nor falls throughout, so it cannot order the files; join an array along an axis's number instead")

// readCoordinate notes the ends of a coordinate of numbers or times, once it has seen that it runs one way.
func (m *member) readCoordinate(ctx context.Context, a *object.Array) error {
	const few = 4 << 10 // bytes
	t := a.Type()
	if !slices.Contains([]nd.Kind{nd.Int, nd.Uint, nd.Float, nd.Time, nd.Duration}, t.Kind) {
		return nil
	}
	var first, last, kept []byte
	var direction int
	keep := a.Shape().Bytes(t.Size) <= few
	err := a.Job(ctx).Stream(ctx, a.Data, t, func(_ nd.Box, cells nd.Array) error {
		for cell := range cells.Cells() {
			if first == nil {
				first, last = slices.Clone(cell), slices.Clone(cell)
			}
			value := cells.Value(cell)
			step := compareValues(value, cells.Value(last))
			if direction = cmp.Or(direction, step); step == -direction && step != 0 || isMissing(value) {
				return errUnordered
			}
			if copy(last, cell); keep {
				kept = append(kept, cell...)
			}
		}
		return nil
	})
	if m.ends = nd.Wrap(t, nd.Shape{int64(2 * len(first) / t.Size)}, slices.Concat(first, last)); keep {
		m.cells = nd.Wrap(t, a.Shape(), kept)
	}
	return err
}

// compareValues orders two values of one type.
func compareValues(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float32:
		return cmp.Compare(a, b.(float32))
	case float64:
		return cmp.Compare(a, b.(float64))
	}
	return cmp.Compare(a.(nd.Ticks).Count, b.(nd.Ticks).Count)
}

func isMissing(value any) bool {
	switch value := value.(type) {
	case int64:
		return value == nd.NaT
	case float32:
		return math.IsNaN(float64(value))
	case float64:
		return math.IsNaN(value)
	case nd.Ticks:
		return value.Count == nd.NaT
	}
	return false
}

// reconcile finds the meaning that one array of all files is to have.
func reconcile(files []*file, key string) (*join.Meaning, error) {
	all := make([]*join.Meaning, len(files))
	for i, f := range files {
		all[i] = &f.members[key].meaning
	}
	to, culprit, err := join.Reconcile(all)
	if err != nil {
		return nil, mismatch(files[0], files[culprit], key, err)
	}
	return &to, nil
}

// span is where a file's coordinate begins and ends, in units that all files share.
type span struct {
	*file
	first, last any
}

// sortFiles puts files in the order of a coordinate, unless its key is "". Those with no cells go last.
func sortFiles(files []*file, key string) error {
	if key == "" {
		return nil
	}
	to, err := reconcile(files, key)
	if err != nil {
		return err
	}
	if to.Packing != "" { // though all share it, it decides the order, and which cells are missing
		*to = to.Unpacked()
	}
	var spans []span
	var empty []*file
	var leader *file // the first that shows which way the coordinate runs
	direction := 1
	for _, f := range files {
		if f.members[key].info.Shape[0] == 0 {
			empty = append(empty, f)
			continue
		}
		s, err := spanOf(f.members[key], to)
		if err != nil {
			return f.members[key].blame(err)
		}
		if own := compareValues(s.last, s.first); own != 0 && leader == nil {
			leader, direction = f, own
		} else if own == -direction {
			return mismatch(leader, f, key, "values that rise in one and fall in the other")
		}
		spans = append(spans, s)
	}
	slices.SortStableFunc(spans, func(a, b span) int { return direction * compareValues(a.first, b.first) })
	for i, s := range spans {
		if i > 0 && direction*compareValues(s.first, spans[i-1].last) <= 0 {
			before := spans[i-1]
			return mismatch(before.file, s.file, key, strings.TrimSpace(fmt.Sprintf("values that overlap: %v to %v, and %v to %v %s", before.first, before.last, s.first, s.last, to.Units)))
		}
	}
	for i, s := range spans {
		files[i] = s.file
	}
	copy(files[len(spans):], empty)
	return nil
}

func spanOf(m *member, to *join.Meaning) (span, error) {
	if m.ends.Type.Kind == nd.Invalid {
		return span{}, errUnordered
	}
	conversion, err := m.meaning.To(to)
	if err != nil {
		return span{}, err
	}
	ends := nd.New(to.Type, nd.Shape{2})
	if err := conversion.Apply(ends, m.ends); err != nil {
		return span{}, err
	}
	s := span{m.file, ends.Value(ends.Data[:to.Type.Size]), ends.Value(ends.Data[to.Type.Size:])}
	if isMissing(s.first) || isMissing(s.last) {
		return s, errUnordered
	}
	return s, nil
}
