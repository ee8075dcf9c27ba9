package table

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRecord is the longest row. It bounds what a quote that is never closed can swallow.
const maxRecord = 16 << 20

// text is the file from its start, as UTF-8.
func (f *csvFile) text() (*bufio.Reader, error) {
	var in io.Reader = bufio.NewReaderSize(rewind(f.file), 1<<20) // few requests to a remote store
	if f.gzipped {
		var err error
		if in, err = gzip.NewReader(in); err != nil {
			return nil, err
		}
	}
	in = transform.NewReader(in, unicode.BOMOverride(cmp.Or(f.CSV.Encoding, encoding.Nop).NewDecoder()))
	if f.returns {
		in = returnsAsNewlines{in}
	}
	return bufio.NewReader(in), nil
}

type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// records splits text into rows of cells, and skips those that are empty.
type records struct {
	ctx     context.Context
	in      io.Reader
	csv     *csv.Reader
	skipped int       // lines before in
	bare    *bareRows // stands in for csv, if it is set

	// encoding/csv does not say which cells were quoted, so the text is kept from the current row on.
	raw       []byte
	offset    int64 // of raw
	rawLine   int   // of raw, from 1
	hasQuotes bool  // the current row has
	cells     []string
	gap       int // the first line of the empty rows before the current one or the end, or 0
}

func newRecords(ctx context.Context, in io.Reader, separator rune, skipped int) *records {
	r := &records{ctx: ctx, in: in, skipped: skipped, rawLine: 1}
	r.csv = csv.NewReader(bufio.NewReaderSize(r, 64<<10))
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.ReuseRecord, r.csv.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return r
}

// quoteError is a row with a quote out of place.
type quoteError struct {
	line int
	err  error
}

func (e *quoteError) Error() string {
	return fmt.Sprintf(`line %d: %v; put the whole cell in quotes, and write "" for a quote in it`, e.line, e.err)
}

// Read feeds the CSV reader.
func (r *records) Read(p []byte) (int, error) {
	if len(r.raw) > maxRecord {
		return 0, fmt.Errorf("line %d: the row is longer than %d MiB; is a quote left open?", r.skipped+r.rawLine, maxRecord>>20)
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.in.Read(p)
	r.raw = append(r.raw, p[:n]...)
	return n, err
}

// next makes cells the next row's, without the spaces around those that were not quoted.
func (r *records) next() (err error) {
	if r.bare != nil {
		r.cells, r.gap, err = r.bare.next(r.cells)
		return err
	}
	first := 0
	for empty := true; empty; {
		done := r.raw[:r.csv.InputOffset()-r.offset]
		r.raw, r.offset, r.rawLine = r.raw[len(done):], r.csv.InputOffset(), r.rawLine+bytes.Count(done, []byte("\n"))
		first = cmp.Or(first, r.skipped+r.rawLine)
		if r.cells, err = r.csv.Read(); err != nil {
			if r.gap = 0; len(r.raw) > 0 || first < r.skipped+r.rawLine {
				r.gap = first
			}
			if bad, ok := errors.AsType[*csv.ParseError](err); ok {
				return &quoteError{r.skipped + bad.StartLine, bad.Err}
			}
			return err
		}
		r.hasQuotes = bytes.IndexByte(r.raw[:r.csv.InputOffset()-r.offset], '"') >= 0
		for i, cell := range r.cells {
			if bare := trim(cell); len(bare) != len(cell) && !r.quoted(i) {
				r.cells[i] = bare
			}
			empty = empty && r.cells[i] == ""
		}
		empty = empty && (len(r.cells) > 1 || !r.hasQuotes) // "" is the only way to write one empty cell
	}
	if r.gap = 0; r.line() > first {
		r.gap = first
	}
	return nil
}

func (r *records) quoted(cell int) bool {
	if !r.hasQuotes {
		return false
	}
	line, column := r.csv.FieldPos(cell)
	text := r.raw
	for range line - r.rawLine {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return column <= len(text) && text[column-1] == '"'
}

// line is where the current row starts, from 1.
func (r *records) line() int {
	if r.bare != nil {
		return r.bare.line
	}
	line, _ := r.csv.FieldPos(0)
	return r.skipped + line
}
