package table

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// form is what numbers are like, as far as that decides their type.
type form uint16

const (
	number     form = 1 << iota
	fractional      // written with a decimal mark or an exponent
	negative
	beyondInt
	beyondUint
	padded // with a zero in front
	notANumber
	beyondFloat // whole, and so large that float64 lacks some of its neighbours
	rounded     // whole, and float64 would change it
)

// isName reports whether whole numbers would lose digits as numbers, as postcodes and long identifiers do.
func (f form) isName() bool {
	return f&fractional == 0 && (f&(padded|beyondUint) != 0 || f&beyondInt != 0 && f&negative != 0)
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// trim is strings.TrimSpace, without the call for a cell that starts and ends with visible ASCII, as most do.
func trim(cell string) string {
	if cell != "" && cell[0]-'!' <= '~'-'!' && cell[len(cell)-1]-'!' <= '~'-'!' {
		return cell
	}
	return strings.TrimSpace(cell)
}

func digitsEnd(s string, i int) int {
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

// isSmallWhole reports whether a cell is nothing but a few digits, as most are. Its form is then just number.
func isSmallWhole(cell string) bool {
	return cell != "" && len(cell) < 16 && digitsEnd(cell, 0) == len(cell) && (cell[0] != '0' || len(cell) == 1)
}

// wordAt finds a cell among some words of ASCII, in any letter case, or gives -1.
func wordAt(cell string, words ...string) int {
	return slices.IndexFunc(words, func(word string) bool { return len(word) == len(cell) && strings.EqualFold(word, cell) })
}

func isNumber(cell string) bool {
	_, point := plainNumber(cell, '.')
	_, comma := plainNumber(cell, ',')
	return point|comma != 0
}

// plainNumber respells a number that has a given decimal mark as strconv reads it. Its form is 0 if it is none.
func plainNumber(cell string, mark byte) (plain string, f form) {
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	start := 0
	if f = number; cell != "" && (cell[0] == '-' || cell[0] == '+') {
		if start = 1; cell[0] == '-' {
			f |= negative
		}
	}
	end := digitsEnd(cell, start)
	if end == start && wordAt(cell[start:], "nan", "inf", "infinity") >= 0 {
		if cell[start]|' ' == 'n' {
			return "nan", number | notANumber // C prints a sign, which strconv refuses
		}
		return cell, f | fractional
	}
	if end > start && end-start <= 3 && cell[start] != '0' && end < len(cell) && cell[end] != mark {
		cell, end = ungroup(cell, end, mark)
	}
	whole, digits := cell[start:end], end-start
	if end < len(cell) && cell[end] == mark {
		if mark != '.' {
			cell = cell[:end] + "." + cell[end+1:]
		}
		last := digitsEnd(cell, end+1)
		f, digits, end = f|fractional, digits+last-end-1, last
	}
	if end+1 < len(cell) && cell[end]|' ' == 'e' {
		if end++; cell[end] == '-' || cell[end] == '+' {
			end++
		}
		last := digitsEnd(cell, end)
		f, digits, end = f|fractional, min(digits, last-end), last
	}
	if digits == 0 || end < len(cell) {
		return "", 0
	}
	return cell, f | wholeForm(whole, f) | floatForm(whole, f)
}

func wholeForm(digits string, f form) form {
	switch {
	case f&fractional != 0:
	case len(digits) > 1 && digits[0] == '0':
		return padded
	case len(digits) > 18:
		if n, err := strconv.ParseUint(digits, 10, 64); err != nil {
			return beyondUint
		} else if n > math.MaxInt64 && (f&negative == 0 || n > -math.MinInt64) {
			return beyondInt
		}
	}
	return 0
}

// floatForm tells how a whole number fares as a float64. Programs print a large
// float with all of its digits or with the fewest, and neither loses anything.
func floatForm(digits string, f form) form {
	if f&fractional != 0 || len(digits) < 16 {
		return 0
	}
	digits = strings.TrimLeft(digits, "0")
	v, _ := strconv.ParseFloat(digits, 64)
	switch {
	case v < 1<<53:
		return 0
	case digits == strconv.FormatFloat(v, 'f', 0, 64) || digits == strconv.FormatFloat(v, 'f', -1, 64):
		return beyondFloat
	}
	return beyondFloat | rounded
}

// ungroup drops the marks between thousands that start at end, and finds the new end of the digits.
func ungroup(cell string, end int, decimal byte) (string, int) {
	r, size := utf8.DecodeRuneInString(cell[end:])
	if !strings.ContainsRune(".,' \u00a0\u2009\u202f’", r) || r == rune(decimal) {
		return cell, end
	}
	for mark := string(r); strings.HasPrefix(cell[end:], mark) && digitsEnd(cell, end+size) == end+size+3 && end < 400; end += 3 {
		cell = cell[:end] + cell[end+size:]
	}
	return cell, end
}

// whole reads a number that may be written as 7.0 or 7e3, if it is exactly an integer.
func whole[T int64 | uint64](plain string, parse func(string, int, int) (T, error)) (T, bool) {
	digits, fraction, _ := strings.Cut(strings.TrimPrefix(plain, "+"), ".")
	if n, err := parse(digits, 10, 64); err == nil && strings.Trim(fraction, "0") == "" {
		return n, true
	}
	f, err := strconv.ParseFloat(plain, 64)
	if err != nil || !strings.ContainsAny(plain, "eE") || math.Abs(f) >= 1<<53 {
		return 0, false
	}
	n, err := parse(strconv.FormatFloat(f, 'f', -1, 64), 10, 64)
	return n, err == nil
}

// parseBool takes more words for a column that is known to be of bools.
func parseBool(cell string, known bool) (value, ok bool) {
	words := []string{"false", "true", "0", "1", "no", "yes", "f", "t", "n", "y"}
	if !known {
		words = words[:2]
	}
	at := wordAt(cell, words...)
	return at%2 == 1, at >= 0
}

func parseDuration(cell string) (time.Duration, bool) {
	d, err := time.ParseDuration(cell)
	return d, err == nil
}

// moment is a date, and perhaps a time of day.
type moment struct {
	year, month, day int
	swappable        bool // it was written as 01/02/2024, and is held as day first
	hasClock         bool
	clock            time.Time
}

func (m moment) at(order reading) (time.Time, bool) {
	if m.swappable && order == asMonthFirst {
		m.month, m.day = m.day, m.month
	}
	hour, minute, second := m.clock.Clock()
	_, offset := m.clock.Zone()
	t := time.Date(m.year, time.Month(m.month), m.day, hour, minute, second, m.clock.Nanosecond(), time.UTC)
	return t.Add(-time.Duration(offset) * time.Second), int(t.Month()) == m.month && t.Day() == m.day
}

// decimals is how many of a second's the moment needs, in threes.
func (m moment) decimals() (n int) {
	for rest := m.clock.Nanosecond(); rest != 0; rest = rest % 1e6 * 1e3 {
		n += 3
	}
	return n
}

// clockLayouts have no names of zones but UTC's, since such names are ambiguous.
var clockLayouts = func() (layouts []string) {
	for _, clock := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			layouts = append(layouts, clock+zone)
		}
	}
	return layouts
}()

var clockSpelling = strings.NewReplacer(" ", "", "\u202f", "", "UTC", "Z", "GMT", "Z")

func parseMoment(cell string) (m moment, ok bool) {
	if len(cell) < len("1/1/2000") || len(cell) > 64 || !hasYear(cell) {
		return m, false
	}
	date, clock := cell, ""
	if colon := strings.IndexByte(cell, ':'); colon >= 0 {
		date = strings.TrimRight(cell[:colon], "0123456789")
		date, clock = strings.TrimSuffix(date, "T"), cell[len(date):]
	}
	if !m.setDate(date) {
		return m, false
	}
	if m.hasClock = clock != ""; !m.hasClock {
		return m, true
	}
	clock = clockSpelling.Replace(strings.ToUpper(clock))
	for _, layout := range clockLayouts {
		var err error
		if m.clock, err = time.ParseInLocation(layout, clock, time.UTC); err == nil {
			return m, true
		}
	}
	return m, false
}

// hasYear reports a run of just four digits, which most text lacks.
func hasYear(cell string) bool {
	for start := 0; start < len(cell); start++ {
		end := digitsEnd(cell, start)
		if end-start == 4 {
			return true
		}
		start = end
	}
	return false
}

// setDate reads three parts, one of them a year of four digits.
func (m *moment) setDate(date string) bool {
	var parts [3]string
	n := 0
	for part := range strings.FieldsFuncSeq(date, func(r rune) bool { return r == '-' || r == '/' || r == '.' || r == ',' || unicode.IsSpace(r) }) {
		if n == len(parts) {
			return false
		}
		parts[n], n = part, n+1
	}
	if n < len(parts) {
		return false
	}
	year, month, day := parts[2], parts[1], parts[0]
	switch {
	case len(day) == 4 && isDigit(day[0]):
		year, day = day, year
	case !isDigit(day[0]):
		month, day = day, month
	default:
		m.swappable = isDigit(month[0]) && !strings.Contains(date, ".") // those who write points put the day first
	}
	m.year, m.month, m.day = small(year), monthNumber(month), small(day)
	return len(year) == 4 && len(day) <= 2 && min(m.year, m.month, m.day) > 0
}

// small is a number of a few digits, or else 0.
func small(digits string) int {
	if len(digits) > 4 || digitsEnd(digits, 0) < len(digits) {
		return 0
	}
	n, _ := strconv.Atoi(digits)
	return n
}

func monthNumber(name string) int {
	if len(name) <= 2 {
		return small(name)
	}
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return int(month)
		}
	}
	return 0
}

// add appends a cell's value to a builder of the column's type, if it is one.
func (c *column) add(to array.Builder, cell string) bool {
	switch to := to.(type) {
	case *array.StringBuilder:
		to.Append(cell)
		return true
	case *array.BinaryBuilder:
		to.AppendString(cell)
		return true
	case *array.BooleanBuilder:
		v, ok := parseBool(trim(cell), c.stated)
		to.Append(v)
		return ok
	case *array.DurationBuilder:
		v, ok := parseDuration(trim(cell))
		to.Append(arrow.Duration(v))
		return ok
	}
	if c.reading&asDate != 0 {
		return c.addMoment(to, trim(cell))
	}
	if isSmallWhole(cell) {
		return addSmallWhole(to, cell)
	}
	plain, f := plainNumber(trim(cell), ".,"[c.reading/asComma])
	if f&notANumber != 0 && c.isWhole() {
		to.AppendNull()
		return true
	}
	return f != 0 && addNumber(to, plain)
}

func addSmallWhole(to array.Builder, digits string) bool {
	integers, ok := to.(*array.Int64Builder)
	if !ok {
		return addNumber(to, digits)
	}
	n, _ := strconv.Atoi(digits) // much the quickest, and so few digits fit
	integers.Append(int64(n))
	return true
}

func addNumber(to array.Builder, plain string) bool {
	switch to := to.(type) {
	case *array.Int64Builder:
		v, ok := whole(plain, strconv.ParseInt)
		to.Append(v)
		return ok
	case *array.Uint64Builder:
		v, ok := whole(plain, strconv.ParseUint)
		to.Append(v)
		return ok
	case *array.Float32Builder:
		v, err := strconv.ParseFloat(plain, 32)
		to.Append(float32(v))
		return err == nil
	}
	v, err := strconv.ParseFloat(plain, 64)
	to.(*array.Float64Builder).Append(v)
	return err == nil
}

func (c *column) addMoment(to array.Builder, cell string) bool {
	m, parsed := parseMoment(cell)
	t, ok := m.at(c.reading)
	if days, isDate := to.(*array.Date32Builder); isDate {
		days.Append(arrow.Date32FromTime(t))
		return parsed && ok
	}
	unit := to.Type().(*arrow.TimestampType).Unit
	v, err := arrow.TimestampFromTime(t, unit)
	to.(*array.TimestampBuilder).Append(v)
	return parsed && ok && err == nil && v.ToTime(unit).Equal(t)
}
