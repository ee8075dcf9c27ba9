package sparse_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

var seeds = flag.Uint64("seeds", 40, "how many random histories to check against the model")

// cell is a value for each field: a float64, a string or nil.
type cell []any

// model is an array as the list of what was done to it.
type model struct {
	*rand.Rand
	t      *testing.T
	schema sparse.Schema
	fields []sparse.Field
	spread int
	events []event
	opts   ndslab.Options
}

// event is a write or a delete. Its time, in seconds, is its place in the list, from 1.
type event struct {
	cells  []cell
	remove func(cell) bool
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func newModel(t *testing.T, seed uint64) *model {
	r := rand.New(rand.NewPCG(seed, 6))
	m := &model{Rand: r, t: t, opts: *inMemory(), spread: pick(r, 4, 20, 100)}
	if r.IntN(4) == 0 {
		m.opts.Key = []byte("0123456789abcdef0123456789abcdef")
	}
	m.schema = sparse.Schema{
		CellOrder: pick(r, "row", "col", "hilbert"), TileOrder: pick(r, "row", "col"),
		Capacity: pick(r, 2, 7, 50, 300), Duplicates: r.IntN(4) == 0,
	}
	types := []nd.Type{nd.Int32, nd.Int64, nd.Uint64, nd.Int8, nd.Uint16, nd.Float32, nd.Float64, nd.Text}[:pick(r, 3, 8, 8)]
	for d := range 1 + r.IntN(3) {
		f := sparse.Field{Name: fmt.Sprint("d", d), Type: pick(r, types...)}
		if f.Type.Kind != nd.String {
			if f.Lo, f.Hi, f.Extent = -60, 110, pick(r, 1, 3, 16); f.Type.Kind == nd.Uint {
				f.Lo = 0
			}
		}
		m.schema.Dims = append(m.schema.Dims, f)
	}
	for a := range r.IntN(4) {
		f := sparse.Field{Name: fmt.Sprint("a", a), Type: pick(r, nd.Int32, nd.Uint16, nd.Float32, nd.Float64, nd.Text), Nullable: r.IntN(2) == 0}
		if f.Type.Kind == nd.Int {
			f.Labels, f.LabelType = pick(r, nil, []any{"common prefix 1"}), nd.Text
		}
		m.schema.Attrs = append(m.schema.Attrs, f)
	}
	m.fields = slices.Concat(m.schema.Dims, m.schema.Attrs)
	return m
}

func (m *model) isText(field int) bool {
	return m.fields[field].Type.Kind == nd.String || m.fields[field].Labels != nil
}

// value is one that a field can hold, from n on if it is a number.
func (m *model) value(field, from, spread int) any {
	n := min(from+m.IntN(spread), 100)
	switch kind := m.fields[field].Type.Kind; {
	case m.isText(field) && n == 0:
		return ""
	case m.isText(field):
		return fmt.Sprint("common prefix ", n)
	case kind == nd.Uint:
		return float64(n)
	case kind == nd.Float:
		return float64(n-m.spread/2) / 2
	}
	return float64(n - m.spread/2)
}

func compare(a, b any) int {
	if text, ok := a.(string); ok {
		return strings.Compare(text, b.(string))
	}
	return cmp.Compare(a.(float64), b.(float64))
}

func (m *model) place(c cell) string { return fmt.Sprintf("%#v", c[:len(m.schema.Dims)]) }

func (m *model) options(at int) *ndslab.Options {
	opts := m.opts
	opts.Memory, opts.Workers = pick[int64](m.Rand, 1<<20, 2<<20, 0), pick(m.Rand, 1, 2, 5)
	if m.schema.Capacity < 10 {
		opts.Memory *= 3
	}
	if at > 0 {
		opts.At = time.Unix(int64(at), 0)
	}
	return &opts
}

func (m *model) write() {
	var cells []cell
	seen, from, width := map[string]bool{}, pick(m.Rand, 0, 0, m.IntN(m.spread)), pick(m.Rand, m.spread, m.spread/4)
	for range pick(m.Rand, 1, 10, 100, min(100*m.schema.Capacity, 1500)) {
		c := make(cell, len(m.fields))
		for i, f := range m.fields {
			switch attribute, odd := i >= len(m.schema.Dims), m.IntN(8); {
			case f.Nullable && odd < 2:
			case attribute && f.Type.Kind == nd.Float && odd == 2:
				c[i] = math.NaN()
			default:
				c[i] = m.value(i, from, width)
			}
		}
		if m.schema.Duplicates || !seen[m.place(c)] {
			cells, seen[m.place(c)] = append(cells, c), true
		}
	}
	cols := make([]col, len(m.fields))
	for i, f := range m.fields {
		values := make([]any, len(cells))
		for row, c := range cells {
			values[row] = c[i]
		}
		if cols[i] = (col{f.Name, arrow.PrimitiveTypes.Float64, values}); m.isText(i) {
			cols[i].typ = arrow.BinaryTypes.String
		}
	}
	spec := appending
	if m.events = append(m.events, event{cells: cells}); len(m.events) == 1 {
		spec = sparse.Spec{Schema: m.schema}
	}
	ingest(m.t, "a.tdb", spec, m.options(len(m.events)), cols...)
}

// at is the cells at a time.
func (m *model) at(time int) (cells []cell) {
	places := map[string]int{}
	for _, e := range m.events[:time] {
		for i, c := range cells {
			if c != nil && e.remove != nil && e.remove(c) {
				cells[i] = nil
			}
		}
		for _, c := range e.cells {
			if i, ok := places[m.place(c)]; ok && !m.schema.Duplicates {
				cells[i] = nil
			}
			places[m.place(c)], cells = len(cells), append(cells, c)
		}
	}
	return slices.DeleteFunc(cells, func(c cell) bool { return c == nil })
}

// condition makes a random one, and what it means as written and after a not.
func (m *model) condition(depth int) (text string, holds, fails func(cell) bool) {
	if depth > 0 && m.IntN(2) == 0 {
		a, holdsA, failsA := m.condition(depth - 1)
		b, holdsB, failsB := m.condition(depth - 1)
		switch m.IntN(3) {
		case 0:
			return "not (" + a + ")", failsA, holdsA
		case 1:
			return "(" + a + ") and (" + b + ")", func(c cell) bool { return holdsA(c) && holdsB(c) }, func(c cell) bool { return failsA(c) || failsB(c) }
		}
		return "(" + a + ") or (" + b + ")", func(c cell) bool { return holdsA(c) || holdsB(c) }, func(c cell) bool { return failsA(c) && failsB(c) }
	}
	field := m.IntN(len(m.fields))
	name, op := m.fields[field].Name, pick(m.Rand, "<", "<=", ">", ">=", "==", "in", "None")
	if m.fields[field].Labels != nil {
		op = pick(m.Rand, "==", "in", "None")
	}
	var values []any
	var written []string
	for range map[bool]int{false: 1, true: pick(m.Rand, 2, 30)}[op == "in"] {
		values = append(values, m.value(field, 0, m.spread))
		written = append(written, fmt.Sprintf("%#v", values[len(values)-1]))
	}
	switch op {
	case "None":
		return name + " == None", func(c cell) bool { return c[field] == nil }, func(c cell) bool { return c[field] != nil }
	case "in", "==":
		if text = name + " in [" + strings.Join(written, ", ") + "]"; op == "==" {
			text = name + " == " + written[0]
		}
		return text, func(c cell) bool { return slices.Contains(values, c[field]) },
			func(c cell) bool { return c[field] != nil && !slices.Contains(values, c[field]) }
	}
	test := func(want bool) func(cell) bool {
		return func(c cell) bool {
			if f, ok := c[field].(float64); c[field] == nil || ok && math.IsNaN(f) {
				return false
			}
			return strings.Contains(op, []string{"<", "=", ">"}[compare(c[field], values[0])+1]) == want
		}
	}
	return name + " " + op + " " + written[0], test(true), test(false)
}

func (m *model) delete() {
	text, holds, _ := m.condition(1)
	before := len(m.at(len(m.events)))
	m.events = append(m.events, event{remove: holds})
	n, err := sparse.Delete(m.t.Context(), "a.tdb", text, m.options(len(m.events)))
	if want := before - len(m.at(len(m.events))); err != nil || int(n) != want {
		m.t.Fatalf("deleting %s: %d cells, not %d: %v", text, n, want, err)
	}
}

// selection makes a random one, and what it means.
func (m *model) selection() (sparse.Select, func(cell) bool) {
	sel := sparse.Select{Order: pick(m.Rand, sparse.Any, sparse.Any, sparse.Global, sparse.Row, sparse.Col), Ranges: map[string][]sparse.Range{}}
	holds := func(cell) bool { return true }
	if m.IntN(3) > 0 {
		sel.Where, holds, _ = m.condition(2)
	}
	for d, f := range m.schema.Dims {
		for range pick(m.Rand, 0, 0, 1, 3, 40) {
			lo := m.value(d, 0, m.spread)
			ends := []any{lo, pick(m.Rand, lo, lo, m.value(d, 0, m.spread))}
			slices.SortFunc(ends, compare)
			sel.Ranges[f.Name] = append(sel.Ranges[f.Name], sparse.Range{Lo: ends[0], Hi: ends[1]})
		}
	}
	return sel, func(c cell) bool {
		for d, f := range m.schema.Dims {
			if ranges := sel.Ranges[f.Name]; ranges != nil &&
				!slices.ContainsFunc(ranges, func(r sparse.Range) bool { return compare(r.Lo, c[d]) <= 0 && compare(c[d], r.Hi) <= 0 }) {
				return false
			}
		}
		return holds(c)
	}
}

// precedes orders two cells. The Hilbert curve is left to the tests against libtiledb.
func (m *model) precedes(order sparse.Order) func(a, b cell) int {
	along := func(order string, key func(c cell, d int) any, a, b cell) (result int) {
		for i := range m.schema.Dims {
			d := map[bool]int{false: i, true: len(m.schema.Dims) - 1 - i}[order == "col"]
			result = cmp.Or(result, compare(key(a, d), key(b, d)))
		}
		return result
	}
	coordinate := func(c cell, d int) any { return c[d] }
	tile := func(c cell, d int) any {
		if f := m.fields[d]; f.Extent != nil {
			return math.Floor((c[d].(float64) - float64(f.Lo.(int))) / float64(f.Extent.(int)))
		}
		return 0.0
	}
	return func(a, b cell) int {
		switch {
		case order == sparse.Row || order == sparse.Col:
			return along(string(order), coordinate, a, b)
		case order == sparse.Global && m.schema.CellOrder != "hilbert":
			return cmp.Or(along(m.schema.TileOrder, tile, a, b), along(m.schema.CellOrder, coordinate, a, b))
		}
		return 0
	}
}

func (m *model) read(loc string, sel sparse.Select, opts *ndslab.Options) (cells []cell) {
	stats, err := each(m.t, loc, sel, opts, func(b arrow.RecordBatch) {
		for row := range int(b.NumRows()) {
			var c cell
			for _, a := range b.Columns() {
				c = append(c, valueOf(a, row))
			}
			cells = append(cells, c)
		}
	})
	if err != nil || opts.Memory > 0 && stats.PeakMemory > opts.Memory || int(stats.Cells) != len(cells) {
		m.t.Fatalf("%+v in %d bytes: %+v, %v", sel, opts.Memory, stats, err)
	}
	return cells
}

func spelled(cells []cell, sort bool) []string {
	lines := make([]string, len(cells))
	for i, c := range cells {
		lines[i] = fmt.Sprintf("%q", []any(c))
	}
	if sort {
		slices.Sort(lines)
	}
	return lines
}

func (m *model) check() {
	sel, holds := m.selection()
	at := pick(m.Rand, 0, 0, 1+m.IntN(len(m.events)))
	want := slices.DeleteFunc(m.at(cmp.Or(at, len(m.events))), func(c cell) bool { return !holds(c) })
	got := m.read("a.tdb", sel, m.options(at))
	if !slices.Equal(spelled(got, true), spelled(want, true)) || !slices.IsSortedFunc(got, m.precedes(sel.Order)) {
		m.t.Fatalf("%+v\nat time %d of %d, %+v\ngives %d cells: %.400s\nwant %d: %.400s",
			m.schema, at, len(m.events), sel, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
	if sel.Order != sparse.Any {
		if !slices.Equal(spelled(got, false), spelled(m.read("a.tdb", sel, m.options(at)), false)) {
			m.t.Fatalf("%+v: the order depends on the budget or the workers", sel)
		}
		return
	}
	a := must(sparse.Open(m.t.Context(), "a.tdb", m.options(at)))
	defer a.Close()
	var joined []cell
	for _, sel.Part = range must(sparse.Partition(m.t.Context(), a, sel, 1+m.IntN(4))) {
		joined = append(joined, m.read("a.tdb", sel, m.options(at))...)
	}
	if !slices.Equal(spelled(joined, true), spelled(want, true)) {
		m.t.Fatalf("%+v: its parts give %d cells, not %d", sel, len(joined), len(want))
	}
}

func TestRandomHistoriesAgreeWithTheModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m, ctx := newModel(t, seed), t.Context()
			m.write()
			for range m.IntN(9) {
				switch m.IntN(6) {
				case 0:
					m.delete()
				case 1:
					if err := ndslab.Consolidate(ctx, "a.tdb", m.options(0)); err != nil {
						t.Fatal(err)
					}
					if m.IntN(2) == 0 {
						must(ndslab.Vacuum(ctx, "a.tdb", 0, m.options(0)))
					}
				default:
					m.write()
				}
				m.check()
			}
			m.check()
			must(ndslab.Copy(ctx, "a.tdb", "b.tdb", ndslab.CopySpec{}, m.options(0)))
			if !slices.Equal(spelled(m.read("b.tdb", sparse.Select{}, m.options(0)), true), spelled(m.at(len(m.events)), true)) {
				t.Error("the copy has other cells")
			}
			for d, err := range ndslab.Diff(ctx, "a.tdb", "b.tdb", ndslab.Tolerance{}, within(m.options(0), 8<<20)) {
				t.Errorf("the copy differs: %v, %v", d, err)
			}
			for d, err := range ndslab.Verify(ctx, "a.tdb", m.options(0)) {
				t.Errorf("the array is damaged: %v, %v", d, err)
			}
		})
	}
}
