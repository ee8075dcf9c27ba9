package ndslab

import (
	"context"
	"fmt"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/storage"
)

// refuseLinkedSource refuses to replace an object in a file that src has so far
// been read from, through an external link or a virtual dataset.
func refuseLinkedSource(ctx context.Context, src *container, dst locate.Target, o locate.Options) error {
	linker, ok := src.Container.(format.Linker)
	if !ok || !o.Overwrite || !dst.Exists {
		return nil
	}
	for _, name := range linker.Linked() {
		same, err := storage.Within(ctx, src.target.Place.Store, name, dst.Place.Store, dst.Place.Name)
		if err != nil {
			return err
		}
		if same && exists(ctx, dst, o) {
			return &Error{File: dst.File, Object: dst.Path, Err: fmt.Errorf("the source %s reads from this file, so nothing in it is replaced; write to another name", src.target.File)}
		}
	}
	return nil
}

func exists(ctx context.Context, t locate.Target, o locate.Options) bool {
	obj, err := open(ctx, t, o)
	return err == nil && obj.Close() == nil
}
