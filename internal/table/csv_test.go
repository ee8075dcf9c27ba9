package table

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

func open(input string, o Options) (*Table, error) {
	o.Memory = 1 << 20
	return Open(context.Background(), io.NewSectionReader(strings.NewReader(input), 0, int64(len(input))), o)
}

// rewrite reads a table, and writes it in a format.
func rewrite(input, format string, o Options) (string, error) {
	t, err := open(input, o)
	if err != nil {
		return "", err
	}
	defer t.Close()
	var out strings.Builder
	err = Write(&out, t, Output{Format: format, RawText: true})
	return out.String(), err
}

const clean = "x,v,day,name\n1,1234.5,2024-02-01,Zoë\n-2000,0.25,2024-03-13,b\n"

func spellings() map[string]string {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, clean)
	_ = w.Close()
	return map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": wide, "gzip": zipped.String(),
		"CR":              swap("\n", "\r"),
		"bars":            swap(",", "|"),
		"aligned":         swap(",", "   "),
		"savetxt":         "# " + swap(",", " "),
		"spaces":          swap(",", " , "),
		"trailing commas": swap("\n", ",\n"),
		"empty rows":      swap("\n", "\n\n,,,\n  \n"),
		"empty column":    swap("x,", "x,,", "\n1,", "\n1,,", "-2000,", "-2000,,"),
		"hint":            "sep=;\n" + swap(",", ";"),
		"title":           "Run 5, \"final\" cut\n\n" + clean,
		"padded title":    "Run 5,,,\nExported:,2024,,\n,,,\n" + clean,
		"comments":        "# made by, a, b, c\n# " + swap("Zoë\n", "Zoë\n# later\n"),
		"German":          swap(",", ";", "1234.5", "1.234,5", "-2000", "-2.000", "0.25", "0,25", "2024-02-01", "01.02.2024", "2024-03-13", "13.03.2024"),
		"American":        swap("1234.5", `"1,234.5"`, "-2000", `"-2,000"`, "2024-02-01", "2/1/2024", "2024-03-13", "3/13/2024"),
		"typeset":         swap("1234.5", "1\u202f234.5", "-2000", "−2000", "2024-02-01", "1 Feb 2024", "2024-03-13", `"March 13, 2024"`),
	}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for name, input := range spellings() {
		if got, err := rewrite(input, "csv", Options{}); got != clean || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestCSVValuesAndRefusals(t *testing.T) {
	known := func(t nd.Type, nullable bool) Options {
		return Options{Known: []sparse.Field{{Name: "v", Type: t, Nullable: nullable}}}
	}
	many := strings.Repeat("1\n", 5000)
	for _, c := range []struct {
		input, want string // the JSON with no braces, or a part of the error
		o           Options
	}{
		{input: "v\n" + many + "1.5\n", want: `"v":1.0,"v":1.5]`},
		{input: "v\n" + many + "oops\n", want: `line 5002, column "v": "oops" is not a number`},
		{input: "v\n007\n12\n", want: `["v":"007","v":"12"]`},
		{input: "v\n18446744073709551615\n", want: `["v":18446744073709551615]`},
		{input: "v\n18446744073709551616\n", want: `["v":"18446744073709551616"]`},
		{input: "v\n-9223372036854775808\n", want: `["v":-9223372036854775808]`},
		{input: "v\n1\nNA\n-nan\n-Inf\n", want: `["v":1.0,"v":null,"v":"NaN","v":"-Infinity"]`},
		{input: "k,v\n1,9007199254740993\n2,nan\n3,\n", want: `["k":1,"v":9007199254740993,"k":2,"v":null,"k":3,"v":null]`},
		{input: "v\n18446744073709551615\n-nan\n", want: `["v":18446744073709551615,"v":null]`},
		{input: "v\n18446744073709551617\nnan\n", want: `["v":"18446744073709551617","v":"nan"]`},
		{input: "v\n1\nnan\n", want: `["v":1.0,"v":"NaN"]`},
		{input: "v\n1\nnan\n", want: `["v":1,"v":null]`, o: known(nd.Int64, true)},
		{input: "v\n1.5\n9007199254740993\n", want: `line 3, column "v": "9007199254740993" would be rounded`},
		{input: "v\n9007199254740993\ninf\n", want: `line 2, column "v": "9007199254740993" would be rounded`},
		{input: "v\n1.5\n9007199254740993\n", want: `["v":1.5,`, o: known(nd.Float64, false)},
		{input: "v\n1.5\n100000000000000000000000\n", want: `["v":1.5,`},
		{input: "v\n1e999\n", want: `line 2, column "v": "1e999" is not a value of float64`},
		{input: "v\nNA\nFR\n", want: `["v":"NA","v":"FR"]`},
		{input: "v\nTRUE\nfalse\n", want: `["v":true,"v":false]`},
		{input: "v\n1\n-\n", want: `["v":1,"v":null]`, o: Options{CSV: Dialect{Nulls: []string{"-"}}}},
		{input: "v\n1\n(2)\n(3)\n", want: `line 3, column "v": "(2)" is not a number`},
		{input: "v\n1.234\n", want: `["v":1.234]`},
		{input: "k;v\n1;1.234\n", want: `line 2, column "v": "1.234" may have a decimal mark`},
		{input: "k;v\n1;1.234\n", want: `"v":1234]`, o: Options{CSV: Dialect{Decimal: "comma"}}},
		{input: "k;v\n1;1,5\n2;2.5\n", want: `is not a number`},
		{input: "v\n01/02/2024\n", want: `line 2, column "v": "01/02/2024" may have the day or the month first`},
		{input: "v\n01/02/2024\n", want: `["v":"2024-01-02"]`, o: Options{CSV: Dialect{Dates: "mdy"}}},
		{input: "v\n2024-02-28\n2024-02-30\n", want: `line 3, column "v": "2024-02-30" is not a date`},
		{input: "v\n2024-05-01T12:00:00.5+05:30\n2024-05-01 1:05 pm\n", want: `["v":"2024-05-01T06:30:00.500","v":"2024-05-01T13:05:00.000"]`},
		{input: "v\n9999-01-01T00:00:00.000000001\n", want: `line 2`},
		{input: "V\n7.0\n7e3\n9007199254740993\n", want: `["v":7,"v":7000,"v":9007199254740993]`, o: known(nd.Int64, false)},
		{input: "v\n7.5\n", want: `line 2, column "v": "7.5" is not a value`, o: known(nd.Int64, false)},
		{input: "k,v\n1,\n2,\"\"\n", want: `["k":1,"v":null,"k":2,"v":""]`, o: known(nd.Text, true)},
		{input: "k,v\n\"a\nb\", \" c \"\n", want: `["k":"a\u000ab","v":" c "]`},
		{input: ",v\n0,5\n", want: `["index":0,"v":5]`},
		{input: "v\n\xe9\n", want: `line 2, column "v": "\xe9" is not UTF-8`},
		{input: "v\n\xe9\n", want: `["v":"é"]`, o: Options{CSV: Dialect{Encoding: charmap.Windows1252}}},
		{input: "a,1\nb,2\n", want: `line 1 has numbers, so it may not be the header`},
		{input: "a,1\n", want: `["k":"a","v":1]`, o: Options{CSV: Dialect{Names: []string{"k", "v"}}}},
		{input: "k,v\n1,2\n3,4\n5\n", want: `line 4 ends after 1 cells`},
		{input: "k,v\n1,2\n3,4\n5,6,7\n", want: `line 4: "7" is in column 3`},
		{input: "k,v\n1,2\n3,\"4\n5,6\n", want: `line 3: extraneous or missing "`},
		{input: "k,v\nm,s\n1,2\n3,4\n", want: `line 2, column "k": "m" is not a number`},
		{input: "k,v\na,1\nb,2\nTotal,3\n", want: `line 4: "Total" looks like a row of totals`},
		{input: "k,v\na,1\nb,2\nTotal,3\n", want: `"k":"Total","v":3]`, o: Options{CSV: Dialect{KeepTotal: true}}},
		{input: "v,v\n1,2\n", want: `two columns are named "v"`},
		{input: "k,v\n", want: `[]`},
		{input: "", want: `empty`},
	} {
		got, err := rewrite(c.input, "json", c.o)
		if got = strings.NewReplacer("{", "", "}", "", "\n", "").Replace(got); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %.200s, want %s", c.input, got, c.want)
		}
	}
}

func FuzzCSV(f *testing.F) {
	for _, input := range spellings() {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		binary := strings.HasPrefix(input, "PAR1") || strings.HasPrefix(input, "ARROW1") || strings.HasPrefix(input, "\xff")
		if _, err := rewrite(input, "text", Options{}); err != nil && !binary && strings.Contains(err.Error(), "damaged") {
			t.Fatal(err) // a panic that was caught
		}
	})
}
