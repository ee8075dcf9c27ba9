package convention

import (
	"maps"
	"slices"
	"testing"
)

func FuzzParseLinks(f *testing.F) {
	f.Add(`{"a":{"kind":"soft","target":"../b"},"c":{"kind":"external","target":"/d","file":"e.h5"}}`)
	f.Add(`{"a":{"kind":"hard"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		links := parseLinks(text)
		record, err := RecordOfLinks(slices.Collect(maps.Values(links)))
		if again := linksIn(record); err != nil || !maps.Equal(links, again) {
			t.Fatalf("%v came back as %v: %v", links, again, err)
		}
	})
}
