package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/text/encoding"

	"github.com/ndslab/ndslab/internal/lazy"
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
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		if err := f.read(schema, yield); err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}), nil
}

var errEnough = errors.New("no more rows are wanted")

// read yields the rows of each block as a batch.
func (f *csvFile) read(schema *arrow.Schema, yield func(arrow.RecordBatch, error) bool) error {
	errChanged := errors.New("the table changed while it was read")
	surveyed, left := *f, f.rows
	surveyed.indexed = false // no column gains a name now
	err := f.eachBlock(func(r *records) func() error {
		builder := array.NewRecordBuilder(memory.NewGoAllocator(), schema)
		if err := surveyed.parse(r, builder); err != nil {
			return func() error { return err }
		}
		batch := builder.NewRecordBatch()
		return func() error {
			if left -= batch.NumRows(); left < 0 {
				return errChanged
			} else if batch.NumRows() > 0 && !yield(batch, nil) {
				return errEnough
			}
			return nil
		}
	})
	if err == nil && left > 0 {
		return errChanged
	}
	return err
}

func errGap(line int) error {
	return fmt.Errorf(`line %d is empty, and in a table of one column that may be a missing value: if it is, write ""; if not, remove the line`, line)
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
		return false, errGap(r.gap)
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

// parse adds rows to a builder.
func (f *csvFile) parse(r *records, builder *array.RecordBuilder) error {
	for {
		if more, err := f.next(r); !more {
			return err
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
				return fmt.Errorf("line %d, column %q: %.40q is not a value of %v", r.line(), c.Name, cell, c.arrowType())
			}
			field++
		}
	}
}

var otherRow = lazy.Regexp(`\brow (\d+) is also`)

func (f *csvFile) explain(bad *sparse.RowError) error {
	message := bad.Err.Error()
	if found := otherRow().FindStringSubmatch(message); found != nil && errors.Is(bad, sparse.ErrDuplicate) {
		other, _ := strconv.ParseInt(found[1], 10, 64)
		message = strings.Replace(message, "row "+found[1], f.place(other), 1) + " (--duplicates)"
	}
	return fmt.Errorf("%s: %s", f.place(bad.Row), message)
}

// place finds a row's line by reading up to it, which spares keeping the line of each.
func (f *csvFile) place(row int64) string {
	in, err := f.body()
	var r *records
	if err == nil {
		r, err = f.records(in, f.start-1)
	}
	for n, more := int64(0), err == nil; more; n++ {
		if more, _ = f.next(r); more && n == row {
			return fmt.Sprint("line ", r.line())
		}
	}
	return fmt.Sprint("data row ", row+1)
}
