package formattest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// Op is a kind of [Step].
type Op string

// Ops lists them all. "increment" reads a cell, and writes what follows from it.
var Ops = []Op{"save", "group", "remove", "move", "set attr", "remove attr", "write", "append", "resize", "increment"}

// Step is one change.
type Step struct {
	Op        Op
	Path, To  string
	Overwrite bool
	Shape     nd.Shape // to save, or resize to; or else the cell to write
	Value     int64
}

// NewStep draws the arguments of a step.
func NewStep(r *rand.Rand, op Op, paths []string) Step {
	return Step{
		Op: op, Path: paths[r.IntN(len(paths))], To: paths[r.IntN(len(paths))], Overwrite: r.IntN(2) == 0,
		Shape: nd.Shape{1 + r.Int64N(7), 1 + r.Int64N(4)}, Value: 100 * (1 + r.Int64N(1e6)),
	}
}

func (s Step) attr() string { return fmt.Sprint("k", s.Shape[0]%2) }

func (s Step) ramp(n int64) []int64 {
	cells := make([]int64, n)
	for i := range cells {
		cells[i] = s.Value + int64(i)
	}
	return cells
}

// cell is where the step writes.
func (s Step) cell() (row, col int64) { return s.Shape[0] / 2, s.Shape[1] / 2 }

// Apply gives the model after the step, or false if the step must fail.
func (s Step) Apply(before Model) (Model, bool) {
	m := maps.Clone(before)
	o, exists := m[s.Path]
	switch s.Op {
	case "save":
		ok := m.makeWay(s.Path, s.Overwrite)
		m[s.Path] = Object{Shape: s.Shape, Cells: s.ramp(s.Shape.Cells())}
		return m, ok
	case "group":
		if exists {
			return m, o.Shape == nil
		}
		ok := m.makeWay(s.Path, false)
		m[s.Path] = Object{}
		return m, ok
	case "remove":
		m.remove(s.Path)
		return m, exists
	case "move":
		return m, exists && s.move(m, before)
	case "set attr", "remove attr":
		_, had := o.Attrs[s.attr()]
		attrs := map[string]int64{}
		maps.Copy(attrs, o.Attrs)
		if attrs[s.attr()] = s.Value; s.Op == "remove attr" {
			delete(attrs, s.attr())
		}
		m[s.Path] = Object{o.Shape, o.Cells, attrs}
		return m, exists && (had || s.Op == "set attr")
	}
	if row, col := s.cell(); o.Shape == nil || s.Op == "write" && (row >= o.Shape[0] || col >= o.Shape[1]) {
		return m, false
	}
	m[s.Path] = s.edited(o)
	return m, true
}

func (s Step) move(m, before Model) bool {
	if within(s.To, s.Path) || within(s.Path, s.To) || !m.makeWay(s.To, s.Overwrite) {
		return s.To == s.Path
	}
	m.remove(s.Path)
	for name, o := range before {
		if within(name, s.Path) {
			m[s.To+name[len(s.Path):]] = o
		}
	}
	return true
}

func (s Step) edited(o Object) Object {
	row, col := s.cell()
	o.Cells = slices.Clone(o.Cells)
	switch s.Op {
	case "write":
		o.Cells[row*o.Shape[1]+col] = s.Value
	case "increment":
		o.Cells[0]++
	case "append":
		o.Shape, o.Cells = nd.Shape{o.Shape[0] + 1, o.Shape[1]}, append(o.Cells, s.ramp(o.Shape[1])...)
	case "resize":
		o = o.resized(s.Shape)
	}
	return o
}

// Do takes the step in a transaction. spec has what is particular to the format.
func (s Step) Do(ctx context.Context, tx *ndslab.Tx, spec ndslab.Spec) error {
	switch s.Op {
	case "save":
		spec.Chunks, spec.Fill, spec.Overwrite = nd.Shape{2, 2}, nd.Scalar[int64](fill), s.Overwrite
		spec.MaxShape = nd.Shape{nd.Unlimited, nd.Unlimited}
		return tx.Save(ctx, s.Path, nd.From(s.ramp(s.Shape.Cells()), s.Shape...), spec)
	case "group":
		return tx.Group(ctx, s.Path)
	case "remove":
		return tx.Remove(ctx, s.Path)
	case "move":
		return tx.Move(ctx, s.Path, s.To, s.Overwrite)
	case "set attr":
		return tx.SetAttrs(ctx, s.Path, []ndslab.Attr{{Name: s.attr(), Value: nd.Scalar(s.Value)}})
	case "remove attr":
		return tx.RemoveAttrs(ctx, s.Path, []string{s.attr()})
	}
	w, err := tx.Edit(ctx, s.Path)
	if err != nil {
		return err
	}
	switch s.Op {
	case "append":
		return w.Append(ctx, nd.From(s.ramp(w.Shape()[1])))
	case "resize":
		return w.Resize(ctx, s.Shape)
	case "write":
		row, col := s.cell()
		return w.Write(ctx, oneCell(row, col), nd.Scalar(s.Value))
	}
	a, err := tx.Open(ctx, s.Path)
	if err != nil {
		return err
	}
	defer a.Close()
	old, err := ndslab.Read[int64](ctx, a.(*ndslab.Array), oneCell(0, 0))
	if err != nil {
		return err
	}
	return w.Write(ctx, oneCell(0, 0), nd.Scalar(old[0]+1))
}

func oneCell(row, col int64) nd.Selection {
	return nd.Selection{nd.Between(row, row+1), nd.Between(col, col+1)}
}
