package zarr

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
)

// Audit implements format.Container. It names what a group's consolidated metadata lists
// and the store lacks. Programs that go by that metadata read such an array as fill values.
func (c *container) Audit(ctx context.Context, at string) ([]error, error) {
	at = clean(at)
	n, err := c.readNode(ctx, at)
	if err != nil || n.IsArray() {
		return nil, format.UnlessDamage(err)
	}
	listed, err := c.readCatalog(ctx, at, n.Version())
	if listed == nil {
		return nil, err
	}
	paths := listed.Paths()
	found := make([]error, len(paths))
	err = c.opts.Each(ctx, len(paths), func(ctx context.Context, i int) error {
		_, err := c.Lookup(ctx, path.Join(at, paths[i]))
		if errors.Is(err, format.ErrNoObject) {
			found[i] = format.Markf(format.ErrNoObject, "the consolidated metadata lists %q, which is missing", paths[i])
		}
		return format.UnlessDamage(err)
	})
	return slices.DeleteFunc(found, func(err error) bool { return err == nil }), err
}
