package table

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/text/encoding"

	"github.com/ndslab/ndslab/sparse"
)

// Dialect is how a CSV file is written. What is left out is found from the file, or else asked for.
type Dialect struct {
	Separator  rune
	Decimal    string            // "point" or "comma"
	Dates      string            // "dmy" or "mdy"
	Encoding   encoding.Encoding // of a file with no byte-order mark; the default is UTF-8
	HeaderLine int               // from 1
	Names      []string          // of the columns, if there is no header
	Nulls      []string          // more words for a missing value
	KeepTotal  bool              // a last row that is labelled as a total is a cell
}

// csvFile is read twice: for the types that all of its cells have, and for their values.
type csvFile struct {
	ctx     context.Context
	file    *io.SectionReader
	gzipped bool
	Options

	returns bool // lines end with a carriage return alone
	start   int  // the line of the header, or else of the first row
	header  bool
	titled  bool // something is above the header
	indexed bool // the first column may have values though it has no name
	columns []*column
	rows    int64
}

func (f *csvFile) open() (array.RecordReader, error) {
	if err := f.findLayout(); err != nil {
		return nil, err
	}
	if err := f.survey(); err != nil {
		return nil, err
	}
	var fields []arrow.Field
	for _, c := range f.columns {
		if c.Name != "" {
			fields = append(fields, arrow.Field{Name: c.Name, Type: c.arrowType(), Nullable: c.hasNulls()})
		}
	}
	schema := arrow.NewSchema(fields, nil)
	r, err := f.records()
	if err != nil {
		return nil, err
	}
	builder, left := array.NewRecordBuilder(memory.NewGoAllocator(), schema), f.rows
	return batches(schema, func() (arrow.RecordBatch, error) {
		n, err := f.parse(r, builder)
		if left -= n; err == nil && (left < 0 || n == 0 && left > 0) {
			err = errors.New("the table changed while it was read")
		}
		if err == nil && n == 0 {
			err = io.EOF
		}
		if err != nil {
			return nil, err
		}
		return builder.NewRecordBatch(), nil
	}), nil
}

// records is at the first row of cells.
func (f *csvFile) records() (*records, error) {
	in, err := f.text()
	skipped := 0
	for err == nil && skipped < f.start-1 {
		if _, err = in.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		} else {
			skipped++
		}
	}
	if err != nil {
		return nil, err
	}
	r := newRecords(f.ctx, in, f.CSV.Separator, skipped)
	if f.header {
		err = r.next()
	}
	return r, err
}

// next moves to the next row, and checks that its cells match the header's. It is false at the end.
func (f *csvFile) next(r *records) (bool, error) {
	err := r.next()
	for err == nil && len(r.cells) == 1 && len(f.columns) > 1 && strings.HasPrefix(r.cells[0], "#") {
		err = r.next()
	}
	if err == io.EOF { //nolint:errorlint // a wrapped one is a truncated file
		return false, nil
	} else if err != nil {
		return false, err
	}
	if r.gap > 0 && len(f.columns) == 1 {
		return false, fmt.Errorf(`line %d is empty, and in a table of one column that may be a missing value: if it is, write ""; if not, remove the line`, r.gap)
	}
	for i := range max(len(r.cells), len(f.columns)) {
		named := i < len(f.columns) && f.columns[i].Name != ""
		switch {
		case named && i >= len(r.cells):
			return false, fmt.Errorf("line %d ends after %d cells, with none for %q; give each row a cell for each column", r.line(), len(r.cells), f.columns[i].Name)
		case named || i >= len(r.cells) || r.cells[i] == "":
		case i == 0 && f.indexed:
			f.columns[0].Name = indexName
		default:
			return false, fmt.Errorf("line %d: %.40q is in column %d, which has no name on line %d; name it, put quotes around a cell that holds %q, or give --separator or --header-line",
				r.line(), r.cells[i], i+1, f.start, f.CSV.Separator)
		}
	}
	return true, nil
}

var totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)

// survey settles each column's type from all of its cells.
func (f *csvFile) survey() error {
	r, err := f.records()
	if err != nil {
		return err
	}
	for _, c := range f.columns {
		if err := c.begin(&f.CSV); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
	}
	for line, label := 0, ""; ; f.rows++ {
		switch more, err := f.next(r); {
		case err != nil:
			return err
		case !more && f.rows > 1 && !f.CSV.KeepTotal && totalLabel.MatchString(label):
			return fmt.Errorf("line %d: %q looks like a row of totals; remove it, or give --keep-total if it is a cell", line, label)
		case !more:
			return settle(f.columns, &f.CSV)
		}
		line, label = r.line(), r.cells[0]
		for i, c := range f.columns[:min(len(f.columns), len(r.cells))] {
			if err := c.see(r.cells[i], line); err != nil {
				return fmt.Errorf("line %d, column %q: %w", line, c.Name, err)
			}
		}
	}
}

// parse adds a batch's worth of rows to a builder, and counts them.
func (f *csvFile) parse(r *records, builder *array.RecordBuilder) (rows int64, _ error) {
	for size := int64(0); size < f.batchBytes(); rows++ {
		if more, err := f.next(r); !more {
			return rows, err
		}
		field := 0
		for i, c := range f.columns {
			if c.Name == "" {
				continue
			}
			cell := r.cells[i]
			if c.isNull(cell) && (c.reading != asText || cell != "" || !r.quoted(i)) {
				builder.Field(field).AppendNull()
			} else if !c.add(builder.Field(field), cell) {
				return rows, fmt.Errorf("line %d, column %q: %.40q is not a value of %v", r.line(), c.Name, cell, c.arrowType())
			}
			size, field = size+8+int64(len(cell)), field+1
		}
	}
	return rows, nil
}

var otherRow = regexp.MustCompile(`\brow (\d+) is also`)

func (f *csvFile) explain(bad *sparse.RowError) error {
	message := bad.Err.Error()
	if found := otherRow.FindStringSubmatch(message); found != nil && errors.Is(bad, sparse.ErrDuplicate) {
		other, _ := strconv.ParseInt(found[1], 10, 64)
		message = strings.Replace(message, "row "+found[1], f.place(other), 1) + " (--duplicates)"
	}
	return fmt.Errorf("%s: %s", f.place(bad.Row), message)
}

// place finds a row's line by reading up to it, which spares keeping the line of each.
func (f *csvFile) place(row int64) string {
	r, err := f.records()
	for n, more := int64(0), err == nil; more; n++ {
		if more, _ = f.next(r); more && n == row {
			return fmt.Sprint("line ", r.line())
		}
	}
	return fmt.Sprint("data row ", row+1)
}
