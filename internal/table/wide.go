package table

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// columnBytes is about what reading a Parquet column holds: a page and a dictionary
// of the usual 1 MiB, each encoded and decoded.
const columnBytes = 4 << 20

// byColumns reads a Parquet file that has too many columns to hold a page of each.
// It decodes one at a time into a scratch file, in small batches, and then joins those.
func byColumns(ctx context.Context, file *pqarrow.FileReader, schema *arrow.Schema, to spool) (func() (arrow.RecordBatch, error), error) {
	readers := make([]*ipc.Reader, schema.NumFields())
	for i := range readers {
		start, _ := to.scratch.Append()
		if err := copyColumn(ctx, file, i, to); err != nil {
			return nil, err
		}
		end, err := to.scratch.Append()
		if err == nil {
			readers[i], err = ipc.NewReader(io.NewSectionReader(to, start, end-start))
		}
		if err != nil {
			return nil, err
		}
	}
	return func() (arrow.RecordBatch, error) {
		columns := make([]arrow.Array, len(readers))
		for i, r := range readers {
			batch, err := r.Read()
			if err != nil {
				return nil, err
			}
			if columns[i] = batch.Column(0); columns[i].Len() != columns[0].Len() {
				return nil, errors.New("the table is damaged: its columns differ in length")
			}
		}
		return array.NewRecordBatch(schema, columns, int64(columns[0].Len())), nil
	}, nil
}

func copyColumn(ctx context.Context, file *pqarrow.FileReader, column int, to io.Writer) error {
	r, err := file.GetRecordReader(ctx, []int{column}, nil)
	if err != nil {
		return err
	}
	defer r.Release()
	out := bufio.NewWriterSize(to, 256<<10)
	return copyRows(out, ipc.NewWriter(out, ipc.WithSchema(r.Schema())), r, false)
}
