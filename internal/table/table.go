// Package table reads and writes files of rows (CSV, Parquet and Arrow) as Arrow
// record batches, a little at a time.
package table

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/sparse"
)

// Options say how to read a table.
type Options struct {
	// Memory is the call's budget. Batches take a small part of it.
	Memory int64
	// Workers is how many cores may parse; 0 is all.
	Workers int
	// Secret encrypts the scratch file that a pipe is copied to.
	Secret bool
	// Known is the columns that the user or the array names, with their types if
	// those are settled. A CSV file's header may spell them in another case.
	Known []sparse.Field
	// Append says that Known is an existing array's.
	Append bool
	CSV    Dialect
}

// batchBytes is about the size of a batch.
func (o Options) batchBytes() int64 { return min(max(o.Memory/32, 1<<10), 2<<20) }

// Table is an open table.
type Table struct {
	array.RecordReader
	// Notes say what was skipped.
	Notes []string

	// Closer, if set, is closed with the table.
	Closer io.Closer

	parquet bool
	csv     *csvFile // nil for the other formats
	spools  []spool
}

// Close releases the table.
func (t *Table) Close() {
	if t.RecordReader != nil {
		t.Release()
	}
	for _, s := range t.spools {
		s.scratch.Close()
	}
	if t.Closer != nil {
		_ = t.Closer.Close() // it was only read
	}
}

// IsText reports whether the table is a CSV file, whose schema says exactly which columns have nulls.
func (t *Table) IsText() bool { return t.csv != nil }

// Explain makes an error about a row of a CSV file name its line.
func (t *Table) Explain(err error) error {
	if bad, ok := errors.AsType[*sparse.RowError](err); ok && t.csv != nil {
		return t.csv.explain(bad)
	}
	return err
}

const (
	parquetMagic     = "PAR1"
	arrowFileMagic   = "ARROW1"
	arrowStreamMagic = "\xff\xff\xff\xff"
)

// Open reads a table of any format, which it knows by its content.
func Open(ctx context.Context, file *io.SectionReader, o Options) (*Table, error) {
	t := new(Table)
	return t.opened(t.open(ctx, file, o))
}

func (t *Table) opened(err error) (*Table, error) {
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) open(ctx context.Context, file *io.SectionReader, o Options) error {
	start, _ := bufio.NewReader(rewind(file)).Peek(8) // a failure shows again below
	return decoding(func() (err error) {
		switch {
		case bytes.HasPrefix(start, []byte(parquetMagic)) && len(start) > 4 && start[4] < ' ': // not a column named PAR1
			t.parquet = true
			t.RecordReader, err = t.openParquet(ctx, file, o)
		case bytes.HasPrefix(start, []byte(arrowFileMagic+"\x00")):
			t.RecordReader, err = openArrowFile(file, o)
		case bytes.HasPrefix(start, []byte(arrowStreamMagic)):
			t.RecordReader, err = openArrowStream(rewind(file), o)
		case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
			err = errors.New("this is a workbook or a zip archive; save the sheet as CSV, or unpack it")
		default:
			t.csv = &csvFile{ctx: ctx, file: file, gzipped: bytes.HasPrefix(start, []byte("\x1f\x8b")), Options: o}
			t.RecordReader, err = t.csv.open()
			t.Notes = t.csv.notes()
		}
		return err
	})
}

// OpenPipe is [Open] for input that can be read only once. All but an Arrow stream goes through a scratch file.
func OpenPipe(ctx context.Context, pipe io.Reader, o Options) (*Table, error) {
	t, in := new(Table), bufio.NewReader(pipe)
	if start, _ := in.Peek(4); string(start) == arrowStreamMagic {
		return t.opened(decoding(func() (err error) {
			t.RecordReader, err = openArrowStream(in, o)
			return err
		}))
	}
	copied := t.newSpool(ctx, o)
	size, err := io.Copy(copied, in)
	if err == nil {
		err = t.open(ctx, io.NewSectionReader(copied, 0, size), o)
	}
	return t.opened(err)
}

func (t *Table) newSpool(ctx context.Context, o Options) spool {
	s := spool{ctx, exec.NewJob(exec.Config{Memory: o.Memory, Secret: o.Secret}).NewScratch(o.batchBytes())}
	t.spools = append(t.spools, s)
	return s
}

// spool is a scratch file.
type spool struct {
	ctx     context.Context
	scratch *exec.Scratch
}

func (s spool) Write(p []byte) (int, error) {
	if _, err := s.scratch.Append(p); err != nil {
		return 0, err
	}
	return len(p), s.ctx.Err()
}

func (s spool) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.scratch.ReadAt(p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

func rewind(file *io.SectionReader) io.Reader { return io.NewSectionReader(file, 0, file.Size()) }

// decoding runs Arrow's decoders, which panic on some damaged files.
func decoding(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			if err, _ = p.(error); !errors.Is(err, errTooLarge) {
				err = fmt.Errorf("the table is damaged: %v", p)
			}
		}
	}()
	return work()
}

// batches is a reader of what next gives, until io.EOF. It releases each batch.
func batches(schema *arrow.Schema, next func() (arrow.RecordBatch, error)) array.RecordReader {
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		for {
			var batch arrow.RecordBatch
			err := decoding(func() (err error) {
				batch, err = next()
				return err
			})
			if err == io.EOF || !yield(batch, err) || err != nil { //nolint:errorlint // a wrapped one is a truncated file
				return
			}
		}
	})
}
