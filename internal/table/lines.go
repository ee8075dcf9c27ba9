package table

import (
	"bufio"
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/render"
)

// lines prints each row as its cells, with some bytes before each.
type lines struct {
	style
	head    []byte
	before  [][]byte
	after   string
	between string
	end     string
}

// shareSize is the bytes of cells that a worker prints at a time. Their text stays in its cache.
const shareSize = 64 << 10

var texts = sync.Pool{New: func() any { return new([]byte) }}

// write prints shares of the rows on all workers, beside the reading of the next and the writing of the last.
func (w *lines) write(out *bufio.Writer, rows array.RecordReader, o Output) error {
	_, _ = out.Write(w.head) // a failure shows at the next write
	j := exec.NewJob(exec.Config{Workers: o.Workers})
	err := j.InOrder(context.Background(), j.Budget, func(_ context.Context, steps *exec.Ordered) error {
		for first := true; rows.Next(); {
			batch := rows.RecordBatch()
			if err := w.add(steps, out, batch, first); err != nil {
				return err
			}
			if first = first && batch.NumRows() == 0; !o.Terminal {
				continue
			}
			if err := cmp.Or(steps.Drain(), out.Flush()); err != nil {
				return err
			}
		}
		return nil
	})
	if err = cmp.Or(err, rows.Err()); err != nil {
		return err
	}
	_, _ = out.WriteString(w.end)
	return out.Flush()
}

func (w *lines) add(steps *exec.Ordered, out *bufio.Writer, batch arrow.RecordBatch, first bool) error {
	printers, rows := w.printers(batch), int(batch.NumRows())
	share := max(int(int64(rows)*shareSize/max(sizeOf(batch), 1)), 1)
	batch.Retain()
	for start := 0; start < rows; start += share {
		err := steps.Add(0, func(context.Context) (func() error, error) {
			text := texts.Get().(*[]byte)
			b := (*text)[:0]
			for row := start; row < min(start+share, rows); row++ {
				b = w.line(b, printers, row, first && row == 0)
			}
			*text = b
			return func() error {
				defer texts.Put(text)
				_, err := out.Write(b)
				return err
			}, nil
		})
		if err != nil {
			return err // workers may still be reading the batch, so it is left to the collector
		}
	}
	steps.Then(batch.Release)
	return nil
}

func (w *lines) line(b []byte, printers []printer, row int, first bool) []byte {
	if !first {
		b = append(b, w.between...)
	}
	for i, cell := range printers {
		b = cell(append(b, w.before[i]...), row)
	}
	return append(b, w.after...)
}

func jsonLines(schema *arrow.Schema) *lines {
	w := &lines{style: jsonStyle, head: []byte("["), after: "}", between: ",", end: "\n]\n"}
	opening := "\n{"
	for _, f := range schema.Fields() {
		w.before, opening = append(w.before, append(render.Quote([]byte(opening), f.Name), ':')), ","
	}
	return w
}

func csvLines(schema *arrow.Schema, o Output) *lines {
	w := &lines{after: "\n"}
	// encoding/csv would write empty text as it does a null.
	w.text = func(b []byte, text string) []byte {
		if !o.RawText {
			text = render.Guard(text)
		}
		if o.Terminal {
			text = render.Safe(text)
		}
		if text != "" && text[0] != '#' && !strings.ContainsAny(text, ",;\t\"\r\n") && text == strings.TrimSpace(text) {
			return append(b, text...)
		}
		return append(append(append(b, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
	}
	if schema.NumFields() == 1 {
		w.null = `""` // readers skip an empty line
	}
	var separator []byte
	for _, f := range schema.Fields() {
		w.head = w.text(append(w.head, separator...), f.Name)
		w.before, separator = append(w.before, separator), []byte(",")
	}
	w.head = append(w.head, '\n')
	return w
}
