package predicate

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

func numbers[T any](values ...T) column.Column {
	data := recast.Slice[byte](values)
	return column.Column{Size: len(data) / len(values), Data: data}
}

func texts(values ...string) (c column.Column) {
	for _, v := range values {
		c.Add([]byte(v))
	}
	return c
}

var sample = &format.Schema{Rank: 3, Fields: []format.Field{
	{Name: "x", Type: nd.Int8},
	{Name: "s", Type: nd.Text},
	{Name: "day", Type: nd.Type{Kind: nd.Time, Size: 8, Unit: "D"}},
	{Name: "v", Type: nd.Float32},
	{Name: "a.b", Type: nd.Uint64, Nullable: true},
	{Name: "size", Type: nd.Uint8, Enum: &format.Enum{Type: nd.Text, Values: texts("S", "M", "L"), Ordered: true}},
	{Name: "kind", Type: nd.Int8, Enum: &format.Enum{Type: nd.Int64, Values: numbers[int64](10, 20)}},
	{Name: "code", Type: nd.Type{Kind: nd.Bytes, Size: 2}},
	{Name: "pair", Type: nd.VectorOf(nd.Int8, 2)},
}}

type cellsOf column.Batch

func (cellsOf) Summary(int) Summary                        { return Summary{Present: Some} }
func (c cellsOf) Column(field int) (*column.Column, error) { return &c[field], nil }

func matches(t *testing.T, c format.Cond) string {
	holed := numbers[uint64](0, 7, math.MaxUint64, 1<<53+1, 7)
	holed.Valid = []byte{1, 0, 1, 1, 1}
	live := column.Bitmap{}.Full(5)
	err := Compile(c, sample).Apply(live, cellsOf{
		numbers[int8](-128, -1, 0, 1, 127),
		texts("", "a", "a\x00", "é", "it's"),
		numbers[int64](-1, 0, 1, 31, 365),
		numbers(0.99, float32(math.Copysign(0, -1)), 0, float32(math.NaN()), float32(math.Inf(1))),
		holed,
		numbers[uint8](0, 1, 2, 1, 0),
		numbers[int8](0, 1, 0, 1, 0),
		{Size: 2, Data: []byte("a\x00abzz\x00\x00ab")},
		{Size: 2, Data: make([]byte, 10)},
	}, new(Scratch))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(live.Rows(nil)), " ", ""), "[]")
}

var conditions = map[string]string{
	"x > 0": "34", "0 < x": "34", "-1 <= x < 127": "123", "x == --1": "3", "x == 0x7f": "4", "x >= 0.5": "34", "x <= -0.5": "01",
	"x < 1000": "01234", "x > 1000": "", "x >= -1e999": "01234", "x == 1.5": "", "not x == 1.5": "01234", "x == 1.0": "3", "x == True": "3",
	"x in [1, 127, 300,]": "34", "x not in (0, 1)": "014", "x in []": "", "x<0 or x>0 and x<127": "013", "(x<0) | (x>0) & (x<127)": "013",
	"not (x < 0 or x > 1)": "23", "not x < 0 and x < 1": "2", "dim('x') == val(1)": "3", "x is None": "", "x != None": "01234",
	"v > 0.99": "4", "v >= 0.99": "04", "v == 0": "12", "v < 0": "", "v <= -0.0": "12", "v > 0": "04", "v != 0": "034", "v in [0]": "12",
	"not v > 0": "12", "v not in [0]": "034",
	`attr("a.b") == None`: "1", `attr("a.b") != 7`: "023", `not attr("a.b") == 7`: "023", `attr("a.b") is not None`: "0234",
	`attr("a.b") == 9007199254740993`: "3", `attr("a.b") == 9007199254740992`: "", `attr("a.b") >= 18446744073709551615`: "2", `attr("a.b") > -1`: "0234",
	"s == ''": "0", "s < ''": "", "s <= 'a'": "01", "s > 'a'": "234", `s == "it's"`: "4", `s == 'it\'s'`: "4", `s == 'a\0'`: "2",
	`s == '\xe9'`: "3", `s == b'\xc3\xa9'`: "3", `s == r'a\0'`: "", "s in ['', 'é']": "03",
	"day > 1": "34", "day == '1970-02-01'": "3", "day > '1970-01-01 12:00'": "234", "day < '1970-01'": "0",
	"size == 'M'": "13", "size >= 'M'": "123", "size == 'XL'": "", "size != 'XL'": "01234", "size in ['L', 'XL']": "2", "kind == 20": "13", "kind == 1": "",
	"code == 'a'": "0", "code == 'abc'": "", "code < 'abc'": "0134", "pair != None": "01234",
}

func TestConditions(t *testing.T) {
	for text, want := range conditions {
		c, err := Parse(text, sample)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := matches(t, c); got != want {
			t.Errorf("%s matches rows %q, not %q", text, got, want)
		}
	}
}

func TestMistakesGetTheirPosition(t *testing.T) {
	for text, want := range map[string]string{
		"s == 'é' and y > 1":                  `14: "y" is not one of "x", "s", "day"`,
		"s == red":                            `6: "red" is not one of`,
		"x = 1":                               "3: unexpected '='; write ==",
		"a.b > 1":                             `2: unexpected '.'; write a name that holds one as attr("a.b")`,
		"x >":                                 "4: expected a name or a value, but found the end",
		"x":                                   "2: expected a comparison",
		"(x > 1":                              "7: expected ), but found the end",
		"x > 1 x":                             "7: expected and, or or the end",
		"s == 'a":                             "6: this quote is never closed",
		"x > 1z":                              `5: "1z" is not a number`,
		"x > '1'":                             `5: "x": "1" is not a value of int8`,
		"s > 1":                               `5: "s": 1 is not a value of str`,
		"x > v":                               "1: a comparison needs a name on one side",
		"x < None":                            `5: only == and != can test for None`,
		"x in [1, 'a']":                       `10: "x": "a" is not a value of int8`,
		"x in [None]":                         "7: a list holds values only",
		"kind > 10":                           `8: "kind": its labels have no order`,
		"size > 'XL'":                         "XL is not one of its labels",
		"attr('x') > 1":                       `1: "x" is a dimension`,
		"pair == 1":                           "can only be tested for null",
		strings.Repeat("(", 1<<20):            "nested more than 200 deep",
		strings.Repeat("not ", 300) + "x > 1": "nested more than 200 deep",
	} {
		_, err := Parse(text, sample)
		if mistake := (*Error)(nil); !errors.As(err, &mistake) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		dim    string
		ranges []Range
		want   string
	}{
		{"x", []Range{{-1, 0}, {0, 0}, {"127", nil}}, "124"},
		{"x", []Range{{-0.5, 1.5}}, "23"},
		{"x", []Range{{0.2, 0.8}, {128, 300}, {nil, -129}}, ""},
		{"x", []Range{{math.Inf(-1), uint64(math.MaxUint64)}}, "01234"},
		{"x", nil, ""},
		{"s", []Range{{nil, "a"}, {"j", nil}}, "013"},
		{"s", []Range{{[]byte("a"), "b"}, {"a", "a"}}, "12"},
		{"day", []Range{{time.Unix(1, 0), "1970-02-01"}}, "23"},
		{"x", []Range{{2, 1}}, "it starts at 2, after its end at 1"},
		{"x", []Range{{math.NaN(), 1}}, "NaN is not a value of int8"},
		{"v", []Range{{0, 1}}, `"v" is not one of "x", "s", "day"`},
	} {
		cond, err := Ranges(map[string][]Range{c.dim: c.ranges}, sample)
		if err != nil && (len(c.want) < 6 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%v: %v", c, err)
		} else if err == nil && matches(t, cond) != c.want {
			t.Errorf("%v matches rows %q", c, matches(t, cond))
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range conditions {
		f.Add(text)
	}
	f.Add("s in[0''") // a member of the wrong type, and then a mistake
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := Parse(text, sample); err == nil && matches(t, c) != matches(t, Negate(Negate(c))) {
			t.Errorf("%s differs from its double negation", text)
		}
	})
}
