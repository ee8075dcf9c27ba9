package sparse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab"
	engine "github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/pandas"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// Spec says where a table's columns go. What is left out is inferred.
type Spec struct {
	// Dims names the columns that are coordinates. With none here or in Schema,
	// the rows' numbers are, in a dimension named [RowNumbers].
	Dims []string
	// Schema is that of a new array, as far as it is stated. A field needs only a
	// name. Columns that it does not name become attributes, after its own.
	Schema Schema
	// Codec is for the fields that state none. The default is zstd, after a shuffle for numbers.
	Codec string
	// Append adds the cells to an existing array, whose fields the table must all have.
	Append bool
	// Attrs are set on the array in the same commit.
	Attrs []ndslab.Attr
}

// RowNumbers is the dimension that counts the rows of a table that names none, as in TileDB-Py.
const RowNumbers = "__tiledb_rows"

// Ingest writes a table's rows, in any order, as the cells of a sparse array, and
// counts them. It writes all or nothing; a row that cannot be written is a [*RowError].
// Rows beyond the memory budget are sorted through scratch files.
func Ingest(ctx context.Context, location string, table array.RecordReader, spec Spec, opts *ndslab.Options) (rows int64, err error) {
	transact := object.Transact
	if spec.Append {
		transact = object.Change
	}
	err = transact(ctx, location, (*object.Options)(opts), func(tx *object.Tx) error {
		err := tx.Sparse().Run(ctx, func(job *exec.Job) error {
			in, err := newIntake(table, job)
			if err != nil {
				return err
			}
			w, err := in.begin(ctx, tx.Sparse(), spec)
			if err == nil {
				rows, err = engine.Write(ctx, in.job, in.schema, w, in.read, in.expected())
			}
			return err
		})
		if err != nil {
			return err
		}
		return tx.CopyAttrs(ctx, tx.Target.Path, spec.Attrs)
	})
	if err != nil {
		return 0, err
	}
	return rows, nil
}

// intake turns a table into the cells of an array.
type intake struct {
	table  array.RecordReader
	more   bool // the table's current batch is yet to be read
	job    *exec.Job
	room   *exec.Budget // for the columns of some rows, as they are converted
	schema *format.Schema
	index  *pandas.Range // nil if there is none to keep
	inlets []inlet       // for each field
	rows   int64         // so far
	exact  bool          // the types are the array's, and were not chosen by this call
	first  int64         // the number of the first row, in RowNumbers
}

// The columns that a table may have without storing them.
const (
	rowNumber  = -1
	rangeIndex = -2
)

// inlet fills one field.
type inlet struct {
	column   int     // in the table, or rowNumber or rangeIndex
	from     nd.Type // that column's
	flexible bool    // the field becomes Nullable if there is a null
	decimal  bool    // it is read as text, since no type holds it
	labels   *labeller
}

func newIntake(table array.RecordReader, job *exec.Job) (*intake, error) {
	if table.Schema().NumFields() == 0 {
		return nil, format.Markf(fs.ErrInvalid, "the table has no columns")
	}
	in := &intake{table: table, index: frameIndex(table.Schema())}
	in.room, in.job = job.Split(job.Limit() / 8)
	seen := map[string]bool{}
	for _, f := range table.Schema().Fields() {
		if seen[f.Name] {
			return nil, fmt.Errorf("the table has two columns named %q", f.Name)
		}
		seen[f.Name] = true
	}
	return in, in.advance()
}

// begin settles the schema, and starts the fragment.
func (in *intake) begin(ctx context.Context, to object.SparseChange, spec Spec) (format.TileWriter, error) {
	if !spec.Append {
		if err := in.infer(spec); err != nil {
			return nil, err
		}
		return to.Create(ctx, in.schema)
	}
	in.exact = true
	a, err := to.Edit(ctx)
	if err != nil {
		return nil, err
	}
	if err := in.follow(a.Array, spec); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(in.inlets, func(i inlet) bool { return i.column == rowNumber }) {
		a.To.Extend()
	}
	return a.To.Append(), nil
}

// expected counts the rows that are in sight.
func (in *intake) expected() int {
	if !in.more {
		return 0
	}
	return int(in.table.RecordBatch().NumRows())
}

// advance moves to the table's next batch that has rows.
func (in *intake) advance() error {
	for in.more = in.table.Next(); in.more; in.more = in.table.Next() {
		if in.table.RecordBatch().NumRows() > 0 {
			return nil
		}
	}
	return in.table.Err()
}

// connect finds the column that has a field's name.
func (in *intake) connect(name string, dimension bool) (inlet, error) {
	schema := in.table.Schema()
	found := schema.FieldIndices(name)
	if in.index != nil && name == in.index.Name {
		return inlet{column: rangeIndex, from: nd.Int64}, nil
	}
	if len(found) == 0 && dimension && name == RowNumbers {
		return inlet{column: rowNumber, from: nd.Int64}, nil
	}
	if len(found) == 0 {
		columns := make([]format.Field, schema.NumFields())
		for i := range columns {
			columns[i].Name = schema.Field(i).Name
		}
		_, err := predicate.Find(columns, name)
		return inlet{}, fmt.Errorf("the table lacks a column: %w", err)
	}
	from, err := typeOf(schema.Field(found[0]).Type)
	if arrow.IsDecimal(schema.Field(found[0]).Type.ID()) {
		return inlet{column: found[0], from: nd.Text, decimal: true}, checkExtensions(schema.Field(found[0]))
	}
	if err = cmp.Or(checkExtensions(schema.Field(found[0])), err); err != nil {
		return inlet{}, fmt.Errorf("column %q: %w", name, err)
	}
	return inlet{column: found[0], from: from}, nil
}

// follow prepares to append to an array.
func (in *intake) follow(a *engine.Array, spec Spec) error {
	if !reflect.ValueOf(spec.Schema).IsZero() || spec.Codec != "" {
		return errors.New("an append keeps the array's schema and codecs, so takes none")
	}
	schema := *a.Schema
	schema.Fields = slices.Clone(schema.Fields)
	in.schema = &schema
	if len(spec.Dims) > 0 && !slices.EqualFunc(spec.Dims, schema.Fields[:schema.Rank], func(name string, f format.Field) bool { return name == f.Name }) {
		return fmt.Errorf("the array's dimensions are not %q", spec.Dims)
	}
	for _, f := range in.table.Schema().Fields() {
		if _, err := predicate.Find(schema.Fields, f.Name); err != nil {
			return fmt.Errorf("the array has no place for a column: %w", err)
		}
	}
	if err := in.placeIndex(schema.Fields); err != nil {
		return err
	}
	for i := range schema.Fields {
		f := &schema.Fields[i]
		inlet, err := in.connect(f.Name, i < schema.Rank)
		if err != nil {
			return err
		}
		if bounds := a.Bounds(); inlet.column == rowNumber && bounds != nil {
			in.first = int64(column.CodingOf(f.Type).Number(column.CodingOf(f.Type).Key(bounds[i].Cell(1)))) + 1
		}
		if f.Enum != nil {
			inlet.labels = newLabeller(f, !f.Enum.Ordered)
		}
		in.inlets = append(in.inlets, inlet)
	}
	return nil
}

// read is an engine.Source.
func (in *intake) read(ctx context.Context, emit engine.Emit) error {
	for in.more {
		batch := in.table.RecordBatch()
		for start, step := int64(0), int64(16); start < batch.NumRows(); {
			end := min(start+step, batch.NumRows())
			b, err := in.convert(ctx, batch, start, end)
			if err != nil {
				return err
			}
			size := min(2*b.Bytes(), in.room.Limit())
			if err := in.room.Reserve(ctx, size); err != nil {
				return err
			}
			err = emit(b)
			if in.room.Release(size); err != nil {
				return err
			}
			// Rows so far tell how many fit in the room.
			start, step = end, max(min(in.room.Limit()/3/(b.Bytes()/(end-start)+1), step<<12), 1)
			in.rows += int64(b.Len())
		}
		if err := in.advance(); err != nil {
			return err
		}
	}
	return in.checkIndex()
}

// convert makes the cells of some rows.
func (in *intake) convert(ctx context.Context, batch arrow.RecordBatch, start, end int64) (column.Batch, error) {
	b, faults := make(column.Batch, len(in.inlets)), make([]error, len(in.inlets))
	err := in.job.Each(ctx, len(b), func(_ context.Context, i int) error {
		b[i], faults[i] = in.fill(i, batch, start, end)
		return nil
	})
	var first *RowError
	for i, fault := range faults {
		var bad *RowError
		if fault != nil && !errors.As(fault, &bad) {
			return nil, fmt.Errorf("column %q: %w", in.schema.Fields[i].Name, fault)
		}
		if bad != nil && (first == nil || in.rows+bad.Row < first.Row) {
			first = &RowError{Row: in.rows + bad.Row, Err: fmt.Errorf("column %q: %w", in.schema.Fields[i].Name, bad.Err)}
		}
	}
	if first != nil {
		return nil, first
	}
	return b, err
}

func (in *intake) fill(field int, batch arrow.RecordBatch, start, end int64) (c column.Column, err error) {
	f, inlet := &in.schema.Fields[field], &in.inlets[field]
	if inlet.column < 0 {
		first, step := in.first, int64(1)
		if inlet.column == rangeIndex {
			first, step = in.index.Start, in.index.Step
		}
		if f.Enum != nil {
			return c, errors.New("numbers that the table does not store cannot have labels; make them a column")
		}
		numbers := make([]int64, end-start)
		for i := range numbers {
			numbers[i] = first + step*(in.rows+int64(i))
		}
		return convert(column.Column{Size: 8, Data: recast.Slice[byte](numbers)}, nd.Int64, f.Type)
	}
	values := array.NewSlice(batch.Column(inlet.column), start, end)
	defer values.Release() // the batch keeps the memory
	if inlet.decimal && f.Enum != nil {
		return c, errDecimal
	} else if inlet.decimal {
		if c, err = importDecimals(values, f.Type); err == nil {
			c, err = convert(c, inlet.from, f.Type)
		}
	} else if inlet.labels != nil {
		c, err = inlet.labels.indexes(values, inlet.from)
	} else if c, err = importColumn(values, inlet.from); err == nil {
		if in.exact {
			err = checkExact(c, inlet.from, f.Type)
		}
		if in.exact && err == nil && field < in.schema.Rank {
			err = checkCoordinates(c, inlet.from, f.Type)
		}
		if err == nil {
			c, err = convert(c, inlet.from, f.Type)
		}
	}
	row := slices.Index(c.Valid, 0)
	switch {
	case err != nil || row < 0:
		c.Valid = nil
	case f.Nullable || inlet.flexible:
		f.Nullable = true
	case field < in.schema.Rank:
		err = &RowError{Row: int64(row), Err: format.Markf(nd.ErrConvert, "a coordinate cannot be null")}
	case isTime(f.Type):
		c.Data = slices.Clone(c.Data)
		for i, valid := range c.Valid {
			if valid == 0 {
				recast.Slice[int64](c.Data)[i] = notATime
			}
		}
		c.Valid = nil
	default:
		err = &RowError{Row: int64(row), Err: format.Markf(nd.ErrConvert, "it is null, but the attribute is not nullable")}
	}
	return c, err
}
