package sparse_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

var (
	text     = arrow.BinaryTypes.String
	number   = arrow.PrimitiveTypes.Float64
	category = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}
)

func TestEachArrowTypeComesBack(t *testing.T) {
	p, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	for _, c := range []struct {
		in, out arrow.DataType
		values  string
	}{
		{f.Boolean, nil, "[true, false, null, true]"},
		{p.Int8, nil, "[0, -128, null, 127]"},
		{p.Uint64, nil, "[0, 18446744073709551615, 1, 2]"},
		{f.Float16, p.Float32, "[0, 1.5, null, -2]"},
		{text, nil, `["x", "", null, "é"]`},
		{arrow.BinaryTypes.LargeString, text, `["x", "", null, "b"]`},
		{arrow.BinaryTypes.StringView, text, `["x", "longer than twelve bytes", null, "b"]`},
		{arrow.BinaryTypes.Binary, nil, `["", "/wA=", null, ""]`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, nil, `["YWI=", "/wA=", null, "AAA="]`},
		{f.Date32, nil, `["1970-01-01", "1969-12-31", null, "2024-02-29"]`},
		{&arrow.TimestampType{Unit: arrow.Microsecond}, nil, "[0, -1, null, 1700000000000000]"},
		{f.Duration_ms, nil, "[0, -1, null, 5]"},
		{f.Time32s, f.Duration_s, "[0, 1, null, 5]"},
		{arrow.ListOf(p.Int16), nil, "[[9], [1, 2], null, []]"},
		{arrow.LargeListOf(f.Boolean), arrow.ListOf(f.Boolean), "[[true], [true, false], null, []]"},
		{arrow.FixedSizeListOf(2, p.Float32), nil, "[[0, 0], [1, 2], null, [3, 4]]"},
		{category, &arrow.DictionaryType{IndexType: p.Int32, ValueType: text}, `["b", "b", null, "a"]`},
		{arrow.Null, text, "[null, null, null, null]"},
	} {
		opts, whole := inMemory(), batchOf(col{"v", c.in, c.values})
		table := must(array.NewRecordReader(whole.Schema(), []arrow.RecordBatch{whole.NewSlice(0, 0), whole.NewSlice(0, 1), whole.NewSlice(1, 4)}))
		must(sparse.Ingest(t.Context(), "a.tdb", table, sparse.Spec{}, opts))
		if c.out == nil {
			c.out = c.in
		}
		want, batches := col{"v", c.out, c.values}.array(), 0
		must(each(t, "a.tdb", sparse.Select{Columns: []string{"v"}, Order: sparse.Row}, opts, func(b arrow.RecordBatch) {
			if batches++; !array.Equal(b.Column(0), want) {
				t.Errorf("%v comes back as %v %v", c.in, b.Column(0).DataType(), b.Column(0))
			}
		}))
		if batches != 1 {
			t.Errorf("%v comes back in %d batches", c.in, batches)
		}
	}
}

func TestOffsetsAndRawCells(t *testing.T) {
	opts := inMemory()
	month := nd.Type{Kind: nd.Time, Size: 8, Unit: "M"}
	ingest(t, "a.tdb", sparse.Spec{Schema: sparse.Schema{Dims: []sparse.Field{{Name: "m", Type: month}}}}, opts,
		col{"m", arrow.FixedWidthTypes.Date32, `["1971-02-01"]`}, col{"s", arrow.BinaryTypes.Binary, `["YQ=="]`}, col{"e", category, `["a"]`})
	for want, sel := range map[string]sparse.Select{
		"date32 binary dictionary<values=utf8, indices=int32, ordered=false>: 1971-02-01 YQ== a":             {},
		"date32 large_binary dictionary<values=large_utf8, indices=int32, ordered=false>: 1971-02-01 YQ== a": {LargeOffsets: true},
		"int64 binary int32: 13 YQ== 0": {Raw: true},
	} {
		var types []string
		must(each(t, "a.tdb", sel, opts, func(b arrow.RecordBatch) {
			for _, f := range b.Schema().Fields() {
				types = append(types, f.Type.String())
			}
		}))
		if rows, _ := rowsOf(t, "a.tdb", sel, opts); strings.Join(types, " ")+": "+rows != want {
			t.Errorf("%+v gives %v: %s", sel, types, rows)
		}
	}
}

func TestTextThatIsNotUTF8IsNeverPassedOffAsIt(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", sparse.Spec{Dims: []string{"k"}}, opts, col{"k", text, []any{"a\xc3", "\xa9"}})
	if _, err := each(t, "a.tdb", sparse.Select{}, opts, func(arrow.RecordBatch) {}); !errors.Is(err, nd.ErrConvert) {
		t.Errorf("got %v", err)
	}
	wantRows(t, "a.tdb", sparse.Select{Raw: true}, opts, "YcM=;qQ==")
}

func TestABadRowIsNamedAndNothingIsWritten(t *testing.T) {
	const n = 30000 // enough to spill
	schema := sparse.Schema{
		Capacity: 100,
		Dims:     []sparse.Field{{Name: "x", Type: nd.Int32, Lo: 0, Hi: 99999}},
		Attrs:    []sparse.Field{{Name: "v", Type: nd.Uint8}, {Name: "e", Labels: []any{"a"}, Ordered: true}},
	}
	for _, c := range []struct {
		column int
		value  any
		want   string
	}{
		{0, 100000.0, `"x" is 100000, outside its domain of 0 to 99999`},
		{0, 17.0, "duplicate coordinates: row 17 is also at (x=17)"},
		{0, nil, `column "x": a coordinate cannot be null`},
		{1, 256.0, `column "v": 256 is not a value of uint8`},
		{1, -1.0, `column "v": -1 is not a value of uint8`},
		{1, 0.5, `column "v": 0.5 is not a value of uint8`},
		{1, nil, "the attribute is not nullable"},
		{2, "b", `"b" is not one of its labels`},
	} {
		values := [3][]any{}
		for i := range n {
			values[0], values[1], values[2] = append(values[0], float64(i)), append(values[1], 1.0), append(values[2], "a")
		}
		table := func(rows int) array.RecordReader {
			return tableOf(col{"x", number, values[0][:rows]}, col{"v", number, values[1][:rows]}, col{"e", text, values[2][:rows]})
		}
		values[c.column][n-2] = c.value
		opts := within(inMemory(), 1<<20)
		for _, spec := range []sparse.Spec{{Schema: schema}, appending} {
			_, err := sparse.Ingest(t.Context(), "a.tdb", table(n), spec, opts)
			if bad := (*sparse.RowError)(nil); !errors.As(err, &bad) || bad.Row != n-2 || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%v: got %v, want %s", c.value, err, c.want)
			}
			if !spec.Append { // it would fail if the array were there
				must(sparse.Ingest(t.Context(), "a.tdb", table(1), spec, opts))
			}
		}
		wantRows(t, "a.tdb", sparse.Select{}, opts, "0 1 a")
	}
}

func TestAppendAddsLabelsAndGoesOnCounting(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", sparse.Spec{}, opts, col{"e", category, `["b", "a"]`})
	ingest(t, "a.tdb", appending, opts, col{"e", category, `["c", "a"]`})
	ingest(t, "a.tdb", appending, opts, col{"e", text, `[]`})
	ingest(t, "a.tdb", appending, opts, col{"e", text, `["d"]`})
	wantRows(t, "a.tdb", sparse.Select{}, opts, "0 b;1 a;2 c;3 a;4 d")
	wantRows(t, "a.tdb", sparse.Select{Where: "e in ['a', 'd']"}, opts, "1 a;3 a;4 d")
}

func TestLabelsOfEarlierTimesOutliveAMerge(t *testing.T) {
	opts, spec := inMemory(), sparse.Spec{}
	for i, label := range []string{`["a"]`, `["b"]`, `["c"]`} {
		ingest(t, "a.tdb", spec, at(opts, i+1), col{"e", category, label})
		spec = appending
	}
	if err := ndslab.Consolidate(t.Context(), "a.tdb", opts); err != nil {
		t.Fatal(err)
	}
	wantRows(t, "a.tdb", sparse.Select{}, at(opts, 2), "0 a;1 b")
}

func TestInferredDomainsHoldLaterRows(t *testing.T) {
	p := arrow.PrimitiveTypes
	for _, c := range []struct {
		typ         arrow.DataType
		first, then string
	}{
		{p.Int8, "[0, 100]", "[-128, 126]"}, {p.Uint8, "[1, 100]", "[0, 254]"},
		{p.Uint16, "[1, 65000]", "[0, 65534]"}, {p.Int16, "[-30000, 30000]", "[-32768, 32766]"},
		{p.Int32, "[0, 100000]", "[-2147483648, 2147483646]"},
		{p.Int64, "[0, 100000]", "[-9223372036854775808, 9223372036854775806]"},
		{p.Uint64, "[1, 100000]", "[0, 18446744073709551614]"},
		{p.Float32, "[0, 1]", "[-3e38, 3e38]"}, {p.Float64, "[0, 1]", "[-1e12, 1e12]"},
	} {
		opts := inMemory()
		ingest(t, "a.tdb", sparse.Spec{Dims: []string{"x", "y"}}, opts, col{"x", c.typ, c.first}, col{"y", c.typ, c.first})
		if _, err := sparse.Ingest(t.Context(), "a.tdb", tableOf(col{"x", c.typ, c.then}, col{"y", c.typ, c.then}), appending, opts); err != nil {
			t.Errorf("%v: %v", c.typ, err)
		}
	}
}

func TestIngestRefusals(t *testing.T) {
	opts, x := inMemory(), ints("x", 1, same)
	ingest(t, "a.tdb", sparse.Spec{Dims: []string{"x"}}, opts, x, ints("v", 1, same))
	for _, c := range []struct {
		loc  string
		spec sparse.Spec
		cols []col
		want string
	}{
		{"a.tdb", sparse.Spec{}, []col{x}, "ask for overwrite"},
		{"a.tdb", appending, []col{x}, `the table lacks a column: "v" is not one of "x"`},
		{"a.tdb", appending, []col{x, ints("v", 1, same), ints("w", 1, same)}, `no place for a column: "w"`},
		{"a.tdb", sparse.Spec{Append: true, Dims: []string{"v"}}, []col{x}, "dimensions are not"},
		{"b.tdb", sparse.Spec{Dims: []string{"y"}}, []col{x}, `"y" is not one of "x"`},
		{"b.tdb", sparse.Spec{Dims: []string{"x", "x"}}, []col{x}, `are named "x"`},
		{"b.tdb", sparse.Spec{}, []col{x, x}, `two columns named "x"`},
		{"b.tdb", sparse.Spec{Codec: "blosc"}, []col{x}, `no codec "blosc"`},
		{"b.tdb", sparse.Spec{}, []col{{"d", &arrow.Decimal128Type{Precision: 5}, "[1]"}}, "no decimals; state its type"},
		{"b.tdb", sparse.Spec{}, []col{{"l", arrow.ListOf(number), "[[null]]"}}, "a list holds a null"},
		{"b.tdb", sparse.Spec{Dims: []string{"f"}}, []col{{"f", number, `["NaN"]`}}, "outside its domain"},
		{"b.npy", sparse.Spec{}, []col{x}, "only TileDB"},
	} {
		if _, err := sparse.Ingest(t.Context(), c.loc, tableOf(c.cols...), c.spec, opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	if _, err := sparse.Ingest(t.Context(), "b.tdb", tableOf(x), appending, opts); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("appending to nothing gives %v", err)
	}
	ingest(t, "a.tdb", sparse.Spec{}, with(opts, func(o *ndslab.Options) { o.Overwrite = true }), x)
	wantRows(t, "a.tdb", sparse.Select{}, opts, "0 0")
}
