package group

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"unsafe"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// Op is a way to sum up the cells of a group.
type Op uint8

// The operators. All but Cells and NullCount leave out nulls. A NaN is the greatest float.
const (
	Cells Op = iota
	Count
	NullCount
	Sum
	Mean
	Std
	Min
	Max
)

// Measure is one aggregate.
type Measure struct {
	Op      Op
	Of      format.Field // unless Op is Cells
	Name    string
	SkipNaN bool // a NaN counts as null
}

// Result describes the measure's values, or says why its field has none.
func (m Measure) Result() (format.Field, error) {
	out := format.Field{Name: m.Name, Type: nd.Float64, Nullable: true}
	kind := m.Of.Type.Kind
	switch {
	case m.Op <= NullCount:
		out.Type, out.Nullable = nd.Int64, false
	case m.Op >= Min:
		if m.Of.Enum != nil && !m.Of.Enum.Ordered || m.coding().Size == 0 && !predicate.IsText(m.Of.Type) {
			return out, format.Unsupportedf("%s: the cells of %q have no order", m.Name, m.Of.Name)
		}
		out.Type, out.Enum = m.Of.Type, m.Of.Enum
	case m.Of.Enum != nil || kind != nd.Bool && kind != nd.Int && kind != nd.Uint && kind != nd.Float:
		return out, format.Unsupportedf("%s: the cells of %q are not numbers", m.Name, m.Of.Name)
	case m.Op == Sum && kind == nd.Uint:
		out.Type = nd.Uint64
	case m.Op == Sum && kind != nd.Float:
		out.Type = nd.Int64
	}
	return out, nil
}

// Adds reports whether the measure needs only the number and the sum of the cells.
func (m Measure) Adds() bool { return m.Op == Sum || m.Op == Mean }

// summed is the state after n cells, whose sum is the bits of an int64 or float64.
func (m Measure) summed(n int64, sum uint64) state {
	if m.coding().Float() {
		return state{n: n, x: math.Float64frombits(sum)}
	}
	biasHi, biasLo := bits.Mul64(uint64(n), m.coding().Zero())
	lo, carry := bits.Add64(sum, biasLo, 0)
	return state{n: n, lo: lo, hi: uint64(int64(sum)>>63) + biasHi + carry}
}

func (m Measure) coding() column.Coding { return column.CodingOf(m.Of.Type) }

func (m Measure) ofText() bool { return m.Op >= Min && m.coding().Size == 0 }

// state is what a measure knows of one group so far.
type state struct {
	n      int64
	lo, hi uint64  // the sum of integers' keys; or in lo, the least or greatest key
	x, m2  float64 // the sum of floats; or their mean, and their squared distances from it
}

const stateBytes = int(unsafe.Sizeof(state{}))

// tally is a measure's states, one for each group.
type tally struct {
	Measure
	states []state
	texts  [][]byte // the least or greatest, of text
	bytes  int64    // of texts
}

func (t *tally) grow(groups int) {
	t.states = append(t.states, make([]state, groups-len(t.states))...)
	if t.ofText() {
		t.texts = append(t.texts, make([][]byte, groups-len(t.texts))...)
	}
}

// add counts each cell towards its group. With no groups, all belong to the first.
func (t *tally) add(c column.Column, groups []uint32) {
	if t.Op != Cells {
		c, groups = t.counted(c, groups)
	}
	switch {
	case c.Len() == 0:
	case t.Op <= NullCount && groups == nil:
		t.states[0].n += int64(c.Len())
	case t.Op <= NullCount:
		for _, g := range groups {
			t.states[g].n++
		}
	case t.ofText():
		t.addTexts(&c, groups)
	default:
		t.addNumbers(c, groups)
	}
}

// counted is the cells that have a value, or for NullCount those that have none.
func (t *tally) counted(c column.Column, groups []uint32) (column.Column, []uint32) {
	skipNaN := t.SkipNaN && t.coding().Float()
	if c.Valid == nil && !skipNaN && t.Op != NullCount {
		return c, groups
	}
	all := column.Bitmap{}.Full(c.Len())
	keep := column.Bitmap{}.Full(c.Len())
	if c.Valid != nil {
		column.Coding{Size: 1}.Between(keep, c.Valid, 1, math.MaxUint8)
	}
	if skipNaN {
		numbers := make(column.Bitmap, len(keep))
		lo, hi := t.coding().Limits()
		t.coding().Between(numbers, c.Data, lo, hi)
		keep.And(numbers)
	}
	if t.Op == NullCount {
		all.AndNot(keep)
		keep = all
	}
	rows, out := keep.Rows(nil), column.Column{Size: c.Size}
	c.Valid = nil
	column.Take(&out, &c, rows)
	if groups == nil {
		return out, nil
	}
	for i, row := range rows {
		rows[i] = groups[row]
	}
	return out, rows
}

func (t *tally) addTexts(c *column.Column, groups []uint32) {
	for i := range c.Len() {
		var g uint32
		if groups != nil {
			g = groups[i]
		}
		cell := c.Cell(i)
		if order := bytes.Compare(cell, t.texts[g]); t.states[g].n == 0 || order != 0 && order > 0 == (t.Op == Max) {
			t.bytes -= int64(cap(t.texts[g]))
			t.texts[g] = append(t.texts[g][:0], cell...)
			t.bytes += int64(cap(t.texts[g]))
		}
		t.states[g].n++
	}
}

// block is how many numbers are widened at a time.
const block = 512

var firstGroup [block]uint32

func (t *tally) addNumbers(c column.Column, groups []uint32) {
	coding := t.coding()
	adds := t.Adds()
	switch {
	case adds && coding.Float() && c.Size == 4:
		sumFloats(t.states, recast.Slice[float32](c.Data), groups)
		return
	case adds && coding.Float():
		sumFloats(t.states, recast.Slice[float64](c.Data), groups)
		return
	}
	var room [block]uint64
	for at := 0; at < c.Len(); at += block {
		part := c.Slice(at, min(at+block, c.Len()))
		keys, of := room[:part.Len()], firstGroup[:part.Len()]
		if groups != nil {
			of = groups[at:][:len(keys)]
		}
		coding.Keys(keys, &part)
		switch {
		case adds:
			sumKeys(t.states, keys, of)
		case t.Op == Std:
			for i, key := range keys {
				t.states[of[i]].spread(state{n: 1, x: coding.Number(key)})
			}
		default:
			t.addExtremes(keys, of)
		}
	}
}

func sumFloats[T float32 | float64](states []state, values []T, groups []uint32) {
	for i, g := range groups {
		states[g].n++
		states[g].x += float64(values[i])
	}
	if groups != nil {
		return
	}
	states[0].n += int64(len(values))
	var a, b, c, d float64 // apart, so that no addition waits for the last
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+float64(values[0]), b+float64(values[1]), c+float64(values[2]), d+float64(values[3])
	}
	for _, v := range values {
		a += float64(v)
	}
	states[0].x += (a + b) + (c + d)
}

func sumKeys(states []state, keys []uint64, groups []uint32) {
	for i, key := range keys {
		s := &states[groups[i]]
		lo, carry := bits.Add64(s.lo, key, 0)
		s.n, s.lo, s.hi = s.n+1, lo, s.hi+carry
	}
}

func (t *tally) addExtremes(keys []uint64, groups []uint32) {
	coding := t.coding()
	lowest, highest := coding.Limits()
	for i, key := range keys {
		if key < lowest || key > highest { // all NaNs are one
			key = coding.Max()
		}
		t.states[groups[i]].extreme(state{n: 1, lo: key}, t.Op == Max)
	}
}

func (s *state) extreme(o state, greatest bool) {
	if s.n == 0 || o.lo > s.lo == greatest {
		s.lo = o.lo
	}
	s.n += o.n
}

// spread joins two means and their squared distances, by the method of Chan, Golub and LeVeque.
func (s *state) spread(o state) {
	step, share := o.x-s.x, float64(o.n)/float64(s.n+o.n)
	s.m2 += o.m2 + step*share*float64(s.n)*step
	s.x += step * share
	s.n += o.n
}

func (t *tally) join(s *state, o state) {
	switch {
	case o.n == 0:
	case t.Op >= Min:
		s.extreme(o, t.Op == Max)
	case t.Op == Std:
		s.spread(o)
	default:
		lo, carry := bits.Add64(s.lo, o.lo, 0)
		*s = state{n: s.n + o.n, lo: lo, hi: s.hi + o.hi + carry, x: s.x + o.x}
	}
}

// merge is add for what partial gave.
func (t *tally) merge(c column.Column, groups []uint32) {
	if t.ofText() {
		t.add(c, groups)
		return
	}
	for i, o := range recast.Slice[state](c.Data) {
		var g uint32
		if groups != nil {
			g = groups[i]
		}
		t.join(&t.states[g], o)
	}
}

func (t *tally) partial() column.Column {
	if !t.ofText() {
		return column.Column{Size: stateBytes, Data: recast.Slice[byte](t.states)}
	}
	c, valid := format.NewColumn(t.Of.Type), make([]byte, len(t.texts))
	for g, text := range t.texts {
		if t.states[g].n == 0 {
			column.Pad(&c, 1)
			continue
		}
		c.Add(text)
		valid[g] = 1
	}
	c.Valid = valid
	return c
}

// result is the measure's value for the first groups.
func (t *tally) result(groups int) (column.Column, error) {
	if t.ofText() {
		return t.partial().Slice(0, groups), nil
	}
	field, err := t.Result()
	if err != nil {
		return column.Column{}, err
	}
	c, valid := format.NewColumn(field.Type), make([]byte, groups)
	var cell [1]uint64
	for g, s := range t.states[:groups] {
		if cell[0] = 0; s.n > 0 {
			if cell[0], err = t.value(s); err != nil {
				return c, err
			}
			valid[g] = 1
		}
		c.Add(recast.Slice[byte](cell[:])[:c.Size])
	}
	if field.Nullable {
		c.Valid = valid
	}
	return c, nil
}

// value is the bits of the result for a group that has cells.
func (t *tally) value(s state) (uint64, error) {
	coding := t.coding()
	switch {
	case t.Op <= NullCount:
		return uint64(s.n), nil
	case t.Op >= Min:
		return recast.Bits(coding.Cell(s.lo)), nil
	case t.Op == Std:
		return math.Float64bits(math.Sqrt(s.m2 / float64(s.n))), nil
	case coding.Float() && t.Op == Sum:
		return math.Float64bits(s.x), nil
	case coding.Float():
		return math.Float64bits(s.x / float64(s.n)), nil
	}
	// Each key was its number plus the key of zero.
	biasHi, biasLo := bits.Mul64(uint64(s.n), coding.Zero())
	lo, borrow := bits.Sub64(s.lo, biasLo, 0)
	hi := int64(s.hi - biasHi - borrow)
	signed := t.Of.Type.Kind != nd.Uint
	if t.Op == Sum && (signed && hi == int64(lo)>>63 || !signed && hi == 0) {
		return lo, nil
	}
	total := big.NewInt(hi)
	total.Lsh(total, 64).Add(total, new(big.Int).SetUint64(lo))
	if t.Op == Sum {
		return 0, format.Markf(nd.ErrConvert, "the sum of %q is %v, which 64 bits cannot hold", t.Of.Name, total)
	}
	sum, _ := total.Float64()
	return math.Float64bits(sum / float64(s.n)), nil
}
