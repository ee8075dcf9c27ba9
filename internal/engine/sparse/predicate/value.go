package predicate

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// precision holds any 64-bit integer with a fraction beside it, and any float64.
const precision = 192

func newNumber() *big.Float { return new(big.Float).SetPrec(precision) }

// parseNumber reads an integer exactly, and anything else as a float64.
func parseNumber(text string) (*big.Float, bool) {
	if len(text) < 100 {
		base := 10 // a leading 0 does not mean octal
		if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && !isDigit(digits[1]) {
			base = 0
		}
		if n, ok := new(big.Int).SetString(strings.ReplaceAll(text, "_", ""), base); ok {
			return newNumber().SetInt(n), true
		}
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || math.IsNaN(f) {
		return nil, false
	}
	return newNumber().SetFloat64(f), true
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15", time.DateOnly, "2006-01", "2006",
}

// UnitSeconds is the length of each unit of time but years and months, as a fraction.
var UnitSeconds = map[string][2]int64{
	"W": {7 * 86400, 1}, "D": {86400, 1}, "h": {3600, 1}, "m": {60, 1}, "s": {1, 1},
	"ms": {1, 1e3}, "us": {1, 1e6}, "ns": {1, 1e9}, "ps": {1, 1e12}, "fs": {1, 1e15}, "as": {1, 1e18},
}

// ticks counts the units from 1970 to t.
func ticks(t time.Time, unit string) *big.Float {
	t = t.UTC()
	if length, ok := UnitSeconds[unit]; ok {
		n := new(big.Rat).Add(big.NewRat(t.Unix(), 1), big.NewRat(int64(t.Nanosecond()), 1e9))
		return newNumber().SetRat(n.Quo(n, big.NewRat(length[0], length[1])))
	}
	months := float64(t.Year()-1970)*12 + float64(t.Month()-1)
	if !t.Equal(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)) {
		months += 0.5 // only its being between two months matters
	}
	if unit == "Y" {
		months /= 12
	}
	return newNumber().SetFloat64(months)
}

// number reads a value for a field of numbers or times. Text is a date, if the field holds them.
func number(v any, t nd.Type) (*big.Float, bool) {
	switch v := v.(type) {
	case *big.Float:
		return v, true
	case bool:
		if v {
			return newNumber().SetInt64(1), true
		}
		return newNumber(), true
	case time.Time:
		return ticks(v, t.Unit), t.Kind == nd.Time
	case time.Duration:
		return ticks(time.Unix(0, int64(v)), t.Unit), t.Kind == nd.Duration
	case string:
		for _, layout := range timeLayouts {
			if at, err := time.Parse(layout, strings.Replace(v, " ", "T", 1)); err == nil {
				return number(at, t)
			}
		}
	}
	switch r := reflect.ValueOf(v); {
	case r.CanInt():
		return newNumber().SetInt64(r.Int()), true
	case r.CanUint():
		return newNumber().SetUint64(r.Uint()), true
	case r.CanFloat() && !math.IsNaN(r.Float()):
		return newNumber().SetFloat64(r.Float()), true
	}
	return nil, false
}

// IsText reports whether cells of t compare as bytes.
func IsText(t nd.Type) bool {
	return t.Kind == nd.String || t.Kind == nd.Bytes || t.Kind == nd.Opaque || t.Kind == nd.List && t.Elem.Kind == nd.Opaque
}

// nearest is the cell of type t that is nearest to v, and how v compares with
// it. A number is rounded to a float's precision first, as in NumPy.
func nearest(v any, t nd.Type) (cell []byte, cmp int, err error) {
	switch text := v.(type) {
	case []byte:
		v = string(text)
	case json.Number:
		v = string(text)
	}
	text, isText := v.(string)
	n, isNumber := number(v, t)
	switch coding := column.CodingOf(t); {
	case IsText(t) && isText && t.IsSpan():
		return []byte(text), 0, nil
	case IsText(t) && isText:
		cell = make([]byte, t.Size)
		return cell, min(len(text)-copy(cell, text), 1), nil
	case coding.Size == 0 && !IsText(t):
		return nil, 0, fmt.Errorf("cells of %v can only be tested for null", t)
	case coding.Size == 0 || !isNumber:
		if isText {
			v = fmt.Sprintf("%.40q", text)
		}
		return nil, 0, fmt.Errorf("%v is not a value of %v", v, t)
	case coding.Float() && t.Size == 4:
		f, _ := n.Float64()
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(f))), 0, nil
	case coding.Float():
		f, _ := n.Float64()
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)), 0, nil
	case coding.Zero() == 0:
		u, _ := n.Uint64()
		u = min(u, coding.Max())
		return coding.Cell(u), n.Cmp(newNumber().SetUint64(u)), nil
	default:
		i, _ := n.Int64()
		i = max(min(i, int64(coding.Max()/2)), -int64(coding.Max()/2)-1)
		return coding.Cell(uint64(i) + coding.Zero()), n.Cmp(newNumber().SetInt64(i)), nil
	}
}

// Cell is a value as a cell of type t, which must hold it. Text is read as that type.
func Cell(v any, t nd.Type) ([]byte, error) {
	value, err := fromText(v, t)
	if err != nil {
		return nil, err
	}
	cell, cmp, err := nearest(value, t)
	if err == nil && cmp != 0 {
		err = fmt.Errorf("%v is not a value of %v", v, t)
	}
	return cell, err
}

// fromText reads a number that was given as text. For a datetime, text is a date and never
// a count, as in NumPy. A json.Number, which had no quotes, is a count unless it looks like a date.
func fromText(v any, t nd.Type) (any, error) {
	bare, isBare := v.(json.Number)
	if isBare {
		v = string(bare)
	}
	text, ok := v.(string)
	if !ok || IsText(t) {
		return v, nil
	}
	n, ok := parseNumber(strings.TrimSpace(text))
	switch {
	case !ok:
		return v, nil
	case t.Kind != nd.Time || n.IsInf():
		return n, nil
	case !isBare:
		return v, nil
	}
	for _, layout := range []string{"2006", "20060102"} {
		if at, err := time.Parse(layout, text); err == nil {
			return nil, fmt.Errorf("%s may be a date, or a count of %v from 1970; write %s for the date, or +%s for the count",
				text, t, at.Format(time.DateOnly), text)
		}
	}
	return n, nil
}

// Value is a cell as a Go value: int64, uint64, float64, bool or string. Times are counts of their unit.
func Value(cell []byte, t nd.Type) any {
	switch c := column.CodingOf(t); {
	case t.Kind == nd.Bool:
		return cell[0] != 0
	case c.Size == 0:
		return string(cell)
	case c.Float():
		return c.Number(c.Key(cell))
	case c.Zero() == 0:
		return c.Key(cell)
	default:
		return int64(c.Key(cell) - c.Zero())
	}
}

// Show writes a cell for a message.
func Show(c *column.Column, row int, t nd.Type) string {
	switch {
	case c.Null(row):
		return "null"
	case t.Elem != nil && !IsText(t):
		elements := column.Column{Size: t.Elem.Size, Data: c.Cell(row)}
		parts := make([]string, min(elements.Len(), 16))
		for i := range parts {
			parts[i] = Show(&elements, i, *t.Elem)
		}
		return "[" + strings.Join(parts, " ") + "]"
	case column.CodingOf(t).Size == 0:
		return fmt.Sprintf("%.80q", c.Cell(row))
	case t.Kind == nd.Float && t.Size == 4:
		return fmt.Sprint(float32(Value(c.Cell(row), t).(float64)))
	}
	return fmt.Sprint(Value(c.Cell(row), t))
}

// compare makes the condition that a field compares with a value. A value that
// no cell can hold is not rounded: k >= 1.5 becomes k > 1.
func (p *parser) compare(field int, op format.Op, v any) (format.Cond, error) {
	f := &p.schema.Fields[field]
	cond := format.Cond{Op: op, Field: field, Values: format.NewColumn(f.Type)}
	equality := op == format.Equal || op == format.NotEqual
	if v == nil {
		if !equality {
			return cond, errors.New("only == and != can test for None")
		}
		cond.Op += format.IsNull - format.Equal
		return cond, nil
	}
	find := func() ([]byte, int, error) { return nearest(v, f.Type) }
	if f.Enum != nil {
		find = func() ([]byte, int, error) { return p.label(field, v, equality) }
	}
	cell, cmp, err := find()
	switch below := op == format.Less || op == format.LessEqual; {
	case err != nil:
		return cond, fmt.Errorf("%q: %w", f.Name, err)
	case cmp == 0:
	case equality:
		cond.Op += format.In - format.Equal // of no values
		return cond, nil
	case below && cmp > 0:
		cond.Op = format.LessEqual
	case below:
		cond.Op = format.Less
	case cmp > 0:
		cond.Op = format.Greater
	default:
		cond.Op = format.GreaterEqual
	}
	cond.Values.Add(cell)
	return cond, nil
}

// label is [nearest] for a field with an Enum: the index of a value.
func (p *parser) label(field int, v any, equality bool) (cell []byte, cmp int, err error) {
	f := &p.schema.Fields[field]
	if !equality && !f.Enum.Ordered {
		return nil, 0, errors.New("its labels have no order; use ==, != or in")
	}
	if p.labels[field] == nil {
		if p.labels == nil {
			p.labels = map[int]map[string]int{}
		}
		p.labels[field] = Labels(f.Enum)
	}
	if cell, cmp, err = nearest(v, f.Enum.Type); err != nil {
		return nil, 0, err
	}
	if index, ok := p.labels[field][string(cell)]; ok && cmp == 0 {
		return nearest(index, f.Type)
	}
	if !equality {
		return nil, 0, fmt.Errorf("%v is not one of its labels, so has no place in their order", v)
	}
	return nil, 1, nil
}

// Labels maps the bytes of each value of an enumeration to its index.
func Labels(e *format.Enum) map[string]int {
	index := make(map[string]int, e.Values.Len())
	for i := range e.Values.Len() {
		index[string(e.Values.Cell(i))] = i
	}
	return index
}
