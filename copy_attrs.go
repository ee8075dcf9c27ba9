package ndslab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// axisNamesAttr is where HDF5 keeps an array's Dims, which travel as such.
const axisNamesAttr = "DIMENSION_LABELS"

// maskAttr gives the value that marks missing cells.
const maskAttr = "_FillValue"

// valueAttrs hold values of their array by the CF conventions, and so must have its type.
var valueAttrs = []string{maskAttr, "missing_value", "valid_min", "valid_max", "valid_range"}

// settingsAttr names the attribute in which a copy keeps what is particular to the
// format that it came from, as a JSON object of settings, for a copy back.
func settingsAttr(format string) string { return "NDSLAB_" + strings.ToUpper(format) }

// holdsSettings reports whether an attribute is the settingsAttr of some format.
func holdsSettings(a format.Attr) bool {
	return strings.HasPrefix(a.Name, settingsAttr("")) && json.Unmarshal([]byte(textOf(a)), new(map[string]string)) == nil
}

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
		if attr.Name == settingsAttr(to) {
			_ = json.Unmarshal([]byte(textOf(attr)), &settings) // if it is not ours, it is copied as any other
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
	if array, ok := object.from.(*Array); ok && !object.masks {
		stored = withMask(stored, array.data.Info())
	}
	attrs := object.records
	if links := c.records[from.path]; links != nil {
		record, err := recordOfLinks(links)
		if err != nil {
			return err
		}
		attrs = append(attrs, record)
	}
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
	case isRecord(a):
		return a, false
	case isEmptyList(a) && object.from.Format() != to:
		a.Value, a.Tag = emptyList(), nil
	case hasRefs(a.Value.Type):
		if a.Name == usersAttr {
			if a.Value, a.Err = c.choice.withoutSkippedUsers(a.Value); a.Err != nil {
				break
			} else if a.Value.Shape.Cells() == 0 && len(c.choice.omitted) > 0 {
				return a, false
			}
		}
		if a.Value, a.Err = a.Value.Convert(a.Value.Type); a.Err == nil {
			a.Err = c.moveRefs(ctx, a.Value)
		}
	case array == nil:
	case a.Name == axisNamesAttr && array.Dims() != nil:
		return a, array.Format() == to && c.spec.Slice == "" && c.spec.Dims == nil
	case a.Name == settingsAttr(to):
		return a, c.settingsFor(ctx, array) == nil
	case slices.Contains(valueAttrs, a.Name) && holdsCells(a.Value.Type, array.Type()) && c.spec.Field == "" &&
		!object.cell.Native().Equal(array.Type()):
		if cells, err := a.Value.Convert(array.Type()); err == nil {
			a.Value, a.Err = cells.Convert(object.cell)
			a.Tag = nil
		}
	}
	return a, true
}

// holdsCells reports whether an attribute of a type gives values of an array's cells.
// JSON has but one float, so there it is wider than the cells may be.
func holdsCells(attr, cells nd.Type) bool {
	return attr.Native().Equal(cells) || attr.Kind == nd.Float && cells.Kind == nd.Float
}

// textOf is the value of an attribute that is one text, or else "".
func textOf(a format.Attr) string {
	if a.Err != nil || a.Value.Shape.Cells() != 1 {
		return ""
	}
	if texts, err := nd.Values[string](a.Value); err == nil && len(texts) == 1 {
		return texts[0]
	}
	return ""
}

// isRecord reports whether an attribute is a copy's record of links, a file or a type.
func isRecord(a format.Attr) bool {
	_, file := fileIn(a)
	_, typ := typeIn(a)
	return file || typ || linksIn(a) != nil
}

// isEmptyList reports whether an attribute is JSON's [], which has no type to read as an array of.
func isEmptyList(a format.Attr) bool {
	return a.Err == nil && a.Value.Type.Kind == nd.JSON && len(a.Value.Shape) == 0 && textOf(a) == "[]"
}

// emptyList is what h5py and NumPy make of [].
func emptyList() nd.Array { return nd.New(nd.Float64, nd.Shape{0}) }

// withMask adds the attribute that marks missing cells, for an array whose fill value does that.
func withMask(attrs []format.Attr, info *format.Info) []format.Attr {
	if !info.Masks {
		return attrs
	}
	mask := format.Attr{Name: maskAttr}
	mask.Value, mask.Err = info.Fill.Convert(info.Type.Native())
	i := slices.IndexFunc(attrs, func(a format.Attr) bool { return a.Name == maskAttr })
	if i < 0 {
		return append(slices.Clip(attrs), mask)
	}
	if stated, ok := attrs[i].Value.Refit(nil); ok && attrs[i].Err == nil && mask.Err == nil {
		if stated, err := stated.Convert(mask.Value.Type); err == nil && compare.Cells(stated, mask.Value, compare.Tolerance{}).Count == 0 {
			return attrs
		}
	}
	return slices.Replace(slices.Clone(attrs), i, i+1, mask) // xarray goes by the fill value
}
