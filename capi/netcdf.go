package main

// #include "entry.h"
import "C"

import (
	"context"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
)

//export go_open_netcdf
func go_open_netcdf(c *C.caller, id C.ndslab_handle, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, g *ndslab.Group) C.int {
		return h.run(c, true, func(ctx context.Context) error {
			view, err := object.Of(g).(*object.Group).NetCDF(ctx)
			if err != nil {
				return err
			}
			return publish(out, &ndslab.Group{Public: object.Publish(view)}, h.remote)
		})
	})
}
