package view

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
)

// Decode views the values that d's cells mean: floats, with NaN for those that are missing.
// The view lacks the attributes that it has applied. If there are none to apply, it is d itself.
func Decode(ctx context.Context, d format.Dataset) (format.Dataset, error) {
	info := d.Info()
	if !isReal(info.Type) || info.Type.Labels != nil {
		return d, nil
	}
	attrs, err := d.Attrs(ctx)
	if err != nil {
		return nil, err
	}
	c, err := ReadCoding(info, attrs)
	if err != nil || !c.Applies() {
		return d, err
	}
	if err := c.Check(); err != nil {
		return nil, err
	}
	m, err := newMapped(d, c.result(), c.Apply)
	return &plain{m, m.info}, err
}

// plain is a dataset whose cells mean just what they are.
type plain struct {
	format.Dataset
	info format.Info
}

func (d *plain) Info() *format.Info { return &d.info }

func (d *plain) Attrs(ctx context.Context) ([]format.Attr, error) {
	attrs, err := d.Dataset.Attrs(ctx)
	return slices.DeleteFunc(slices.Clone(attrs), func(a format.Attr) bool { return IsCoding(a.Name) }), err
}
