package diff

import (
	"context"
	"errors"
	"path"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/nd"
)

// relativeRefs makes the references into one side's tree start at its root, so that the two compare.
// One to an object with no path is as a copy makes it.
func (d *differ) relativeRefs(ctx context.Context, cells nd.Array, from *object.Handle, side int) error {
	return convention.ChangeRefs(cells, func(target string) (string, error) {
		if !convention.IsUnnamed(target) {
			if rest, ok := object.Beneath(target, d.paths[side]); ok {
				return path.Join("/", rest), nil
			}
			return target, nil
		}
		switch _, err := from.Container.Lookup(ctx, target); {
		case convention.IsStale(err):
			return "", nil
		case errors.Is(err, object.ErrNoObject): // an address means nothing in another format
			return target, nil
		default:
			return "/" + convention.NameOfUnnamed(target), format.UnlessDamage(err)
		}
	})
}

// unnamed compares the group in which one side has copies of objects with no path, with the other side's originals.
func (d *differ) unnamed(ctx context.Context, roots [2]*object.Group, side int) error {
	g, err := object.As[*object.Group](roots[side].Container.Find(ctx, path.Join(roots[side].Name, convention.UnnamedGroup)))
	if errors.Is(err, object.ErrWrongKind) {
		return d.say("/"+convention.UnnamedGroup, "only in the %s", sides[side])
	} else if err != nil {
		return err
	}
	defer g.Close()
	links, err := g.StoredLinks(ctx)
	for i := 0; err == nil && i < len(links); i++ {
		err = d.oneUnnamed(ctx, g, links[i], roots[1-side].Container, side)
	}
	return err
}

func (d *differ) oneUnnamed(ctx context.Context, g *object.Group, link format.Link, other *object.Container, side int) (err error) {
	var pair [2]object.Object
	where := path.Join("/", convention.UnnamedGroup, link.Name)
	if pair[1-side], err = other.Find(ctx, convention.UnnamedTarget(link.Name)); format.IsDamage(err) {
		return d.say(where, "only in the %s", sides[side])
	} else if err != nil {
		return err
	}
	defer pair[1-side].Close()
	if pair[side], err = g.Follow(ctx, link); err != nil {
		return err
	}
	defer pair[side].Close()
	return d.objects(ctx, where, pair, 2)
}
