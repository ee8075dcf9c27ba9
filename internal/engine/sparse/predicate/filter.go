package predicate

import (
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
)

// Verdict is how many of some cells meet a condition, as far as is known.
type Verdict uint8

// The verdicts, in rising order.
const (
	None Verdict = iota
	Some
	All
)

// Summary is what is known of one field of some cells, without reading them.
type Summary struct {
	Known          bool   // the bounds hold
	Lo, Hi         uint64 // the bounds of numbers, as keys
	LoText, HiText []byte // the bounds of text
	Present        Verdict
	Void           bool // the cells fail every test of this field
}

// Summarizer knows something of some cells.
type Summarizer interface {
	Summary(field int) Summary
}

// Tile is some cells that can be read.
type Tile interface {
	Summarizer
	// Column decodes a field, once.
	Column(field int) (*column.Column, error)
}

// Filter is a condition made ready for use. It is safe for concurrent use.
type Filter struct {
	op      format.Op
	args    []*Filter
	field   int
	coding  column.Coding
	outside bool // it accepts the values that are not in the set
	numbers numberSet
	sieve   sieve // of numbers, if they are more than a few
	texts   textSet
	listed  map[string]bool // the same, if they are single texts
}

// Compile prepares a condition.
func Compile(c format.Cond, schema *format.Schema) *Filter {
	f := &Filter{op: c.Op, field: c.Field, outside: c.Op == format.NotEqual || c.Op == format.NotIn}
	for _, arg := range c.Args {
		f.args = append(f.args, Compile(arg, schema))
	}
	if c.Op == format.And || c.Op == format.Or {
		return f
	}
	if f.coding = column.CodingOf(schema.Fields[c.Field].Type); f.coding.Size > 0 {
		f.numbers = newNumberSet(c, f.coding)
	} else {
		f.texts = newTextSet(c)
		f.listed = f.texts.points()
	}
	if len(f.numbers) > fewSpans {
		f.sieve = newSieve(f.numbers)
	}
	return f
}

// Both is the filter that applies a and then b.
func Both(a, b *Filter) *Filter { return &Filter{op: format.And, args: []*Filter{a, b}} }

// Not is the filter that passes exactly the cells that f does not.
func Not(f *Filter) *Filter { return &Filter{op: format.Or, args: []*Filter{f}, outside: true} }

// Fields adds to a list the fields that the filter reads, if it lacks them.
func (f *Filter) Fields(list []int) []int {
	for _, arg := range f.args {
		list = arg.Fields(list)
	}
	if f.op != format.And && f.op != format.Or && !slices.Contains(list, f.field) {
		list = append(list, f.field)
	}
	return list
}

// Judge tells how many cells pass, from their summaries alone.
func (f *Filter) Judge(cells Summarizer) Verdict {
	switch f.op {
	case format.And:
		v := All
		for i := 0; i < len(f.args) && v != None; i++ {
			v = min(v, f.args[i].Judge(cells))
		}
		return v
	case format.Or:
		v := None
		for i := 0; i < len(f.args) && v != All; i++ {
			v = max(v, f.args[i].Judge(cells))
		}
		if f.outside {
			return All - v
		}
		return v
	}
	return f.judge(cells.Summary(f.field))
}

func (f *Filter) judge(s Summary) Verdict {
	v := Some
	switch {
	case s.Void:
		return None
	case f.op == format.IsNull:
		return All - s.Present
	case f.op == format.NotNull:
		return s.Present
	case len(f.numbers)+len(f.texts) == 0:
		v = None
	case s.Known && f.coding.Size > 0:
		v = f.numbers.judge(s.Lo, s.Hi)
	case s.Known:
		v = f.texts.judge(s.LoText, s.HiText)
	}
	if f.outside {
		v = All - v
	}
	return min(v, s.Present)
}

// Scratch is the spare bitmaps of one worker.
type Scratch struct{ free []column.Bitmap }

// Get is a copy of like, to be given back with Put.
func (s *Scratch) Get(like column.Bitmap) (b column.Bitmap) {
	if n := len(s.free) - 1; n >= 0 {
		b, s.free = s.free[n], s.free[:n]
	}
	return append(b[:0], like...)
}

// Put takes back a bitmap.
func (s *Scratch) Put(b column.Bitmap) { s.free = append(s.free, b) }

// Apply clears from live the cells that fail. It decodes a column only if some
// live cell's fate depends on it.
func (f *Filter) Apply(live column.Bitmap, tile Tile, s *Scratch) error {
	if live.Empty() {
		return nil
	}
	switch f.op {
	case format.And:
		for _, arg := range f.args {
			if err := arg.Apply(live, tile, s); err != nil {
				return err
			}
		}
		return nil
	case format.Or:
		return f.applyAny(live, tile, s)
	}
	summary := tile.Summary(f.field)
	switch f.judge(summary) {
	case None:
		clear(live)
	case Some:
		col, err := tile.Column(f.field)
		if err != nil {
			return err
		}
		f.test(live, col, summary, s)
	}
	return nil
}

func (f *Filter) applyAny(live column.Bitmap, tile Tile, s *Scratch) error {
	failed, passed := s.Get(live), s.Get(live)
	defer s.Put(failed)
	defer s.Put(passed)
	for _, arg := range f.args {
		copy(passed, failed)
		if err := arg.Apply(passed, tile, s); err != nil {
			return err
		}
		failed.AndNot(passed)
	}
	f.settle(live, failed)
	return nil
}

// settle keeps the live cells that pass, given those that are in none of the filter's spans or arguments.
func (f *Filter) settle(live, missed column.Bitmap) {
	if f.outside {
		live.And(missed)
	} else {
		live.AndNot(missed)
	}
}

// fewSpans is how many passes over a column cost less than a search for each cell.
const fewSpans = 12

func (f *Filter) test(live column.Bitmap, col *column.Column, summary Summary, s *Scratch) {
	found := s.Get(live)
	defer s.Put(found)
	if col.Valid == nil {
		clear(found)
	} else {
		column.Coding{Size: 1}.Between(found, col.Valid, 0, 0)
	}
	if f.op == format.IsNull {
		live.And(found)
		return
	}
	live.AndNot(found)
	set := f.numbers
	if summary.Known && f.coding.Size > 0 {
		set = set.near(summary.Lo, summary.Hi)
	}
	switch {
	case f.op == format.NotNull:
	case f.listed != nil:
		live.Keep(func(i int) bool { return f.listed[string(col.Cell(i))] != f.outside })
	case f.coding.Size == 0:
		live.Keep(func(i int) bool { cell := col.Cell(i); return (f.texts.judge(cell, cell) == All) != f.outside })
	case len(set) > fewSpans:
		live.Keep(func(i int) bool {
			key := f.coding.Key(col.Cell(i))
			return (f.sieve.passes(key) && set.judge(key, key) == All) != f.outside
		})
	default:
		missed := s.Get(live)
		defer s.Put(missed)
		for _, span := range set {
			f.coding.Between(found, col.Data, span.lo, span.hi)
			missed.AndNot(found)
		}
		f.settle(live, missed)
	}
}
