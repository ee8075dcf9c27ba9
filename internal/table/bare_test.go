package table

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzBareRowsAgreeWithEncodingCSV(f *testing.F) {
	for _, text := range []string{"1,2\n3,4", "\n\n a ,\tb\r\n,\n \n5\n\n", "1\n\r", "a\rb,\u00a0c\n,,", "1\t\t2\n\t\n"} {
		f.Add([]byte(text), false)
		f.Add([]byte(text), true)
	}
	f.Fuzz(func(t *testing.T, text []byte, tabs bool) {
		separator := map[bool]rune{false: ',', true: '\t'}[tabs]
		got, want := bareRecords(text, separator, 3), newRecords(t.Context(), bytes.NewReader(text), separator, 3)
		for more := got != nil; more; {
			ended, end := got.next(), want.next()
			more = end == nil
			gapCounts := more || bytes.HasSuffix(text, []byte("\n")) // or else no block follows
			if (ended == nil) != more || gapCounts && got.gap != want.gap || more && (!slices.Equal(got.cells, want.cells) || got.line() != want.line()) {
				t.Fatalf("got %q, gap %d, %v; want %q, gap %d, %v", got.cells, got.gap, ended, want.cells, want.gap, end)
			}
		}
	})
}
