package table

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// TestDamageNeverCrashes changes bytes of each format. Only CSV's reader is ours, and it must not even panic.
func TestDamageNeverCrashes(t *testing.T) {
	const marks = "\",;\t\r\n #-+.:eE/0\x00\xff"
	rng := rand.New(rand.NewPCG(1, 2))
	damage := func(input string, next func() byte) string {
		b := []byte(input)
		for range 1 + rng.IntN(4) {
			b[rng.IntN(len(b))] = next()
		}
		return string(b)
	}
	all := spellings()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		input := all[name]
		for range 50 {
			changed := damage(input, func() byte { return marks[rng.IntN(len(marks))] })
			if _, err := rewrite(changed, "text", Options{}); err != nil && strings.Contains(err.Error(), "damaged") {
				t.Errorf("%q: %v", changed, err)
			}
		}
	}
	for _, format := range []string{"parquet", "arrow"} {
		whole, err := rewrite(clean, format, Options{})
		if back, _ := rewrite(whole, "csv", Options{}); err != nil || back != clean {
			t.Fatalf("%s: got %q, %v", format, back, err)
		}
		refused := 0
		for range 400 {
			if err := drain(damage(whole, func() byte { return byte(rng.Uint32()) })); err != nil {
				refused++
			}
		}
		if refused == 0 {
			t.Errorf("%s: no damage was noticed", format)
		}
	}
}

func drain(input string) error {
	t, err := open(input, Options{})
	if err != nil {
		return err
	}
	defer t.Close()
	for t.Next() {
		continue
	}
	return t.Err()
}
