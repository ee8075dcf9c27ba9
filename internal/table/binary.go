package table

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/dustin/go-humanize"

	"github.com/ndslab/ndslab/internal/pandas"
)

var errTooLarge = errors.New("a batch or page of the table is larger than the memory budget")

// capped refuses a buffer beyond a size, which a damaged file may only claim.
// Arrow's allocators can fail in no other way than by a panic.
type capped struct {
	memory.Allocator
	limit int64
}

func (o Options) allocator() capped { return capped{memory.NewGoAllocator(), max(o.Memory, 16<<20)} }

func (c capped) check(size int) {
	if int64(size) > c.limit {
		panic(fmt.Errorf("%w: give more than %s as --memory, or write smaller ones", errTooLarge, humanize.IBytes(uint64(size))))
	}
}

func (c capped) Allocate(size int) []byte {
	c.check(size)
	return c.Allocator.Allocate(size)
}

func (c capped) Reallocate(size int, b []byte) []byte {
	c.check(size)
	return c.Allocator.Reallocate(size, b)
}

// ipcOptions leave the size of a batch to the allocator, whose message says what to do.
func (o Options) ipcOptions() []ipc.Option {
	return []ipc.Option{ipc.WithAllocator(o.allocator()), ipc.WithBodySizeLimit(1 << 62), ipc.WithEnsureNativeEndian(true)}
}

func openArrowFile(in *io.SectionReader, o Options) (array.RecordReader, error) {
	if err := checkFooter(in); err != nil {
		return nil, err
	}
	r, err := ipc.NewFileReader(in, o.ipcOptions()...)
	if err != nil {
		return nil, err
	}
	return batches(r.Schema(), retained(r.Read)), nil
}

func openArrowStream(in io.Reader, o Options) (array.RecordReader, error) {
	in, err := checkStream(in)
	if err != nil {
		return nil, err
	}
	r, err := ipc.NewReader(unended{in}, o.ipcOptions()...)
	if err != nil {
		return nil, err
	}
	return batches(r.Schema(), retained(r.Read)), nil
}

// unended is a stream that must not end before its end marker. Arrow allows that, but
// it is just what a writer that failed leaves, and its rows so far would pass for all.
type unended struct{ io.Reader }

func (u unended) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = errors.New("the stream stops without its end marker, so its writer did not finish")
	}
	return n, err
}

// retained takes over the batches that a reader only lends.
func retained(read func() (arrow.RecordBatch, error)) func() (arrow.RecordBatch, error) {
	return func() (arrow.RecordBatch, error) {
		batch, err := read()
		if err != nil {
			return nil, err
		}
		batch.Retain()
		return batch, nil
	}
}

func (t *Table) openParquet(ctx context.Context, in *io.SectionReader, o Options) (array.RecordReader, error) {
	props := parquet.NewReaderProperties(o.allocator())
	props.BufferedStreamEnabled = true // a page at a time, however large the row group
	f, err := file.NewParquetReader(in, file.WithReadProps(props))
	if err != nil {
		return nil, err
	}
	// Encoded rows can be far smaller than in memory.
	rowBytes := 32 * int64(max(f.MetaData().Schema.NumColumns(), 1))
	for i := range f.NumRowGroups() {
		group := f.MetaData().RowGroup(i)
		rowBytes = max(rowBytes, group.TotalByteSize()/max(group.NumRows(), 1))
	}
	columns, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: max(o.batchBytes()/rowBytes, 1)}, o.allocator())
	if err != nil {
		return nil, err
	}
	schema, next, err := t.readParquet(ctx, columns, o)
	if err != nil {
		return nil, err
	}
	schema = withFrameNote(schema, f)
	var rows int64
	return batches(schema, func() (arrow.RecordBatch, error) {
		batch, err := next()
		if err == nil {
			rows += batch.NumRows()
		} else if errors.Is(err, io.EOF) && rows != f.NumRows() {
			err = fmt.Errorf("the table is damaged: it claims %d rows, and has %d", f.NumRows(), rows)
		}
		return batch, err
	}), nil
}

// withFrameNote gives a schema the file's pandas metadata, and no other. As in pyarrow, an
// index of another length than the table was left behind by a filter, and does not count.
func withFrameNote(schema *arrow.Schema, f *file.Reader) *arrow.Schema {
	var metadata arrow.Metadata
	if note := f.MetaData().KeyValueMetadata().FindValue(pandas.Key); note != nil {
		if index, ok := pandas.Index(*note); ok && index.Len() == f.NumRows() {
			metadata = arrow.NewMetadata([]string{pandas.Key}, []string{*note})
		}
	}
	return arrow.NewSchema(schema.Fields(), &metadata)
}

func (t *Table) readParquet(ctx context.Context, f *pqarrow.FileReader, o Options) (*arrow.Schema, func() (arrow.RecordBatch, error), error) {
	schema, err := f.Schema()
	if err != nil {
		return nil, nil, err
	}
	// A field of several columns is a struct or a map, which no array can hold.
	if n := schema.NumFields(); int64(n)*columnBytes > max(o.Memory/2, 16<<20) && n == f.ParquetReader().MetaData().Schema.NumColumns() {
		next, err := byColumns(ctx, f, schema, t.newSpool(ctx, o))
		return schema, next, err
	}
	r, err := f.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	return r.Schema(), retained(r.Read), nil
}
