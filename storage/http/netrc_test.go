package http

import (
	"strings"
	"testing"
)

func FuzzNetrc(f *testing.F) {
	f.Add("machine a login b password \"c d\"\ndefault login e\nmacdef m\nx\n\n# f\\")
	f.Fuzz(func(t *testing.T, text string) {
		for machine := range parseNetrc(text) {
			if machine == "" || !strings.Contains(strings.NewReplacer(`\`, "", `"`, "").Replace(text), "machine") {
				t.Errorf("a login for %q", machine)
			}
		}
	})
}
