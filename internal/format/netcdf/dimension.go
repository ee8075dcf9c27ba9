package netcdf

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
)

// scales gives the path of the scale that is attached to each axis, or "".
func (a attrs) scales(rank int) ([]string, error) {
	scales := make([]string, rank)
	lists, err := a.scaleLists(rank)
	if err != nil {
		return nil, err
	}
	for axis, list := range lists {
		if len(list) > 0 {
			scales[axis] = list[len(list)-1]
		}
	}
	return scales, nil
}

// scalesOf gives the path of the scale of each axis of the variable at a path, or "".
func (v *view) scalesOf(ctx context.Context, a attrs, at string, rank int) ([]string, error) {
	scales, err := a.scales(rank)
	if err != nil || !a.isScale() || rank == 0 {
		return scales, err
	}
	// HDF5 attaches no scales to a scale, so coordinates of several axes give numbers.
	scales[0] = at
	ids := values[int64](a, coordinatesAttr)
	for axis := 1; err == nil && axis < min(rank, len(ids)); axis++ {
		scales[axis], err = v.scaleNumbered(ctx, path.Dir(at), ids[axis])
	}
	return scales, err
}

// scaleNumbered searches a group, and then those above it.
func (v *view) scaleNumbered(ctx context.Context, at string, id int64) (string, error) {
	found, err := v.Container.Lookup(ctx, at)
	g, ok := found.(format.Group)
	if !ok {
		return "", err
	}
	links, err := g.Links(ctx)
	for _, link := range links {
		if member, unreadable := g.Open(ctx, link); unreadable == nil {
			if a, _ := attrsOf(ctx, member); a.isScale() && slices.Equal(values[int64](a, idAttr), []int64{id}) {
				return path.Join(at, link.Name), nil
			}
		}
	}
	if err != nil || at == "/" {
		return "", err
	}
	return v.scaleNumbered(ctx, path.Dir(at), id)
}

// length is that of the longest variable along a dimension. They differ only if
// it is unlimited, since each variable grows when it is written.
func (v *view) length(ctx context.Context, scale string) (int64, error) {
	if known, ok := v.lengths.Load(scale); ok {
		return known.(int64), nil
	}
	found, longest, err := v.extent(ctx, scale, 0)
	if found == nil {
		return 0, err
	}
	a, err := v.attrsAt(ctx, found, scale)
	if err != nil {
		return 0, err
	}
	users, err := a.users()
	if err != nil {
		return 0, fmt.Errorf("%s: %w", scale, err)
	}
	for _, u := range users {
		// A damaged variable fails when it is opened itself, and must not hide its neighbours.
		_, n, err := v.extent(ctx, u.path, int64(u.axis))
		if err != nil && !errors.Is(err, format.ErrCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
			return 0, err
		}
		longest = max(longest, n)
	}
	v.lengths.Store(scale, longest)
	return longest, nil
}

// extent is a dataset and its length along an axis, or nil if there is no such thing.
func (v *view) extent(ctx context.Context, at string, axis int64) (format.Dataset, int64, error) {
	found, err := v.lookup(ctx, at)
	if d, ok := found.(format.Dataset); ok && err == nil && axis >= 0 && axis < int64(len(d.Info().Shape)) {
		return d, d.Info().Shape[axis], nil
	} else if errors.Is(err, format.ErrNoObject) {
		err = nil
	}
	return nil, 0, err
}
