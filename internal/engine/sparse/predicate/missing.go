package predicate

import (
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// withMissing makes a condition take for null the stored values that are read as null:
// NaT, and an index that stands for no label. It spells that out in plain comparisons,
// so that a stored delete means the same to libtiledb, which knows no such values.
func withMissing(c format.Cond, schema *format.Schema) format.Cond {
	if c.Op == format.And || c.Op == format.Or {
		for i, arg := range c.Args {
			c.Args[i] = withMissing(arg, schema)
		}
		return c
	}
	present, ok := presence(c.Field, schema)
	if !ok {
		return c
	}
	switch c.Op {
	case format.NotNull:
		return present
	case format.IsNull:
		return Join(format.Or, c, Negate(present))
	}
	if Compile(c, schema).meets(Compile(Negate(present), schema).numbers) {
		return Join(format.And, c, present)
	}
	return c
}

// NaNGreatest makes a parsed condition take NaN for greater than any number.
func NaNGreatest(c format.Cond, schema *format.Schema) format.Cond {
	for i, arg := range c.Args {
		c.Args[i] = NaNGreatest(arg, schema)
	}
	coding := column.CodingOf(schema.Fields[c.Field].Type)
	if c.Op != format.Greater && c.Op != format.GreaterEqual || !coding.Float() {
		return c
	}
	lo, hi := coding.Limits()
	nans := slices.Concat(coding.Cell(0), coding.Cell(lo-1), coding.Cell(hi+1), coding.Cell(coding.Max()))
	return Join(format.Or, c, format.Cond{Op: format.Within, Field: c.Field, Values: format.Column{Size: coding.Size, Data: nans}})
}

// Presence is the filter that passes the stored values of a field that are not read as null, or nil if all are.
func Presence(field int, schema *format.Schema) *Filter {
	if present, ok := presence(field, schema); ok {
		return Compile(present, schema)
	}
	return nil
}

// Nullify makes null the cells that fail a filter from [Presence].
func (f *Filter) Nullify(c *column.Column) {
	live, missing := column.Bitmap{}.Full(c.Len()), column.Bitmap{}.Full(c.Len())
	f.test(live, c, Summary{}, new(Scratch))
	missing.AndNot(live)
	for _, row := range missing.Rows(nil) {
		if c.Valid == nil {
			c.Valid = slices.Repeat([]byte{1}, c.Len())
		}
		c.Valid[row] = 0
	}
}

// meets reports whether a test of numbers accepts any value in a set.
func (f *Filter) meets(set numberSet) bool {
	for _, s := range set {
		if v := f.numbers.judge(s.lo, s.hi); f.outside && v != All || !f.outside && v != None {
			return true
		}
	}
	return false
}

// presence is the test that a field's stored value is not read as null, if some are.
func presence(field int, schema *format.Schema) (_ format.Cond, ok bool) {
	f := &schema.Fields[field]
	coding := column.CodingOf(f.Type)
	test := func(op format.Op, key uint64) (format.Cond, bool) {
		return format.Cond{Op: op, Field: field, Values: format.Column{Size: coding.Size, Data: coding.Cell(key)}}, true
	}
	switch {
	case f.Type.Kind == nd.Time || f.Type.Kind == nd.Duration:
		if f.Domain.Len() == 0 || coding.Key(f.Domain.Cell(0)) == 0 {
			return test(format.Greater, 0)
		}
	case f.Enum != nil && f.Type.Kind == nd.Int:
		return test(format.GreaterEqual, coding.Zero())
	case f.Enum != nil && f.Type.Kind == nd.Uint && uint64(f.Enum.Values.Len()) <= coding.Max():
		return test(format.Less, coding.Max())
	}
	return format.Cond{}, false
}
