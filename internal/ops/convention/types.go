package convention

import (
	"encoding/json"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// typeAttr is where a copy keeps the type that an array had, for a copy back, if its format made
// fixed-length Unicode text variable, or the reverse. The first kind of type is as NumPy
// describes it, and the second is a variableType.
const typeAttr = "NDSLAB_TYPE"

// HasRunes reports whether a type holds fixed-length Unicode text.
func HasRunes(t nd.Type) bool { return t.Contains(func(t nd.Type) bool { return t.Kind == nd.Runes }) }

type variableType struct {
	Type *nd.Type `json:"variable"`
}

// RecordOfType is the typeAttr of an array that was asked to have one type and got another, if it needs one.
func RecordOfType(asked, got nd.Type) []format.Attr {
	described, err := asked.Descr()
	if asked.HasSpans() && !got.HasSpans() {
		described = variableType{&asked}
	} else if err != nil || !HasRunes(asked) || HasRunes(got) {
		return nil
	}
	text, err := json.Marshal(described)
	return []format.Attr{{Name: typeAttr, Value: nd.Scalar(string(text)), Err: err}}
}

// TypeIn gives the type that an attribute keeps, if it is a typeAttr.
func TypeIn(a format.Attr) (t nd.Type, ok bool) {
	var descr any
	if a.Name != typeAttr || json.Unmarshal([]byte(TextOf(a)), &descr) != nil {
		return t, false
	}
	if v := new(variableType); json.Unmarshal([]byte(TextOf(a)), v) == nil && v.Type != nil {
		return *v.Type, v.Type.HasSpans()
	}
	t, err := nd.ParseDescr(descr)
	return t, err == nil && HasRunes(t)
}
