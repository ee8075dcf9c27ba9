// Package group sums up cells by their keys. Workers each make a small [Table],
// and a [Merger] joins those, through a sort if the groups pass its budget.
package group

import (
	"bytes"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
)

// Plan is what to sum up. Its batches have a column for each key, and then one for each measure.
type Plan struct {
	Keys     []format.Field // with none, there is one group, even of no cells
	Measures []Measure
}

// GroupBytes is about the most memory that a group takes in a Table, beside its text.
func (p *Plan) GroupBytes() int64 {
	n := 24 + (stateBytes+8)*len(p.Measures)
	for _, key := range p.Keys {
		n += key.Type.Size + 1
	}
	return 2 * int64(n) // slices grow ahead
}

// Table is some groups, in the order in which they were first met.
type Table struct {
	plan    *Plan
	codings column.Codings
	keys    column.Batch
	hashes  []uint64
	slots   []uint32 // 1 more than a group's number, or 0
	tallies []tally
}

// NewTable makes a table that has seen no cells.
func (p *Plan) NewTable() *Table {
	t := &Table{plan: p, keys: column.NewBatch(p.Keys), tallies: make([]tally, len(p.Measures))}
	for _, key := range p.Keys {
		t.codings = append(t.codings, column.CodingOf(key.Type))
	}
	for i, m := range p.Measures {
		t.tallies[i].Measure = m
		t.tallies[i].grow(t.Len())
	}
	return t
}

// Len counts the groups.
func (t *Table) Len() int {
	if len(t.keys) == 0 {
		return 1
	}
	return len(t.hashes)
}

func (t *Table) bytes() int64 {
	n := int64(t.Len())*t.plan.GroupBytes() + 2*t.keys.Bytes()
	for i := range t.tallies {
		n += t.tallies[i].bytes
	}
	return n
}

// Add counts some cells. It may change their memory.
func (t *Table) Add(b column.Batch) {
	for i, coding := range t.codings {
		b[i] = canonical(b[i], coding)
	}
	groups := t.find(b)
	for i := range t.tallies {
		t.tallies[i].add(b[len(t.keys)+i], groups)
	}
}

// AddKnown counts, towards one measure of a plan with no keys, n cells. The value is the key of
// their least or greatest, or the bits of their sum as an int64 or float64. It is not for Std.
func (t *Table) AddKnown(measure int, n int64, value uint64) {
	tally, known := &t.tallies[measure], state{n: n, lo: value}
	if tally.Adds() {
		known = tally.summed(n, value)
	}
	tally.join(&tally.states[0], known)
}

func (t *Table) merge(partial column.Batch) {
	groups := t.find(partial)
	for i := range t.tallies {
		t.tallies[i].merge(partial[len(t.keys)+i], groups)
	}
}

// Partial is the groups so far, for a [Merger]. It shares the table's memory.
func (t *Table) Partial() column.Batch {
	b := append(column.Batch{}, t.keys...)
	for i := range t.tallies {
		b = append(b, t.tallies[i].partial())
	}
	return b
}

// result is the keys and the measures' values of the first groups.
func (t *Table) result(groups int) (column.Batch, error) {
	b := t.keys.Slice(0, groups)
	for i := range t.tallies {
		c, err := t.tallies[i].result(groups)
		if err != nil {
			return nil, err
		}
		b = append(b, c)
	}
	return b, nil
}

// canonical gives the same bytes to cells that group together: nulls, zeros of either sign, and NaNs.
func canonical(c column.Column, coding column.Coding) column.Column {
	if coding.Float() {
		lowest, highest := coding.Limits()
		nan := coding.Cell(coding.Max())
		for i := range c.Len() {
			if key := coding.Key(c.Cell(i)); key < lowest || key > highest {
				copy(c.Cell(i), nan)
			} else if key == coding.Zero() {
				clear(c.Cell(i))
			}
		}
	}
	if bytes.IndexByte(c.Valid, 0) < 0 {
		return c
	}
	out := column.Column{Size: c.Size}
	for i := range c.Len() {
		if c.Null(i) {
			column.Pad(&out, 1)
		} else {
			out.Add(c.Cell(i))
		}
	}
	out.Valid = c.Valid
	return out
}

// find gives each row the number of its group, which it adds if it is new. With no keys it is nil.
func (t *Table) find(b column.Batch) []uint32 {
	if len(t.keys) == 0 {
		return nil
	}
	hashes, groups := make([]uint64, b.Len()), make([]uint32, b.Len())
	oneNumber := len(t.keys) == 1 && t.codings[0].Size > 0
	if oneNumber {
		t.codings[0].Scramble(hashes, &b[0])
	} else {
		t.codings.Hash(hashes, b)
	}
	if oneNumber && b[0].Valid == nil && t.keys[0].Valid == nil {
		t.keys.Take(b, t.findNumbers(hashes, groups))
	} else {
		for row, hash := range hashes {
			groups[row] = t.groupOf(b, row, hash)
		}
	}
	for i := range t.tallies {
		t.tallies[i].grow(t.Len())
	}
	return groups
}

// findNumbers is for keys that are the same if their hashes are. It returns the rows that start new groups.
func (t *Table) findNumbers(hashes []uint64, groups []uint32) (first []uint32) {
	for row, hash := range hashes {
		if 2*len(t.hashes) >= len(t.slots) {
			t.widen()
		}
		slots, mask := t.slots, uint64(len(t.slots)-1)
		at := hash >> 32 & mask
		for slots[at] != 0 && t.hashes[slots[at]-1] != hash {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			first, t.hashes = append(first, uint32(row)), append(t.hashes, hash)
			slots[at] = uint32(len(t.hashes))
		}
		groups[row] = slots[at] - 1
	}
	return first
}

func (t *Table) groupOf(b column.Batch, row int, hash uint64) uint32 {
	if 2*len(t.hashes) >= len(t.slots) {
		t.widen()
	}
	mask := uint64(len(t.slots) - 1)
	at := hash >> 32 & mask
	for t.slots[at] != 0 && (t.hashes[t.slots[at]-1] != hash || !t.same(int(t.slots[at]-1), b, row)) {
		at = (at + 1) & mask
	}
	if t.slots[at] == 0 {
		t.keys.Take(b, []uint32{uint32(row)})
		t.hashes = append(t.hashes, hash)
		t.slots[at] = uint32(len(t.hashes))
	}
	return t.slots[at] - 1
}

func (t *Table) same(group int, b column.Batch, row int) bool {
	for i := range t.keys {
		ours, theirs := &t.keys[i], &b[i]
		if ours.Null(group) != theirs.Null(row) || !bytes.Equal(ours.Cell(group), theirs.Cell(row)) {
			return false
		}
	}
	return true
}

// leastSlots keeps a few groups from colliding, which costs a wrongly guessed branch.
const leastSlots = 2048

func (t *Table) widen() {
	t.slots = make([]uint32, max(2*len(t.slots), leastSlots))
	mask := uint64(len(t.slots) - 1)
	for group, hash := range t.hashes {
		at := hash >> 32 & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = uint32(group + 1)
	}
}
