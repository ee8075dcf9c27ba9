package table

import (
	"fmt"
	"strings"
	"testing"
)

func TestRowsSpanBlocks(t *testing.T) {
	var rows strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&rows, "%d,\"a \"\"%d\"\"\n%s.\"\n", i, i, strings.Repeat("b", i%50))
	}
	whole := "x,text\n" + rows.String()
	if got, err := rewrite(whole, "csv", Options{}); got != whole || err != nil {
		t.Errorf("the rows changed: %v", err)
	}
	if got, _ := rewrite(whole+"0.5,c\n", "csv", Options{}); !strings.HasPrefix(got, "x,text\n0.0,") {
		t.Errorf("a fraction in the last block left %.20q", got)
	}
	for tail, want := range map[string]string{
		"1,a\"b\n" + rows.String():          "line 6002: bare",
		"1\n" + rows.String() + "1,2,3\n":   "line 6002 ends",
		"one,a\n" + rows.String() + "?,a\n": `line 6002, column "x"`,
		"total,a\n\n":                       "line 6002: \"total\"",
	} {
		if _, err := rewrite(whole+tail, "csv", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, not %s", err, want)
		}
	}
}

func TestAnEmptyLineShowsWhereverABlockEnds(t *testing.T) {
	for rows := 2150; rows < 2220; rows++ {
		_, err := rewrite("x\n"+strings.Repeat("1\n", rows)+"\n2\n", "csv", Options{Workers: 2})
		if want := fmt.Sprintf("line %d is empty", rows+2); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, not %s", err, want)
		}
	}
}
