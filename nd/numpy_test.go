package nd

import (
	"encoding/json"
	"testing"
)

var descrCases = []struct {
	descr, name string
	size        int
}{
	{`"|b1"`, "bool", 1},
	{`">i2"`, "int16", 2},
	{`"<c16"`, "complex128", 16},
	{`">M8[10ms]"`, "datetime64[10ms]", 8},
	{`">U3"`, "U3", 12},
	{`"|S5"`, "S5", 5},
	{`[["a","|u1"],["","|V3"],["b",">f4",[2,3]],["c",[["d","|V2"]]],["","|V2"]]`, "{a: uint8, b: float32[2,3], c: {d: V2}}", 32},
}

func descrFromJSON(text string) (Type, error) {
	var descr any
	if err := json.Unmarshal([]byte(text), &descr); err != nil {
		return Type{}, err
	}
	return ParseDescr(descr)
}

func TestDescr(t *testing.T) {
	for _, c := range descrCases {
		typ, err := descrFromJSON(c.descr)
		if err != nil || typ.String() != c.name || typ.Size != c.size {
			t.Fatalf("%s is %v of %d bytes, %v", c.descr, typ, typ.Size, err)
		}
		var want any
		_ = json.Unmarshal([]byte(c.descr), &want)
		got, err := typ.Descr()
		a, _ := json.Marshal(got)
		if b, _ := json.Marshal(want); err != nil || string(a) != string(b) {
			t.Errorf("%s is written as %s, %v", c.descr, a, err)
		}
	}
	for _, bad := range []string{`"|O"`, `"<i3"`, `"<f4[s]"`, `"|S0"`, `"<U999999999"`, `[]`, `3`,
		`[["a","<i4"],["a","<i4"]]`, `[["a","<i4",[65536,65536]]]`, `[["a","<i4",[1.5]]]`} {
		if typ, err := descrFromJSON(bad); err == nil {
			t.Errorf("%s is accepted as %v", bad, typ)
		}
	}
}

func FuzzDescr(f *testing.F) {
	for _, c := range descrCases {
		f.Add(c.descr)
	}
	f.Fuzz(func(t *testing.T, text string) {
		typ, err := descrFromJSON(text)
		if err != nil {
			return
		}
		descr, err := typ.Descr()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := ParseDescr(descr); err != nil || !again.Equal(typ) {
			t.Fatalf("%v came back as %v, %v", typ, again, err)
		}
	})
}
