package join

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// Conversion gives cells of one meaning another. A nil one leaves their values as they are.
type Conversion struct {
	from   *Meaning
	to     nd.Type
	pack   *view.Coding // nil unless the values are to be packed
	rebase *rebase      // nil unless they are times on another clock
}

// To prepares to give cells of m's meaning another one. Its error is a noun phrase
// that says how the two differ, and wraps any reason why that matters.
func (m *Meaning) To(to *Meaning) (*Conversion, error) {
	differs := to.Differs(m)
	if differs == "" && !to.Made {
		return nil, nil
	}
	c := &Conversion{from: m, to: to.Type}
	switch {
	case m.Flags != to.Flags, m.Units != to.Units && (!m.IsTime() || !to.IsTime()), !sameDays(m.Calendar, to.Calendar):
		return nil, errors.New(differs)
	case differs == "" && !isReal(m.Type):
		return nil, nil
	case m.coding.Check() != nil || !isReal(m.Type) || !isReal(to.Type):
		return nil, fmt.Errorf("%s: %w", differs, fmt.Errorf("%v cannot be unpacked by %q", m.Type, m.Packing))
	case to.Packing != "" || isInteger(to.Type) && !to.IsTime():
		return nil, fmt.Errorf("%s: %w", differs, errors.New("packing cells anew would change their values"))
	case !to.Made && !to.IsTime() && to.Type.Size < 8 && (to.Type.Size < 4 || !m.coding.Single()):
		return nil, fmt.Errorf("%s: %w", differs, fmt.Errorf("the values would lose precision as %v", to.Type))
	case m.Units != to.Units || m.Calendar != to.Calendar:
		own, ownErr := parseClock(m.Units, m.Calendar)
		other, otherErr := parseClock(to.Units, to.Calendar)
		if err := cmp.Or(ownErr, otherErr); err != nil {
			return nil, fmt.Errorf("%s: %w", differs, err)
		}
		c.rebase = rebasing(own, other)
	case differs == "" && !m.coding.Unwritten && nd.Lossless(m.Type, to.Type) && (!m.IsTime() || !m.Type.Equal(nd.Int64)):
		return nil, nil
	}
	return c, nil
}

// Repacking is To, but may also round values to the other meaning's packing.
func (m *Meaning) Repacking(to *Meaning) (*Conversion, error) {
	if to.Packing == "" || to.Differs(m) == "" || to.coding.Check() != nil {
		return m.To(to)
	}
	values := to.Decoded(nd.Float64)
	c, err := m.To(&values)
	if err != nil {
		return nil, err
	}
	c = cmp.Or(c, &Conversion{from: m})
	c.to, c.pack = to.Type, &to.coding
	return c, nil
}

func (c *Conversion) packed(values nd.Array) (nd.Array, error) {
	floats, err := nd.Values[float64](values)
	if err != nil {
		return values, err
	}
	return c.pack.Pack(floats)
}

// Apply fills dst from stored cells of the same shape, which are adjacent and in C order.
func (c *Conversion) Apply(dst, stored nd.Array) error {
	if c == nil {
		return nd.Copy(dst, stored)
	}
	stored.Type = c.from.coding.Counts
	data, _ := stored.Bytes()
	target, direct := dst.Bytes()
	if !direct || !dst.Type.Equal(c.to) {
		whole := nd.New(c.to, dst.Shape)
		if err := c.Apply(whole, stored); err != nil {
			return err
		}
		return nd.Copy(dst, whole)
	}
	// A few cells at a time stay in the core's cache, and need no budget.
	const run = 4 << 10
	for first, all := int64(0), stored.Shape.Cells(); first < all; first += run {
		shape := nd.Shape{min(run, all-first)}
		values, err := c.values(nd.Wrap(stored.Type, shape, data[first*int64(stored.Type.Size):][:shape.Bytes(stored.Type.Size)]))
		if err == nil && c.pack != nil {
			values, err = c.packed(values)
		} else if err == nil && isInteger(c.to) {
			err = nd.CheckExact(values, c.to)
		}
		if err == nil {
			err = nd.Copy(nd.Wrap(c.to, shape, target[first*int64(c.to.Size):][:shape.Bytes(c.to.Size)]), values)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// values gives what a run of cells stands for, as float64 or, if they are whole times, as int64.
func (c *Conversion) values(cells nd.Array) (nd.Array, error) {
	m := c.from
	floats := make([]float64, cells.Shape[0])
	if err := m.coding.Apply(nd.From(floats), cells); err != nil {
		return nd.Array{}, err
	}
	whole := m.isWhole() && isInteger(c.to) && c.pack == nil
	if isInteger(m.Type) && m.Type.Size == 8 {
		if err := m.checkWide(cells, floats, whole); err != nil {
			return nd.Array{}, err
		}
	}
	if whole {
		return c.wholeTimes(cells, floats)
	}
	return nd.From(floats), c.floatTimes(floats)
}

// checkWide marks the missing times among 64-bit integers. Unless they are to stay whole, it refuses those that a float would round.
func (m *Meaning) checkWide(cells nd.Array, floats []float64, whole bool) error {
	counts, err := nd.Values[float64](cells)
	for i, count := range counts {
		switch cell := cells.Data[8*i:][:8]; {
		case math.Abs(count) < 1<<53 || math.IsNaN(floats[i]):
		case m.isNotATime(cell):
			floats[i] = math.NaN()
		case !whole:
			return format.Markf(nd.ErrConvert, "a float cannot hold %v exactly", cells.Value(cell))
		}
	}
	return err
}

// floatTimes moves times to the other clock, if they are times.
func (c *Conversion) floatTimes(times []float64) error {
	if r := c.rebase; r != nil {
		mul, _ := r.mul.Float64()
		add, _ := r.add.Float64()
		div, _ := r.div.Float64()
		for i, t := range times {
			times[i] = (float64(t*mul) + add) / div
		}
	}
	rounded := func(t float64) bool { return !math.IsNaN(t) && float64(float32(t)) != t }
	if c.from.IsTime() && c.to.Kind == nd.Float && c.to.Size < 8 && slices.ContainsFunc(times, rounded) {
		return format.Markf(nd.ErrConvert, "a time would be rounded as %v", c.to)
	}
	return nil
}

// wholeTimes moves integers to the other clock exactly. Those whose floats are NaN are missing.
func (c *Conversion) wholeTimes(cells nd.Array, floats []float64) (nd.Array, error) {
	times := make([]int64, len(floats))
	var t, rest big.Int
	for i := range times {
		if times[i] = nd.NaT; math.IsNaN(floats[i]) {
			continue
		}
		switch count := cells.Value(cells.Data[i*cells.Type.Size:][:cells.Type.Size]).(type) {
		case int64:
			t.SetInt64(count)
		case uint64:
			t.SetUint64(count)
		}
		if r := c.rebase; r != nil {
			t.QuoRem(t.Add(t.Mul(&t, r.mul), r.add), r.div, &rest)
		}
		if times[i] = t.Int64(); !t.IsInt64() || rest.Sign() != 0 {
			return nd.Array{}, format.Markf(nd.ErrConvert, "the time %v %s is no whole %v in the result's units", floats[i], c.from.Units, c.to)
		}
	}
	return nd.From(times), nil
}
