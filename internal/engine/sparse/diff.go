package sparse

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// side is one array of a comparison, at one of its cells.
type side struct {
	schema *format.Schema // with its fields in the order of the batches
	stream *Stream
	batch  column.Batch // nil at the end
	row    int
	second bool
}

// SecondError is a failure to read the second array of a comparison.
type SecondError struct{ Err error }

func (e *SecondError) Error() string { return e.Err.Error() }

func (s *side) advance() (err error) {
	if s.row++; s.row >= s.batch.Len() {
		s.row = 0
		if s.batch, err = s.stream.Next(); err != nil && s.second {
			err = &SecondError{err}
		}
	}
	return err
}

func (a *Array) side(ctx context.Context, job *exec.Job, fields []int) *side {
	schema := *a.Schema
	schema.Fields = nil
	by := order.Plain(a.Schema, format.RowMajor)
	for i, field := range fields {
		f := a.Schema.Fields[field]
		if schema.Fields = append(schema.Fields, f); schema.Duplicates && i >= schema.Rank {
			by = by.ThenField(i, f) // cells in one place have no order of their own
		}
	}
	return &side{schema: &schema, stream: a.Stream(ctx, job, Query{Fields: fields, Order: by})}
}

// tally counts the cells that differ in one way, and describes the first.
type tally struct {
	count int64
	first string
}

func (t *tally) add(describe func() string) {
	if t.count++; t.count == 1 {
		t.first = describe()
	}
}

// Diff describes each way in which two arrays' cells differ. Attributes compare
// by value, whatever their types, and how the cells are stored does not matter.
func Diff(ctx context.Context, job *exec.Job, a, b *Array, tol compare.Tolerance) ([]string, error) {
	fields, differences := pairFields(a.Schema, b.Schema)
	if fields[0] == nil {
		return differences, nil
	}
	jobA, jobB := Halves(job)
	sides := [2]*side{a.side(ctx, jobA, fields[0]), b.side(ctx, jobB, fields[1])}
	defer sides[0].stream.Close()
	defer sides[1].stream.Close()
	x, y, cs := sides[0], sides[1], codings(a.Schema)
	y.second = true
	var only [2]tally
	unequal := make([]tally, len(fields[0]))
	for err := cmp.Or(x.advance(), y.advance()); x.batch != nil || y.batch != nil || err != nil; {
		if err != nil {
			return nil, err
		}
		if ahead := behind(cs, x, y); ahead >= 0 {
			s := sides[ahead]
			only[ahead].add(func() string { return Place(s.schema, s.batch, s.row) })
			err = s.advance()
			continue
		}
		for i := len(cs); i < len(unequal); i++ {
			if u, v := x.value(i), y.value(i); !u.equal(v, tol) {
				unequal[i].add(func() string { return fmt.Sprintf("%s: %v and %v", Place(x.schema, x.batch, x.row), u, v) })
			}
		}
		err = cmp.Or(x.advance(), y.advance())
	}
	for i, which := range []string{"first", "second"} {
		if t := only[i]; t.count > 0 {
			differences = append(differences, fmt.Sprintf("cells only in the %s: %d, starting at %s", which, t.count, t.first))
		}
	}
	for i, t := range unequal {
		if t.count > 0 {
			differences = append(differences, fmt.Sprintf("cells whose %q differs: %d, starting at %s", x.schema.Fields[i].Name, t.count, t.first))
		}
	}
	return differences, nil
}

// behind is which side is at the earlier coordinates, or -1 if they are the same.
func behind(cs column.Codings, x, y *side) int {
	switch {
	case y.batch == nil:
		return 0
	case x.batch == nil:
		return 1
	}
	for d, coding := range cs {
		if c := coding.Compare(x.batch[d].Cell(x.row), y.batch[d].Cell(y.row)); c != 0 {
			return (c + 1) / 2
		}
	}
	return -1
}

// valueType is the type that a field's cells stand for.
func valueType(f *format.Field) *nd.Type {
	if f.Enum != nil {
		return &f.Enum.Type
	}
	return &f.Type
}

// pairFields lists the fields that can be compared, in each schema, and says
// why the others cannot. It lists none if the dimensions differ.
func pairFields(a, b *format.Schema) (fields [2][]int, differences []string) {
	describe := func(f format.Field) string { return fmt.Sprintf("%q %v", f.Name, valueType(&f)) }
	var dims [2][]string
	for i, s := range []*format.Schema{a, b} {
		for _, f := range s.Fields[:s.Rank] {
			dims[i] = append(dims[i], describe(f))
		}
	}
	if !slices.Equal(dims[0], dims[1]) {
		return fields, []string{fmt.Sprintf("dimensions %v and %v", dims[0], dims[1])}
	}
	for i, f := range a.Fields {
		switch j, err := predicate.Find(b.Fields, f.Name); {
		case err != nil:
			differences = append(differences, fmt.Sprintf("%q is only in the first", f.Name))
		case !alike(valueType(&f), valueType(&b.Fields[j])):
			differences = append(differences, fmt.Sprintf("%s and %v", describe(f), valueType(&b.Fields[j])))
		default:
			fields[0], fields[1] = append(fields[0], i), append(fields[1], j)
		}
	}
	for _, f := range b.Fields {
		if _, err := predicate.Find(a.Fields, f.Name); err != nil {
			differences = append(differences, fmt.Sprintf("%q is only in the second", f.Name))
		}
	}
	return fields, differences
}

// value is one cell of one field, or the label that it stands for.
type value struct {
	column *column.Column
	row    int
	t      *nd.Type
}

func (s *side) value(i int) value {
	f := &s.schema.Fields[i]
	v := value{&s.batch[i], s.row, &f.Type}
	if f.Enum != nil && !v.column.Null(v.row) {
		if index := recast.Bits(v.column.Cell(v.row)); index < uint64(f.Enum.Values.Len()) {
			return value{&f.Enum.Values, int(index), &f.Enum.Type}
		}
	}
	return v
}

func (v value) String() string { return predicate.Show(v.column, v.row, *v.t) }

func (v value) equal(w value, tol compare.Tolerance) bool {
	if v.column.Null(v.row) || w.column.Null(w.row) {
		return v.column.Null(v.row) == w.column.Null(w.row)
	}
	a, b := v.column.Cell(v.row), w.column.Cell(w.row)
	if predicate.IsText(*v.t) || predicate.IsText(*w.t) {
		return bytes.Equal(a, b)
	}
	s, t := elementOf(v.t), elementOf(w.t)
	if s.Kind == t.Kind && s.Size == t.Size && bytes.Equal(a, b) {
		return true
	}
	shape := nd.Shape{int64(len(a) / s.Size)}
	return len(a)/s.Size == len(b)/t.Size && compare.Cells(nd.Wrap(*s, shape, a), nd.Wrap(*t, shape, b), tol).Count == 0
}

func elementOf(t *nd.Type) *nd.Type { return cmp.Or(t.Elem, t) }

// alike reports whether values of two types can be compared.
func alike(s, t *nd.Type) bool {
	if predicate.IsText(*s) || predicate.IsText(*t) {
		return predicate.IsText(*s) == predicate.IsText(*t)
	}
	s, t = elementOf(s), elementOf(t)
	return s.IsNumber() && t.IsNumber() || s.Equal(*t)
}
