package table

import (
	"bufio"
	"cmp"
	"context"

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
	share := max(int(int64(rows)*render.ShareSize/max(sizeOf(batch), 1)), 1)
	batch.Retain()
	for start := 0; start < rows; start += share {
		err := render.Print(steps, out, func(b []byte) []byte {
			for row := start; row < min(start+share, rows); row++ {
				b = w.line(b, printers, row, first && row == 0)
			}
			return b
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
	w.text = render.Options{RawText: o.RawText, Terminal: o.Terminal}.CSVText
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
