//go:build cgo

package main

import (
	"encoding/json"
	"testing"
)

// A type that a caller may give reads back the same from its own description.
func FuzzType(f *testing.F) {
	for _, seed := range []string{
		"float32", "V3", "ref", "datetime64[10s]",
		`{"name":"uint64","big_endian":true,"labels":[{"name":"caf` + "\xe9" + `","value":-1}]}`,
		`{"nullable":{"vector":{"list":{"name":"str","ascii":true}},"dims":[2,3]}}`,
		`{"fields":[{"name":"b","offset":8,"type":"json"},{"name":"a","offset":2,"type":"S2"}],"size":32}`,
	} {
		if _, err := parseType(seed); err != nil {
			f.Errorf("%s: %v", seed, err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		typ, err := parseType(given)
		if err != nil {
			return
		}
		if again, err := parseType(formatType(typ)); err != nil || !again.Equal(typ) || typ.Size <= 0 {
			t.Errorf("%s became %s of %d bytes, then %v, %v", given, formatType(typ), typ.Size, again, err)
		}
	})
}

func TestBadTypes(t *testing.T) {
	for _, given := range []string{
		"", "{}", "V0", `{"name":"float32","labels":[{"name":"a"}]}`,
		`{"vector":"int8"}`, `{"vector":"int8","dims":[0]}`, `{"vector":"int8","dims":[4294967296,4294967296]}`,
		`{"fields":[{"name":"a","offset":1,"type":"int32"}],"size":4}`,
		`{"fields":[{"name":"a","type":"str"},{"name":"b","offset":8,"type":"str"}],"size":32}`,
		`{"fields":[{"name":"a"}],"size":4}`,
	} {
		if typ, err := parseType(given); err == nil {
			t.Errorf("%s was taken for %v", given, typ)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("caf\xe9\"\\\n<\u2028\ufffd\xff")
	f.Fuzz(func(t *testing.T, name string) {
		var again text
		data, err := json.Marshal(text(name))
		if err == nil {
			err = json.Unmarshal(data, &again)
		}
		if err != nil || string(again) != name {
			t.Errorf("%q became %q, then %q, %v", name, data, again, err)
		}
	})
}
