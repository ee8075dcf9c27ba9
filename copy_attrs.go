package ndslab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// axisNamesAttr is where HDF5 keeps an array's Dims, which travel as such.
const axisNamesAttr = "DIMENSION_LABELS"

// valueAttrs hold values of their array by the CF conventions, and so must have its type.
var valueAttrs = []string{"_FillValue", "missing_value", "valid_min", "valid_max", "valid_range"}

// settingsAttr names the attribute in which a copy keeps what is particular to the
// format that it came from, as a JSON object of settings, for a copy back.
func settingsAttr(format string) string { return "NDSLAB_" + strings.ToUpper(format) }

func settingsOf(a *Array) map[string]string {
	if p, ok := engine.Base(a.data).(format.Particular); ok {
		settings, _ := p.Settings() // declareArray has seen to what is lost
		return settings
	}
	return nil
}

// settingsFor is what the destination's format needs, to keep or regain an array's particulars.
func (c *copier) settingsFor(ctx context.Context, a *Array) (settings map[string]string) {
	to := c.tx.target.Format.Name()
	if a.Format() == to {
		if engine.Base(a.data) == a.data { // the format sees for itself
			return nil
		}
		return settingsOf(a)
	}
	attrs, _ := a.stored.Attrs(ctx) // copyAttrs reports a failure
	for _, attr := range attrs {
		if attr.Name != settingsAttr(to) || attr.Err != nil {
			continue
		}
		if texts, err := nd.Values[string](attr.Value); err == nil && len(texts) == 1 {
			_ = json.Unmarshal([]byte(texts[0]), &settings) // if it is not ours, it is copied as any other
		}
	}
	return settings
}

// keepSettings stores an array's particulars in a copy of another format, if that has attributes.
func (c *copier) keepSettings(ctx context.Context, a *Array, to string) error {
	settings := settingsOf(a)
	if len(settings) == 0 || a.Format() == c.tx.target.Format.Name() {
		return nil
	}
	return c.tx.step(to, func() error {
		text, err := json.Marshal(settings)
		if err == nil {
			err = c.tx.tx.SetAttrs(ctx, to, []format.Attr{{Name: settingsAttr(a.Format()), Value: nd.Scalar(string(text))}})
		}
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	})
}

func (c *copier) copyAttrs(ctx context.Context, object copied) error {
	if c.spec.NoAttrs {
		return nil
	}
	if array, ok := object.from.(*Array); ok {
		if err := c.keepSettings(ctx, array, object.to); err != nil {
			return err
		}
	}
	from := object.from.base()
	stored, err := ask(from, func() ([]format.Attr, error) { return from.stored.Attrs(ctx) })
	if err != nil {
		return c.lose(ctx, Damage{Path: from.path, Err: err})
	}
	var attrs []format.Attr
	for _, a := range stored {
		a, keep := c.adapt(ctx, object, a)
		if !keep {
			continue
		}
		if a.Err == nil {
			attrs = append(attrs, a)
		} else if err := c.lose(ctx, Damage{Path: from.path, Err: from.fail(withoutAttrsHint(fmt.Errorf("attribute %q: %w", a.Name, a.Err)))}); err != nil {
			return err
		}
	}
	if len(attrs) == 0 {
		return nil
	}
	return c.tx.step(object.to, func() error { return withoutAttrsHint(c.tx.tx.SetAttrs(ctx, object.to, attrs)) })
}

func withoutAttrsHint(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%w; a copy without attributes (--no-attrs, no_attrs) would leave it out", err)
	}
	return err
}

// adapt makes an attribute true of the copy; keep is false if the copy holds it in another way.
func (c *copier) adapt(ctx context.Context, object copied, a format.Attr) (_ format.Attr, keep bool) {
	array, _ := object.from.(*Array)
	to := c.tx.target.Format.Name()
	switch {
	case a.Err != nil:
	case hasRefs(a.Value.Type):
		if a.Value, a.Err = a.Value.Convert(a.Value.Type); a.Err == nil {
			a.Err = c.moveRefs(ctx, a.Value)
		}
	case array == nil:
	case a.Name == axisNamesAttr && array.Dims() != nil:
		return a, array.Format() == to && c.spec.Slice == "" && c.spec.Dims == nil
	case a.Name == settingsAttr(to):
		return a, c.settingsFor(ctx, array) == nil
	case slices.Contains(valueAttrs, a.Name) && a.Value.Type.Native().Equal(array.Type()) && c.spec.Field == "" &&
		!object.cell.Native().Equal(array.Type()):
		a.Tag = nil
		a.Value, a.Err = a.Value.Convert(object.cell)
	}
	return a, true
}
