package cells

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/engine/column"
	"github.com/ndslab/ndslab/internal/engine/order"
	"github.com/ndslab/ndslab/internal/engine/where"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// side is one array of a comparison, at one of its cells.
type side struct {
	schema *format.Schema // with its fields in the order of the batches
	stream *Stream
	batch  column.Batch // nil at the end
	row    int
}

func (s *side) advance() (err error) {
	if s.row++; s.row >= s.batch.Len() {
		s.row = 0
		s.batch, err = s.stream.Next()
	}
	return err
}

func (a *Array) side(ctx context.Context, job *engine.Job, fields []int) *side {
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

// Diff describes each way in which two arrays' cells differ. Numbers that are
// not the same count as equal if near says so. How the cells are stored does not matter.
func Diff(ctx context.Context, job *engine.Job, a, b *Array, near func(x, y float64) bool) ([]string, error) {
	fields, differences := pairFields(a.Schema, b.Schema)
	if fields[0] == nil {
		return differences, nil
	}
	jobA, jobB := Halves(job)
	sides := [2]*side{a.side(ctx, jobA, fields[0]), b.side(ctx, jobB, fields[1])}
	defer sides[0].stream.Close()
	defer sides[1].stream.Close()
	x, y, cs := sides[0], sides[1], codings(a.Schema)
	var only [2]tally
	unequal := make([]tally, len(fields[0]))
	for err := errors.Join(x.advance(), y.advance()); x.batch != nil || y.batch != nil || err != nil; {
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
			if u, v := x.value(i), y.value(i); !u.equal(v, near) {
				unequal[i].add(func() string { return fmt.Sprintf("%s: %v and %v", Place(x.schema, x.batch, x.row), u, v) })
			}
		}
		err = errors.Join(x.advance(), y.advance())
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
		switch j, err := where.Find(b.Fields, f.Name); {
		case err != nil:
			differences = append(differences, fmt.Sprintf("%q is only in the first", f.Name))
		case describe(f) != describe(b.Fields[j]):
			differences = append(differences, fmt.Sprintf("%s and %v", describe(f), valueType(&b.Fields[j])))
		default:
			fields[0], fields[1] = append(fields[0], i), append(fields[1], j)
		}
	}
	for _, f := range b.Fields {
		if _, err := where.Find(a.Fields, f.Name); err != nil {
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
		if index := column.Bits(v.column.Cell(v.row)); index < uint64(f.Enum.Values.Len()) {
			return value{&f.Enum.Values, int(index), &f.Enum.Type}
		}
	}
	return v
}

func (v value) String() string { return show(v.column, v.row, *v.t) }

func (v value) equal(w value, near func(x, y float64) bool) bool {
	if v.column.Null(v.row) || w.column.Null(w.row) {
		return v.column.Null(v.row) == w.column.Null(w.row)
	}
	a, b := v.column.Cell(v.row), w.column.Cell(w.row)
	if bytes.Equal(a, b) {
		return true
	}
	element := v.t
	if element.Elem != nil {
		element = element.Elem
	}
	coding := column.CodingOf(*element)
	if coding.Size == 0 || len(a) != len(b) {
		return false
	}
	for n := coding.Size; len(a) > 0; a, b = a[n:], b[n:] {
		x, y := coding.Number(coding.Key(a[:n])), coding.Number(coding.Key(b[:n]))
		// Large integers that differ may round to one float64.
		if !coding.Equal(a[:n], b[:n]) && !(math.IsNaN(x) && math.IsNaN(y)) && (!near(x, y) || x == y && !near(x, x*(1+0x1p-52))) {
			return false
		}
	}
	return true
}
