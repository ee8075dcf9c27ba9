package view

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Decoding shows every array of a container through [Decode]. Closing it closes c.
func Decoding(c format.Container) format.Container { return container{c, Decode} }

// Raw shows every array of a container without what [Decode] would apply. Closing it closes c.
func Raw(c format.Container) format.Container {
	return container{c, func(_ context.Context, d format.Dataset) (format.Dataset, error) {
		raw := &plain{d, *d.Info()}
		raw.info.Masks = false
		if HasDefaultFill(&raw.info) {
			raw.info.Fill = nd.Array{}
		}
		return raw, nil
	}}
}

// lens gives the view of an array.
type lens func(context.Context, format.Dataset) (format.Dataset, error)

func (l lens) show(ctx context.Context, o format.Object) (format.Object, error) {
	switch o := o.(type) {
	case format.Dataset:
		return l(ctx, o)
	case format.Group:
		return group{o, l}, nil
	}
	return o, nil
}

type container struct {
	format.Container
	lens lens
}

func (c container) Lookup(ctx context.Context, path string) (format.Object, error) {
	found, err := c.Container.Lookup(ctx, path)
	if err != nil {
		return nil, err
	}
	return c.lens.show(ctx, found)
}

type group struct {
	format.Group
	lens lens
}

func (g group) Open(ctx context.Context, link format.Link) (format.Object, error) {
	found, err := g.Group.Open(ctx, link)
	if err != nil {
		return nil, err
	}
	return g.lens.show(ctx, found)
}
