package table

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/pandas"
)

// Join reads Parquet files with the same columns as one table. It has one open at a time.
func Join(names []string, open func(name string) (*Table, error)) (*Table, error) {
	if len(names) == 0 {
		return nil, errors.New("the folder has no Parquet files")
	}
	j := &joined{names: names, open: open}
	t := &Table{Closer: j}
	if err := j.advance(); err != nil {
		return t.opened(fmt.Errorf("%s: %w", names[0], err))
	}
	t.RecordReader = batches(j.schema, func() (arrow.RecordBatch, error) {
		batch, err := j.next()
		if err != nil && err != io.EOF { //nolint:errorlint // a wrapped one is a truncated file
			err = fmt.Errorf("%s: %w", j.names[0], err)
		}
		return batch, err
	})
	return t, nil
}

type joined struct {
	names   []string // from the current file's on
	open    func(name string) (*Table, error)
	current *Table
	schema  *arrow.Schema
}

func (j *joined) Close() error {
	if j.current != nil {
		j.current.Close()
		j.current = nil
	}
	return nil
}

// advance opens the first of the files that are left.
func (j *joined) advance() (err error) {
	if j.current, err = j.open(j.names[0]); err != nil {
		return err
	}
	fields := j.current.Schema().Fields()
	if j.schema == nil {
		for i := range fields {
			fields[i].Nullable = true // a later file may have nulls
		}
		j.schema = arrow.NewSchema(fields, nil)
	}
	note, _ := j.current.Schema().Metadata().GetValue(pandas.Key)
	switch index, indexed := pandas.Index(note); {
	case !j.current.parquet:
		return errors.New("it is not a Parquet file")
	case indexed && (!index.Unnamed || index.Step != 1):
		return fmt.Errorf("its pandas index %q is not a column; write the files with index=True", index.Name)
	case !slices.EqualFunc(fields, j.schema.Fields(), func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }):
		return fmt.Errorf("its columns are %s, but those of the first file are %s", showFields(fields), showFields(j.schema.Fields()))
	}
	return nil
}

func showFields(fields []arrow.Field) (shown []string) {
	for _, f := range fields {
		shown = append(shown, fmt.Sprintf("%q:%v", f.Name, f.Type))
	}
	return shown
}

func (j *joined) next() (arrow.RecordBatch, error) {
	for !j.current.Next() {
		if err := j.current.Err(); err != nil {
			return nil, err
		}
		if len(j.names) == 1 {
			return nil, io.EOF
		}
		j.current.Close()
		j.names = j.names[1:]
		if err := j.advance(); err != nil {
			return nil, err
		}
	}
	batch := j.current.RecordBatch()
	return array.NewRecordBatch(j.schema, batch.Columns(), batch.NumRows()), nil
}
