package matlab

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzFieldNamesAreValidAndDistinct(f *testing.F) {
	f.Add("a b/a_b/a_b_1/a_b/_FillValue//é")
	f.Add(strings.Repeat(strings.Repeat("n", 70)+"/", 12))
	valid := regexp.MustCompile(`^[A-Za-z]\w{0,62}$`)
	f.Fuzz(func(t *testing.T, joined string) {
		given := strings.Split(joined, "/")
		got := (&Value{Fields: slices.Clone(given)}).nameFields().Fields
		for i, name := range got {
			stays := valid.MatchString(given[i]) && slices.Index(given, given[i]) == i
			if !valid.MatchString(name) || slices.Index(got, name) != i || stays && name != given[i] {
				t.Errorf("%q became %q", given, got)
			}
		}
	})
}
