package copy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

func settingsOf(a *object.Array) map[string]string {
	return maps.Clone(view.Base(a.Data).Info().Settings)
}

// settingsFor is what the destination's format needs, to keep or regain an array's particulars.
func (c *copier) settingsFor(ctx context.Context, a *object.Array) (settings map[string]string) {
	to := c.tx.Target.Format.Name()
	if a.Format() == to {
		if view.Base(a.Data) == a.Data { // the format sees for itself
			return nil
		}
		return settingsOf(a)
	}
	attrs, _ := a.Stored.Attrs(ctx) // copyAttrs reports a failure
	for _, attr := range attrs {
		if attr.Name == convention.SettingsAttr(to) {
			_ = json.Unmarshal([]byte(convention.TextOf(attr)), &settings) // if it is not ours, it is copied as any other
		}
	}
	return settings
}

// keepSettings stores an array's particulars in a copy of another format, if that has attributes.
func (c *copier) keepSettings(ctx context.Context, a *object.Array, to string) error {
	settings := settingsOf(a)
	if len(settings) == 0 || a.Format() == c.tx.Target.Format.Name() {
		return nil
	}
	text, err := json.Marshal(settings)
	if err == nil {
		err = c.tx.SetAttrs(ctx, to, []format.Attr{{Name: convention.SettingsAttr(a.Format()), Value: nd.Scalar(string(text))}})
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (c *copier) copyAttrs(ctx context.Context, item copied) error {
	if c.spec.NoAttrs {
		return nil
	}
	if array, ok := item.from.(*object.Array); ok {
		if err := c.keepSettings(ctx, array, item.to); err != nil {
			return err
		}
	}
	from := item.from.Base()
	stored, err := object.Ask(from, func() ([]format.Attr, error) { return from.Stored.Attrs(ctx) })
	if err != nil {
		return c.lose(ctx, object.Damage{Path: from.Name, Err: err})
	}
	if array, ok := item.from.(*object.Array); ok && !item.masks {
		stored = convention.WithMask(stored, array.Data.Info())
	}
	if array, ok := item.from.(*object.Array); ok && c.netCDF && !item.cell.Native().Equal(array.Type()) {
		stored = convention.WithDefaultMask(stored, array.Data.Info())
	}
	attrs := item.records
	if links := c.records[from.Name]; links != nil {
		record, err := convention.RecordOfLinks(links)
		if err != nil {
			return err
		}
		attrs = append(attrs, record)
	}
	for _, a := range stored {
		a, keep := c.adapt(ctx, item, a)
		if !keep {
			continue
		}
		if a.Err == nil {
			attrs = append(attrs, a)
		} else if err := c.lose(ctx, object.Damage{Path: from.Name, Err: from.Fail(withoutAttrsHint(fmt.Errorf("attribute %q: %w", a.Name, a.Err)))}); err != nil {
			return err
		}
	}
	if len(attrs) == 0 {
		return nil
	}
	if err := c.declareUnnamed(ctx); err != nil {
		return err
	}
	return withoutAttrsHint(c.tx.SetAttrs(ctx, item.to, attrs))
}

func withoutAttrsHint(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return format.Advice{Option: "no_attrs", Err: fmt.Errorf("%w; a copy without attributes would leave it out", err)}
	}
	return err
}

// adapt makes an attribute true of the copy; keep is false if the copy holds it in another way.
func (c *copier) adapt(ctx context.Context, item copied, a format.Attr) (_ format.Attr, keep bool) {
	array, _ := item.from.(*object.Array)
	to := c.tx.Target.Format.Name()
	switch {
	case a.Err != nil:
	case convention.IsRecord(a):
		return a, false
	case convention.IsEmptyList(a) && item.from.Format() != to:
		a.Value, a.Tag = convention.EmptyList(), nil
	case convention.HasRefs(a.Value.Type):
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
	case a.Name == convention.AxisNamesAttr && array.Dims() != nil:
		return a, array.Format() == to && !item.sliced && c.spec.Dims == nil
	case a.Name == convention.SettingsAttr(to):
		return a, c.settingsFor(ctx, array) == nil
	case slices.Contains(convention.ValueAttrs, a.Name) && holdsCells(a.Value.Type, array.Type()) && c.spec.Field == "" &&
		!item.cell.Native().Equal(array.Type()):
		if cells, err := a.Value.Convert(array.Type()); err == nil {
			a.Value, a.Err = cells.Convert(item.cell)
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
