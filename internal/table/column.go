package table

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

// reading is a way to read a cell, or a set of them. A column has the ways that suit all of its cells.
type reading uint8

const (
	asPoint    reading = 1 << iota // a number such as 1,234.5
	asComma                        // a number such as 1.234,5
	asDayFirst                     // a date, with any 01/02/2024 in February
	asMonthFirst
	asBool
	asDuration
	asText

	asNumber = asPoint | asComma
	asDate   = asDayFirst | asMonthFirst
	ways     = 6 // all but text, which suits any cell
)

// example is a cell to quote in a message.
type example struct {
	line int // 0 for none
	text string
}

func (e *example) note(text string, line int) {
	if e.line == 0 {
		*e = example{line, strings.Clone(text)}
	}
}

// column is what is known of a CSV column's cells.
type column struct {
	sparse.Field
	dialect   *Dialect
	stated    bool    // its type is
	inherited bool    // from the array that is appended to
	allowed   reading // by the type and the dialect
	reading   reading // once it is settled
	tally
}

// tally is what a column's cells are like.
type tally struct {
	cells, nulls int64
	blank        bool             // a cell is empty
	suiting      [1 << ways]int64 // how many cells each set of ways can read, and no other
	unsuited     [ways]example    // the first that it cannot
	ambiguous    example          // the first that two ways read differently
	numberlike   int64            // cells that no way reads, but that have digits and no letters
	forms        [2]form          // of its numbers, read as asPoint and asComma
	rounded      [2]example       // the first whole number that float64 would change, read each way
	clock        bool             // a date has a time of day
	decimals     int              // of a second
}

// valueType is the type that the cells' text must spell.
func (c *column) valueType() nd.Type {
	if c.Labels != nil {
		return c.LabelType
	}
	return c.Type
}

func (c *column) isBytes() bool {
	t := c.valueType()
	return t.Kind == nd.Bytes || t.Kind == nd.Opaque || t.Equal(sparse.Bytes)
}

func (c *column) begin(d *Dialect) error {
	t := c.valueType()
	c.dialect, c.stated = d, t.Kind != nd.Invalid
	switch {
	case !c.stated:
		c.allowed = asNumber | asDate | asBool
	case t.Kind == nd.String || c.isBytes():
	case t.Kind == nd.Bool:
		c.allowed = asBool
	case t.Kind == nd.Int || t.Kind == nd.Uint || t.Kind == nd.Float || slices.Contains([]string{"ps", "fs", "as"}, t.Unit):
		c.allowed = asNumber
	case t.Kind == nd.Time:
		c.allowed = asDate
	case t.Kind == nd.Duration:
		c.allowed = asDuration
	default:
		return fmt.Errorf("CSV cannot hold %s; use Parquet or Arrow", c.TypeName())
	}
	c.allowed &^= map[string]reading{"point": asComma, "comma": asPoint}[d.Decimal]
	c.allowed &^= map[string]reading{"dmy": asMonthFirst, "mdy": asDayFirst}[d.Dates]
	return nil
}

var nullWords = []string{"na", "n/a", "#n/a", "<na>", "nat", "null", "none", `\n`}

// isNull is also for the survey, when no reading is settled. In text, a word such as NA is just that.
func (c *column) isNull(cell string) bool {
	switch {
	case slices.Contains(c.dialect.Nulls, cell):
		return true
	case c.reading == asText:
		return cell == "" && (c.Nullable || c.blankIsNull())
	}
	if cell = trim(cell); cell == "" || len(cell) > 4 || isDigit(cell[0]) {
		return cell == ""
	}
	return wordAt(cell, nullWords...) >= 0
}

// blankIsNull reports an enum that has no empty label.
func (c *column) blankIsNull() bool { return c.Labels != nil && !slices.Contains(c.Labels, any("")) }

func (c *column) hasNulls() bool {
	if c.reading == asText {
		return c.Nullable || c.blank && c.blankIsNull() || len(c.dialect.Nulls) > 0 && c.nulls > 0
	}
	return c.nulls > 0 || c.reading&asNumber != 0 && c.form()&notANumber != 0 && c.isWhole()
}

func errEncoding(text string) error {
	return fmt.Errorf("%.40q is not UTF-8; save the file as that, or name its encoding, as in --encoding windows-1252", text)
}

// see takes account of one cell.
func (c *column) see(cell string, line int) error {
	c.blank = c.blank || cell == ""
	if c.isNull(cell) {
		c.nulls++
		return nil
	}
	c.cells++
	suits, differ := c.try(trim(cell))
	if differ {
		c.ambiguous.note(cell, line)
	}
	for i, f := range c.forms {
		if f&rounded != 0 {
			c.rounded[i].note(cell, line)
		}
	}
	if c.suiting[suits]++; c.suiting[suits] == 1 {
		for way := range ways {
			if suits&(1<<way) == 0 {
				c.unsuited[way].note(cell, line)
			}
		}
	}
	if suits != 0 {
		return nil
	}
	if !utf8.ValidString(cell) && !c.isBytes() {
		return errEncoding(cell)
	}
	if !strings.ContainsFunc(cell, unicode.IsLetter) && strings.ContainsFunc(cell, unicode.IsDigit) {
		c.numberlike++
	}
	return nil
}

// try finds the ways that can read a cell, and whether they give different values.
func (c *column) try(cell string) (suits reading, differ bool) {
	if isSmallWhole(cell) && c.allowed&asNumber != 0 {
		c.forms[0], c.forms[1] = c.forms[0]|number, c.forms[1]|number
		return c.allowed & asNumber, false
	}
	for i, mark := range [...]byte{'.', ','} {
		if way := asPoint << i; c.allowed&way != 0 {
			if _, f := plainNumber(cell, mark); f != 0 {
				suits, c.forms[i] = suits|way, c.forms[i]|f
			}
		}
	}
	if suits != 0 {
		return suits, suits == asNumber && strings.ContainsAny(cell, ".,")
	}
	if m, ok := parseMoment(cell); ok && c.allowed&asDate != 0 {
		dayFirst, okDay := m.at(asDayFirst)
		monthFirst, okMonth := m.at(asMonthFirst)
		c.clock, c.decimals = c.clock || m.hasClock, max(c.decimals, m.decimals())
		suits = c.allowed & (when(okDay, asDayFirst) | when(okMonth, asMonthFirst))
		return suits, suits == asDate && !dayFirst.Equal(monthFirst)
	}
	if c.allowed == asDuration {
		_, ok := parseDuration(cell)
		return when(ok, asDuration), false
	}
	_, ok := parseBool(cell, c.stated)
	return c.allowed & when(ok, asBool), false
}

func when(ok bool, r reading) reading {
	if ok {
		return r
	}
	return 0
}

// suited is how many cells each way can read.
func (t *tally) suited() (counts [ways]int64) {
	for set, n := range t.suiting {
		for way := range ways {
			counts[way] += n * int64(set>>way&1)
		}
	}
	return counts
}

// fitting is the ways that read every cell.
func (c *column) fitting() (fit reading) {
	for way, n := range c.suited() {
		fit |= when(n == c.cells, 1<<way)
	}
	return fit & c.allowed
}

// settle chooses each column's reading. Where its own cells leave two, the other columns may decide.
func settle(columns []*column, d *Dialect) error {
	var proven reading
	for _, c := range columns {
		if fit := c.fitting(); bits.OnesCount8(uint8(fit)) == 1 {
			proven |= fit
		}
	}
	for _, c := range columns {
		hint := proven
		// Where commas or spaces separate cells, 1.234 is as any program writes it.
		if (d.Separator == ',' || d.Separator == ' ') && !strings.Contains(c.ambiguous.text, ",") {
			hint |= asPoint
		}
		if err := c.settle(hint); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) settle(hint reading) error {
	fit := c.fitting()
	if c.ambiguous.line > 0 && (fit == asNumber || fit == asDate) {
		if bits.OnesCount8(uint8(fit&hint)) != 1 {
			return c.fault(c.ambiguous, map[reading]string{
				asNumber: "may have a decimal mark, or one between thousands; give --decimal point or --decimal comma",
				asDate:   "may have the day or the month first; give --dates dmy or --dates mdy",
			}[fit])
		}
		fit &= hint
	}
	c.reading = fit & -fit
	switch {
	case c.allowed == 0 || c.cells == 0 && !c.stated:
		c.reading = asText
	case fit == 0:
		c.reading = asText
		return c.strays()
	case c.reading&asNumber != 0 && c.inherited && c.Type.Kind == nd.Float && c.form()&rounded != 0:
		return c.fault(c.rounded[c.reading/asComma], "would be rounded by the array's type, "+c.TypeName())
	case c.reading&asNumber != 0 && !c.stated && c.form().isName():
		c.reading = asText
	case c.reading&asNumber != 0 && !c.stated && !c.isWhole() && c.form()&rounded != 0:
		return c.fault(c.rounded[c.reading/asComma], fmt.Sprintf("would be rounded, since other cells make the column float64; allow that with --types %q, or give another type",
			c.Name+"=float64"))
	}
	return nil
}

// strays refuses a column that is text only for a few of its cells, since those are likely mistakes.
func (c *column) strays() error {
	best := bits.TrailingZeros8(uint8(c.allowed))
	counts := c.suited()
	for way, n := range counts {
		if n > counts[best] {
			best = way
		}
	}
	way, suited := reading(1)<<best, counts[best]
	kind := map[reading]string{
		asPoint: "a number", asComma: "a number", asDayFirst: "a date", asMonthFirst: "a date", asBool: "true or false", asDuration: "a duration such as 90s",
	}[way]
	if c.stated {
		return c.fault(c.unsuited[best], fmt.Sprintf("is not %s, or is not written like the rest; correct it, or give it as --null if it means no value", kind))
	}
	if suited == 0 || 2*(suited+c.numberlike) < c.cells {
		return nil
	}
	return c.fault(c.unsuited[best], fmt.Sprintf("is not %s like %d of the column's %d cells; correct or remove it, give it as --null, or keep the column as text with --types %q",
		kind, suited, c.cells, c.Name+"=str"))
}

func (c *column) fault(e example, what string) error {
	return fmt.Errorf("line %d, column %q: %.40q %s", e.line, c.Name, e.text, what)
}

func (c *column) form() form { return c.forms[c.reading/asComma] }

// isWhole reports whether a column of numbers is of integers, in which nan is a null.
// Otherwise nan makes it one of floats, unless they are too coarse for its numbers.
func (c *column) isWhole() bool {
	if c.stated {
		return c.valueType().Kind != nd.Float
	}
	f := c.form()
	return f&fractional == 0 && (f&notANumber == 0 || f&beyondFloat != 0)
}

func (c *column) arrowType() arrow.DataType {
	kind := c.valueType().Kind
	switch {
	case c.reading == asText && c.isBytes():
		return arrow.BinaryTypes.Binary
	case c.reading == asText:
		return arrow.BinaryTypes.String
	case c.reading == asBool:
		return arrow.FixedWidthTypes.Boolean
	case c.reading == asDuration:
		return arrow.FixedWidthTypes.Duration_ns
	case c.reading&asDate != 0 && !c.clock:
		return arrow.FixedWidthTypes.Date32
	case c.reading&asDate != 0:
		return &arrow.TimestampType{Unit: arrow.Second + arrow.TimeUnit((c.decimals+2)/3)}
	case kind == nd.Float && c.valueType().Size == 4:
		return arrow.PrimitiveTypes.Float32
	case !c.isWhole():
		return arrow.PrimitiveTypes.Float64
	case kind == nd.Uint || !c.stated && c.form()&beyondInt != 0:
		return arrow.PrimitiveTypes.Uint64
	}
	return arrow.PrimitiveTypes.Int64
}
