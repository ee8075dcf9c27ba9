package ndslab

import (
	"context"
	"encoding/json"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// typeAttr is where a copy whose format made fixed-length Unicode text variable
// keeps the type that it had, as NumPy describes it, for a copy back.
const typeAttr = "NDSLAB_TYPE"

func hasRunes(t nd.Type) bool { return t.Contains(func(t nd.Type) bool { return t.Kind == nd.Runes }) }

// recordOfType is the typeAttr of an array that was asked to have one type and got another, if it needs one.
func recordOfType(asked, got nd.Type) []format.Attr {
	descr, err := asked.Descr()
	if err != nil || !hasRunes(asked) || hasRunes(got) {
		return nil
	}
	text, err := json.Marshal(descr)
	return []format.Attr{{Name: typeAttr, Value: nd.Scalar(string(text)), Err: err}}
}

func typeIn(a format.Attr) (t nd.Type, ok bool) {
	var descr any
	if a.Name != typeAttr || json.Unmarshal([]byte(textOf(a)), &descr) != nil {
		return t, false
	}
	t, err := nd.ParseDescr(descr)
	return t, err == nil && hasRunes(t)
}

// formerType is the type that an array had before it was copied, if all its cells still fit that, or else its own.
func formerType(ctx context.Context, a *Array) (nd.Type, error) {
	own := a.data.Info().Type
	attrs, _ := a.stored.Attrs(ctx) // copyAttrs reports a failure
	for _, attr := range attrs {
		t, ok := typeIn(attr)
		if !ok || len(t.Fields) != len(own.Fields) {
			continue
		}
		for block, err := range a.Blocks(WithProgress(ctx, nil), own.Native()) {
			if err != nil {
				return own, unlessDamage(err)
			}
			if _, err := block.Cells.Convert(t); err != nil {
				return own, nil //nolint:nilerr // the record is stale
			}
		}
		return t, nil
	}
	return own, nil
}
