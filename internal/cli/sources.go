package cli

import (
	"context"
	"fmt"

	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/storage"
)

// spareSources refuses to replace a file that the array of the first argument takes
// its cells from. If that cannot be opened, the verb itself says why.
func (c *call) spareSources(ctx context.Context, file string) error {
	if !c.opts.Overwrite || file == "" || file == "-" || len(c.args) == 0 {
		return nil
	}
	o, err := locate.Settle((*locate.Options)(&c.opts))
	if err != nil {
		return err
	}
	t, err := locate.Find(ctx, c.args[0], o)
	if err != nil {
		return nil //nolint:nilerr // see above
	}
	opts, err := o.For(t, false)
	if err != nil {
		return nil //nolint:nilerr // see above
	}
	container, err := t.Format.Open(ctx, t.Place, opts)
	if err != nil {
		return nil //nolint:nilerr // see above
	}
	defer container.Close()
	sources, err := container.Sources(ctx, t.Path)
	if err != nil || len(sources) == 0 {
		return err
	}
	store, name, err := storage.Open(ctx, file, c.opts.StorageOptions)
	if err != nil {
		return err
	}
	for _, s := range sources {
		if same, err := storage.Within(ctx, t.Place.Store, s.File, store, name); err != nil {
			return err
		} else if same {
			return fmt.Errorf("%s: the source %s reads from what this would replace; write to another name", storage.Redact(file), t.File+t.Path)
		}
	}
	return nil
}
