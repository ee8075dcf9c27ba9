package table

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/render"
)

// printer adds a row's cell to a buffer.
type printer func(b []byte, row int) []byte

// style is how a format prints what is not a number.
type style struct {
	null string
	text func(b []byte, text string) []byte
	json bool
}

var jsonStyle = style{"null", render.Quote, true}

func (s style) printers(batch arrow.RecordBatch) []printer {
	printers := make([]printer, batch.NumCols())
	for i, column := range batch.Columns() {
		printers[i] = s.printer(column)
	}
	return printers
}

func (s style) printer(a arrow.Array) printer {
	present := s.values(a)
	if a.NullN() == 0 {
		return present
	}
	return func(b []byte, i int) []byte {
		if a.IsNull(i) {
			return append(b, s.null...)
		}
		return present(b, i)
	}
}

func (s style) values(a arrow.Array) printer {
	switch a := a.(type) {
	case *array.Float32:
		return func(b []byte, i int) []byte { return s.float(b, float64(a.Value(i)), 32) }
	case *array.Float64:
		return func(b []byte, i int) []byte { return s.float(b, a.Value(i), 64) }
	case *array.Int64:
		return integers(a.Int64Values())
	case *array.Int32:
		return integers(a.Int32Values())
	case *array.Uint32:
		return integers(a.Uint32Values())
	case *array.Uint64:
		return func(b []byte, i int) []byte { return strconv.AppendUint(b, a.Value(i), 10) }
	case *array.String:
		return func(b []byte, i int) []byte { return s.text(b, a.Value(i)) }
	case *array.Binary:
		return func(b []byte, i int) []byte { return s.text(b, a.ValueString(i)) }
	case *array.FixedSizeBinary:
		return func(b []byte, i int) []byte { return s.text(b, string(bytes.TrimRight(a.Value(i), "\x00"))) }
	case *array.Date32:
		return s.plain(func(b []byte, i int) []byte { return a.Value(i).ToTime().AppendFormat(b, time.DateOnly) })
	case *array.Timestamp:
		unit := a.DataType().(*arrow.TimestampType).Unit
		layout := "2006-01-02T15:04:05" + []string{"", ".000", ".000000", ".000000000"}[unit]
		return s.plain(func(b []byte, i int) []byte { return a.Value(i).ToTime(unit).AppendFormat(b, layout) })
	case *array.Duration:
		return s.plain(func(b []byte, i int) []byte { return append(b, a.ValueStr(i)...) })
	case *array.Dictionary:
		label := s.printer(a.Dictionary())
		return func(b []byte, i int) []byte { return label(b, a.GetValueIndex(i)) }
	case array.ListLike:
		return s.list(a)
	}
	return func(b []byte, i int) []byte { return append(b, a.ValueStr(i)...) }
}

func integers[T int32 | uint32 | int64](values []T) printer {
	return func(b []byte, i int) []byte { return strconv.AppendInt(b, int64(values[i]), 10) }
}

// float keeps the point of a whole number, so that it reads back as a float.
func (s style) float(b []byte, v float64, bits int) []byte {
	if s.json && (math.IsNaN(v) || math.IsInf(v, 0)) {
		return render.Value(b, v)
	}
	start := len(b)
	if b = render.Float(b, v, bits); v == math.Trunc(v) && !bytes.ContainsAny(b[start:], "ef") {
		return append(b, ".0"...)
	}
	return b
}

// plain is for text of our own making, which needs no guard.
func (s style) plain(bare printer) printer {
	if !s.json {
		return bare
	}
	return func(b []byte, i int) []byte { return append(bare(append(b, '"'), i), '"') }
}

// list prints JSON, which in the other formats is one cell of text.
func (s style) list(a array.ListLike) printer {
	item := jsonStyle.printer(a.ListValues())
	return func(b []byte, i int) []byte {
		start := len(b)
		b = append(b, '[')
		first, end := a.ValueOffsets(i)
		for n := first; n < end; n++ {
			if n > first {
				b = append(b, ',')
			}
			b = item(b, int(n))
		}
		if b = append(b, ']'); s.json {
			return b
		}
		return s.text(b[:start], string(b[start:]))
	}
}

// textWriter aligns columns for people. They widen as wider cells come.
type textWriter struct {
	out    io.Writer
	widths []int
	right  []bool
	held   [][]string // rows that wait for their widths
}

const heldRows = 256

var textStyle = style{null: "null", text: func(b []byte, text string) []byte { return append(b, render.Safe(text)...) }}

func newTextWriter(out io.Writer, schema *arrow.Schema) writer {
	w := &textWriter{out: out, widths: make([]int, schema.NumFields())}
	var header []string
	for _, f := range schema.Fields() {
		header = append(header, render.Safe(f.Name))
		w.right = append(w.right, arrow.IsInteger(f.Type.ID()) || arrow.IsFloating(f.Type.ID()))
	}
	w.hold(header)
	return w
}

// hold lets no one long cell push the rest of every row out of sight.
func (w *textWriter) hold(cells []string) {
	const widest = 40
	for i, cell := range cells {
		w.widths[i] = max(w.widths[i], min(utf8.RuneCountInString(cell), widest))
	}
	w.held = append(w.held, cells)
}

func (w *textWriter) Write(batch arrow.RecordBatch) error {
	printers := textStyle.printers(batch)
	var b []byte
	for row := range int(batch.NumRows()) {
		cells := make([]string, len(printers))
		for i, cell := range printers {
			b = cell(b[:0], row)
			cells[i] = string(b)
		}
		if w.hold(cells); len(w.held) == heldRows {
			if err := w.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close writes the rows that are held.
func (w *textWriter) Close() error {
	var b []byte
	for _, cells := range w.held {
		for i, cell := range cells {
			width := w.widths[i]
			if !w.right[i] {
				if width = -width; i == len(cells)-1 {
					width = 0
				}
			}
			if i > 0 {
				b = append(b, "  "...)
			}
			b = fmt.Appendf(b, "%*s", width, cell)
		}
		b = append(b, '\n')
	}
	w.held = w.held[:0]
	_, err := w.out.Write(b)
	return err
}
