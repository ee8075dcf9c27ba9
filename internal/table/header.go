package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/sparse"
)

// The first rows choose the separator and the header. Every later row is checked against them.
const (
	sampleBytes = 1 << 20
	sampleRows  = 500
)

// separators are in order of preference: a comma may also be a decimal mark, or part of a text.
var separators = []rune{'\t', ';', '|', ','}

type row struct {
	line  int
	cells []string
}

func (r row) comment() bool { return strings.HasPrefix(r.cells[0], "#") }

func (r row) filled() (n int) {
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

func (r row) hasNumber() bool { return slices.ContainsFunc(r.cells, isNumber) }

// findLayout sets the separator, the columns and the line at which the rows start.
func (f *csvFile) findLayout() error {
	in, err := f.text()
	if err != nil {
		return err
	}
	sample, err := io.ReadAll(io.LimitReader(in, sampleBytes))
	if err != nil {
		return err
	}
	if bytes.IndexByte(sample[:min(len(sample), 4)], 0) >= 0 {
		return errors.New("this is not CSV, Parquet or Arrow; if it is text in UTF-16, give --encoding utf-16le or utf-16be")
	}
	if f.returns = bytes.Count(sample, []byte("\r")) > 2*bytes.Count(sample, []byte("\n")); f.returns {
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
	}
	first, _, _ := strings.Cut(string(sample[:min(len(sample), 16)]), "\n")
	if stated, ok := strings.CutPrefix(strings.Trim(first, "\"\r"), "sep="); ok && len(stated) == 1 { // Excel's hint
		sample = sample[len(first):]
		if f.CSV.Separator == 0 {
			f.CSV.Separator = rune(stated[0])
		}
	}
	if f.CSV.Separator == 0 {
		f.CSV.Separator = f.findSeparator(sample)
	}
	return f.findHeader(f.split(sample, f.CSV.Separator))
}

// split is the first rows, from the stated header on.
func (f *csvFile) split(sample []byte, separator rune) (rows []row) {
	r, lines := newRecords(f.ctx, bytes.NewReader(sample), separator, 0), strings.Split(string(sample), "\n")
	for counted := 0; counted < sampleRows; {
		var next row
		err := r.next()
		if bad, ok := errors.AsType[*quoteError](err); ok { // a title may hold stray quotes
			next = row{bad.line, strings.Split(strings.TrimSpace(lines[bad.line-1]), string(separator))}
		} else if err == nil {
			next = row{r.line(), slices.Clone(r.cells)}
		} else {
			break
		}
		if next.line >= f.CSV.HeaderLine {
			if rows = append(rows, next); !next.comment() {
				counted++
			}
		}
	}
	return rows
}

// usualWidth is the commonest count of cells, and how many rows have it.
func usualWidth(rows []row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		if n := len(r.cells); n > 1 || !r.comment() {
			if counts[n]++; counts[n] > count || counts[n] == count && n > width {
				width, count = n, counts[n]
			}
		}
	}
	return width, count
}

func (f *csvFile) findSeparator(sample []byte) rune {
	best, most := ',', 0
	for _, separator := range separators {
		rows := f.split(sample, separator)
		width, count := usualWidth(rows)
		if width == 1 { // titles may outnumber the rows of a short table
			width, count = usualWidth(rows[max(len(rows)-2, 0):])
		}
		if width > 1 && count > most {
			best, most = separator, count
		}
	}
	if most == 0 {
		rows := f.split(sample, ' ')
		if width, count := usualWidth(rows); width > 1 && count > 1 && rows[len(rows)-1].hasNumber() && rows[0].filled() > 1 {
			return ' '
		}
	}
	return best
}

func (f *csvFile) findHeader(rows []row) error {
	if f.CSV.Names != nil {
		if len(rows) > 0 {
			f.start = rows[0].line
		}
		return f.name(f.CSV.Names)
	}
	if len(rows) == 0 {
		return errors.New("the table is empty: it has no header")
	}
	at := 0
	if f.CSV.HeaderLine == 0 {
		at = slices.IndexFunc(rows, f.namesKnown)
	}
	if at < 0 {
		if at = firstWide(rows); rows[at].hasNumber() {
			return fmt.Errorf("line %d has numbers, so it may not be the header: if it is, give --header-line %d; if there is none, give --names",
				rows[at].line, rows[at].line)
		}
		// In a table of words alone, nothing tells a title of several cells from a header that lacks a name.
		if above := rows[max(at-1, 0)]; above.line == rows[at].line-1 && above.filled() > 1 && !above.comment() && !slices.ContainsFunc(rows[at-1:], row.hasNumber) {
			return fmt.Errorf("line %d has fewer names than line %d has cells: name each column, or if it is a title, give --header-line %d",
				above.line, rows[at].line, rows[at].line)
		}
	}
	f.start, f.header = rows[at].line, true
	f.titled = at > 0
	if f.CSV.Separator == ' ' && len(rows[at].cells) > 1 && rows[at].cells[0] == "#" { // as numpy.savetxt writes
		return f.name(rows[at].cells[1:])
	}
	return f.name(rows[at].names())
}

// names are a header's, without the mark that makes it a comment to other tools.
func (r row) names() []string {
	names := slices.Clone(r.cells)
	if names[0] != "#" { // which heads a column of row numbers
		names[0] = strings.TrimPrefix(names[0], "#")
	}
	return names
}

// namesKnown reports whether a row names all the columns that are expected.
func (f *csvFile) namesKnown(r row) bool {
	names := r.names()
	return len(f.Known) > 0 && !slices.ContainsFunc(f.Known, func(k sparse.Field) bool {
		return k.Name != sparse.RowNumbers && !slices.ContainsFunc(names, func(name string) bool { return sameName(name, k.Name) })
	})
}

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), b) }

// firstWide finds the header below any titles, comments, and pairs of a label and a value.
func firstWide(rows []row) int {
	width := 0
	for _, r := range rows[len(rows)/2:] {
		width = max(width, r.filled())
	}
	for i, r := range rows[:len(rows)-1] {
		unnamedIndex := r.cells[0] == "" && r.filled() == width-1 // as pandas writes
		if r.comment() && (rows[i+1].comment() || !rows[i+1].hasNumber()) {
			continue
		}
		// Only a row of words above rows with numbers shows that one with unnamed columns is a title.
		titles := !rows[i+1].hasNumber() && slices.ContainsFunc(rows[i+1:], row.hasNumber)
		unnamed := len(r.cells) == width && r.filled() >= max(min(2, width-1), 1) && !r.hasNumber() && rows[i+1].filled() > 0 && !titles
		if r.filled() >= width || r.filled() > max(2, width/2) || unnamedIndex || unnamed {
			return i
		}
	}
	return 0
}

// name makes the columns. One without a name must be empty, unless it is the first.
func (f *csvFile) name(names []string) error {
	seen := map[string]bool{}
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	for _, name := range names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("line %d: %w", f.start, errEncoding(name))
		}
		c := &column{Field: sparse.Field{Name: name}}
		at := slices.IndexFunc(f.Known, func(k sparse.Field) bool { return k.Name == name })
		if at < 0 {
			at = slices.IndexFunc(f.Known, func(k sparse.Field) bool { return sameName(name, k.Name) && !slices.Contains(names, k.Name) })
		}
		if at >= 0 {
			c.Field, c.inherited = f.Known[at], f.Append
		}
		if seen[c.Name] && c.Name != "" {
			return fmt.Errorf("line %d: two columns are named %q; rename one", f.start, c.Name)
		}
		seen[c.Name], f.columns = true, append(f.columns, c)
	}
	f.indexed = f.columns[0].Name == "" && !seen[indexName]
	return nil
}

// indexName is for a first column with no name, which is how pandas and R write their rows' labels.
const indexName = "index"

func (f *csvFile) notes() []string {
	if !f.titled {
		return nil
	}
	return []string{fmt.Sprintf("the header is on line %d; what is above it is skipped", f.start)}
}
