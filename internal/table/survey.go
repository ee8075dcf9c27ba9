package table

import (
	"cmp"
	"fmt"

	"github.com/ndslab/ndslab/internal/lazy"
)

var totalLabel = lazy.Regexp(`(?i)^((grand )?totals?|sum):?$`)

// survey settles each column's type from all of its cells.
func (f *csvFile) survey() error {
	for _, c := range f.columns {
		if err := c.begin(&f.CSV); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
	}
	blank := f.clone()
	var last example // the first cell of the last row
	var gap int      // the first of the empty lines that follow it
	err := f.eachBlock(func(r *records) func() error {
		part := blank.clone()
		label, err := part.see(r)
		return func() error {
			if gap > 0 && part.rows > 0 && len(f.columns) == 1 {
				return errGap(gap)
			}
			if part.rows > 0 {
				last, gap = label, 0
			}
			gap = cmp.Or(gap, r.gap)
			f.rows += part.rows
			for i, c := range f.columns {
				c.Name = cmp.Or(c.Name, part.columns[i].Name)
				c.merge(&part.columns[i].tally)
			}
			return err
		}
	})
	if err != nil {
		return err
	}
	if f.rows > 1 && !f.CSV.KeepTotal && totalLabel().MatchString(last.text) {
		return fmt.Errorf("line %d: %q looks like a row of totals; remove it, or give --keep-total if it is a cell", last.line, last.text)
	}
	return settle(f.columns, &f.CSV)
}

// clone has columns of its own.
func (f *csvFile) clone() *csvFile {
	same := *f
	same.columns = make([]*column, len(f.columns))
	for i, c := range f.columns {
		same.columns[i] = new(*c)
	}
	return &same
}

// see takes account of some rows, and gives the first cell of the last.
func (f *csvFile) see(r *records) (last example, _ error) {
	for ; ; f.rows++ {
		if more, err := f.next(r); !more {
			return last, err
		}
		last = example{r.line(), r.cells[0]}
		for i, c := range f.columns[:min(len(f.columns), len(r.cells))] {
			if err := c.see(r.cells[i], last.line); err != nil {
				return last, fmt.Errorf("line %d, column %q: %w", last.line, c.Name, err)
			}
		}
	}
}

// merge takes account of later cells.
func (t *tally) merge(later *tally) {
	t.cells += later.cells
	t.nulls += later.nulls
	t.numberlike += later.numberlike
	t.blank = t.blank || later.blank
	t.clock = t.clock || later.clock
	t.decimals = max(t.decimals, later.decimals)
	t.ambiguous = cmp.Or(t.ambiguous, later.ambiguous)
	for set, n := range later.suiting {
		t.suiting[set] += n
	}
	for way := range ways {
		t.unsuited[way] = cmp.Or(t.unsuited[way], later.unsuited[way])
	}
	for i := range t.forms {
		t.forms[i] |= later.forms[i]
		t.rounded[i] = cmp.Or(t.rounded[i], later.rounded[i])
	}
}
