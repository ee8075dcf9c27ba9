package render

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/nd"
)

func TestExtendedPowersOfTwoReadBack(t *testing.T) {
	a := nd.New(nd.Float128, nil)
	for power := -300; power <= 300; power++ {
		binary.LittleEndian.PutUint64(a.Data, 1<<63)
		binary.LittleEndian.PutUint16(a.Data[8:], uint16(16383+power))
		text := string(Text(nil, a, a.Data))
		if got, _, err := big.ParseFloat(text, 10, 64, big.ToNearestEven); err != nil || got.Cmp(big.NewFloat(math.Ldexp(1, power))) != 0 {
			t.Errorf("2 to the %d is not %s", power, text)
		}
	}
}

func TestSharesAndBlocksJoinUp(t *testing.T) {
	values := make([]int64, 5*7*1201)
	for i := range values {
		values[i] = int64(i - 9)
	}
	var got strings.Builder
	all := nd.From(values, 5, 7, 1201)
	s, _ := NewStream(&got, all.Type, all.Shape, Options{Format: "json", Workers: 3})
	for block := range slices.Chunk(values, 17000) {
		if err := s.Write(t.Context(), nd.From(block)); err != nil {
			t.Fatal(err)
		}
	}
	if s.End() != nil || got.String() != string(Nested(nil, all, ",", JSON))+"\n" {
		t.Error("the text differs from that of one cell after another")
	}
}

func TestStreams(t *testing.T) {
	texts := nd.From([]string{"=cmd()", "a,\"b\"", "\x1b[2J\xff", "", " -1"})
	records := nd.New(nd.RecordOf(nd.Field{Name: "@n", Type: nd.NullableOf(nd.Int8)}, nd.Field{Name: "v", Type: nd.VectorOf(nd.Uint8, 2)}), nd.Shape{2})
	copy(records.Data, []byte{0xff, 1, 2, 3})
	floats := nd.From([]float32{0.1, 1e20, float32(math.NaN()), float32(math.Inf(-1))}, 2, 1, 2)
	// NumPy's longdouble 1/3, -1e4000, 1e-5 and infinity.
	long, _ := hex.DecodeString("abaaaaaaaaaaaaaafd3f000000000000618c55fe2383bad1e6f3000000000000" +
		"2384471b47acc5a7ee3f0000000000000000000000000080ff7f000000000000")
	longs, pairs := nd.Wrap(nd.Float128, nd.Shape{4}, long), nd.Wrap(nd.Type{Kind: nd.Complex, Size: 32}, nd.Shape{2}, long)
	for _, c := range []struct {
		cells nd.Array
		how   Options
		want  string
	}{
		{floats, Options{Format: "text"}, "0.1 1e+20\n\nnan -inf\n"},
		{floats, Options{Format: "json"}, `[[[0.1,1e+20]],[["NaN","-Infinity"]]]` + "\n"},
		{floats, Options{Format: "csv"}, "0.1,1e+20\nnan,-inf\n"},
		{longs, Options{Format: "csv"}, "0.33333333333333333334\n-1e+4000\n1e-05\ninf\n"},
		{pairs, Options{Format: "text"}, "0.33333333333333333334-1e+4000j\n1e-05+infj\n"},
		{pairs, Options{Format: "json"}, `[[0.33333333333333333334,-1e+4000],[1e-05,"Infinity"]]` + "\n"},
		{nd.Scalar(uint64(math.MaxUint64)), Options{Format: "json"}, "18446744073709551615\n"},
		{nd.New(nd.Int8, nd.Shape{2, 0, 3}), Options{Format: "json"}, "[[],[]]\n"},
		{nd.New(nd.NullableOf(nd.Int8), nd.Shape{2}), Options{Format: "csv"}, "\"\"\n\"\"\n"},
		{texts, Options{Format: "text"}, "=cmd()\na,\"b\"\n\\x1b[2J\\xff\n\n -1\n"},
		{texts, Options{Format: "json"}, `["=cmd()","a,\"b\"","\u001b[2J\udcff",""," -1"]` + "\n"},
		{texts, Options{Format: "csv"}, "'=cmd()\n\"a,\"\"b\"\"\"\n\x1b[2J\xff\n\"\"\n' -1\n"},
		{texts, Options{Format: "csv", RawText: true, Terminal: true}, "=cmd()\n\"a,\"\"b\"\"\"\n\\x1b[2J\\xff\n\"\"\n\" -1\"\n"},
		{records, Options{Format: "csv"}, "'@n,v\n-1,\"[2,3]\"\n,\"[0,0]\"\n"},
		{records, Options{Format: "json"}, `[{"@n":-1,"v":[2,3]},{"@n":null,"v":[0,0]}]` + "\n"},
		{records, Options{Format: "text"}, "{@n: -1, v: [2, 3]}\n{@n: null, v: [0, 0]}\n"},
	} {
		var got strings.Builder
		s, err := NewStream(&got, c.cells.Type, c.cells.Shape, c.how)
		if err != nil || s.Write(t.Context(), c.cells) != nil || s.End() != nil || got.String() != c.want {
			t.Errorf("%v as %+v: got %q, %v; want %q", c.cells, c.how, got.String(), err, c.want)
		}
	}
}
