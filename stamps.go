package ndslab

import (
	"context"
	"errors"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Stamps lets many processes, or reads that lie far apart in time, make sure that
// they see one state of an array. Take the stamps of all of it once, with a nil
// selection. Cells read later are of that state if, after the read, each stamp of
// their selection is the same as that one of the whole; a missing stamp is empty.
//
// The selection is of the stored array, not of a view. If the store cannot tell
// the array's state, the whole has no stamps, and the error is errors.ErrUnsupported.
func (a *Array) Stamps(ctx context.Context, sel nd.Selection) (map[string]string, error) {
	return ask(a.object, func() (map[string]string, error) {
		if s, ok := a.stored.(format.Stamped); ok {
			return stampFiles(ctx, s, a.stored.(format.Dataset).Info().Shape, sel)
		}
		version, err := a.Version(ctx)
		// An open TileDB array keeps its state, and reading a remote file that has changed fails.
		if t := a.container.target; err == nil && !t.KeepsHistory() && t.Place.Store.Traits().Requests == 0 {
			err = a.stillAt(ctx, version)
		}
		return map[string]string{"": version}, err
	})
}

func stampFiles(ctx context.Context, s format.Stamped, shape nd.Shape, sel nd.Selection) (map[string]string, error) {
	if sel == nil {
		return s.Stamps(ctx, nil)
	} else if err := sel.Check(shape); err != nil || sel.Shape().Cells() == 0 {
		return map[string]string{}, err
	}
	rising := make(nd.Selection, len(sel))
	for i, r := range sel {
		rising[i] = nd.Range{Start: min(r.Start, r.Last()), Count: r.Count, Step: max(r.Step, -r.Step)}
	}
	return s.Stamps(ctx, rising)
}

// stillAt fails unless the array would have the given version if it were opened now.
func (a *Array) stillAt(ctx context.Context, version string) error {
	t := a.container.target
	t.Path = a.path
	now, err := open(ctx, t, a.container.options)
	if errors.Is(err, ErrNoObject) { // it was removed, or only a view of the file has it by this name
		t.Path = "/"
		now, err = open(ctx, t, a.container.options)
	}
	if err != nil {
		return err
	}
	defer now.Close()
	current, err := now.base().Version(ctx)
	if err == nil && current != version {
		err = format.Markf(storage.ErrChanged, "the file has changed since it was opened; open it again")
	}
	return err
}
