package zarr

import (
	"context"
	"errors"
	"slices"

	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// checkConditions refuses, before anything shows, a commit that would replace files on a
// server that cannot do so conditionally. Such a server can still take new objects.
func (t *tx) checkConditions(ctx context.Context) error {
	prober, ok := t.store.(storage.Prober)
	stored := slices.DeleteFunc(slices.Clone(t.nodes), func(n *txNode) bool { return n.stored == nil })
	if !ok || len(stored) == 0 {
		return nil
	}
	refusal := prober.ProbeVersions(ctx, stored[len(stored)-1].folder.Dir()+"/"+meta.File3)
	if !errors.Is(refusal, errors.ErrUnsupported) {
		return nil // any other trouble is left to the writes themselves
	}
	for _, n := range stored {
		if n.writer != nil || len(n.changes) > 0 {
			return refusal
		}
		if catalog, err := t.readCatalog(ctx, t.pathOf(&n.folder), n.ownVersion()); err != nil {
			return err
		} else if catalog != nil {
			return refusal
		}
	}
	return nil
}
