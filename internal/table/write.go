package table

import (
	"bufio"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Output says how to write a table.
type Output struct {
	Format   string // text, csv, json, arrow or parquet
	Stream   bool   // Arrow's stream format, and not its file format
	RawText  bool   // leave CSV text unguarded
	Terminal bool   // the output is a terminal
	Workers  int    // how many cores may print; 0 is all
	Memory   int64  // the call's budget, of which a Parquet row group takes a part
}

type writer interface {
	Write(arrow.RecordBatch) error
	// Close writes what marks the table as whole.
	Close() error
}

// Write writes all of a reader's rows. After a failure, the formats that mark their end have no such mark.
func Write(to io.Writer, rows array.RecordReader, o Output) error {
	out := bufio.NewWriterSize(to, 256<<10)
	switch o.Format {
	case "csv":
		return csvLines(rows.Schema(), o).write(out, rows, o)
	case "json":
		return jsonLines(rows.Schema()).write(out, rows, o)
	}
	w, err := newWriter(out, rows.Schema(), o)
	if err != nil {
		return err
	}
	return copyRows(out, w, rows, o.Terminal)
}

// copyRows writes rows with w, which writes to out.
func copyRows(out *bufio.Writer, w writer, rows array.RecordReader, eager bool) (err error) {
	for err == nil && rows.Next() {
		if err = w.Write(rows.RecordBatch()); err == nil && eager {
			err = out.Flush()
		}
	}
	if err != nil {
		return err
	}
	if err := rows.Err(); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return out.Flush()
}

func newWriter(out *bufio.Writer, schema *arrow.Schema, o Output) (writer, error) {
	switch {
	case o.Format == "text":
		return newTextWriter(out, schema), nil
	case o.Format != "arrow" && o.Format != "parquet":
		return nil, fmt.Errorf("there is no format %q; there are text, csv, json, arrow and parquet", o.Format)
	case o.Terminal:
		return nil, fmt.Errorf("%s is not for a terminal; write it to a file with -o, or to a pipe", o.Format)
	case o.Format == "parquet":
		return newParquetWriter(out, schema, o.Memory)
	case o.Stream:
		return ipc.NewWriter(out, ipc.WithSchema(schema)), nil
	}
	return ipc.NewFileWriter(out, ipc.WithSchema(schema))
}

// parquetWriter holds a row group in memory until it is full.
type parquetWriter struct {
	*pqarrow.FileWriter
	held, limit int64 // bytes before encoding
}

func newParquetWriter(out io.Writer, schema *arrow.Schema, memory int64) (writer, error) {
	limit := min(max(memory/8, 1<<20), 16<<20)
	page := min(max(limit/int64(4*schema.NumFields()), 16<<10), 1<<20) // each column holds a page and a dictionary
	// Snappy is what every reader has, and needs no tables kept for each column.
	options := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDataPageSize(page), parquet.WithDictionaryPageSizeLimit(page),
	}
	for _, f := range schema.Fields() {
		if f.Type.ID() == arrow.DURATION {
			return nil, fmt.Errorf("%q holds durations, which Parquet has no type for; leave it out, or use --format arrow", f.Name)
		}
		options = append(options, parquet.WithDictionaryFor(f.Name, !arrow.IsFloating(f.Type.ID())))
	}
	w, err := pqarrow.NewFileWriter(schema, out, parquet.NewWriterProperties(options...), pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	return &parquetWriter{FileWriter: w, limit: limit}, err
}

func (w *parquetWriter) Write(batch arrow.RecordBatch) error {
	if w.held >= w.limit {
		if err := w.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		w.held = 0
	}
	w.held += sizeOf(batch)
	return w.WriteBuffered(batch)
}

// sizeOf is the bytes of a batch, without the labels that all batches share.
func sizeOf(batch arrow.RecordBatch) (size int64) {
	for _, column := range batch.Columns() {
		if labelled, ok := column.(*array.Dictionary); ok {
			column = labelled.Indices()
		}
		size += int64(column.Data().SizeInBytes())
	}
	return size
}
