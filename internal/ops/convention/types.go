package convention

import (
	"encoding/json"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// typeAttr is where a copy whose format made fixed-length Unicode text variable
// keeps the type that it had, as NumPy describes it, for a copy back.
const typeAttr = "NDSLAB_TYPE"

func hasRunes(t nd.Type) bool { return t.Contains(func(t nd.Type) bool { return t.Kind == nd.Runes }) }

// RecordOfType is the typeAttr of an array that was asked to have one type and got another, if it needs one.
func RecordOfType(asked, got nd.Type) []format.Attr {
	descr, err := asked.Descr()
	if err != nil || !hasRunes(asked) || hasRunes(got) {
		return nil
	}
	text, err := json.Marshal(descr)
	return []format.Attr{{Name: typeAttr, Value: nd.Scalar(string(text)), Err: err}}
}

func TypeIn(a format.Attr) (t nd.Type, ok bool) {
	var descr any
	if a.Name != typeAttr || json.Unmarshal([]byte(TextOf(a)), &descr) != nil {
		return t, false
	}
	t, err := nd.ParseDescr(descr)
	return t, err == nil && hasRunes(t)
}
