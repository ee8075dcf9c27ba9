package main

// #include "entry.h"
import "C"

import (
	"context"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/sources"
)

//export go_spare_sources
func go_spare_sources(c *C.caller, id C.ndslab_handle, location, options *C.const_char) C.int {
	return using(c, id, func(_ *held, a *ndslab.Array) C.int {
		return withOptions(c, options, func(ctx context.Context, given *common) error {
			o, err := locate.Settle((*object.Options)(given.options()))
			if err != nil {
				return err
			}
			target, err := locate.Destination(ctx, goString(location), o)
			if err != nil {
				return err
			}
			return sources.NewGuard(ctx, target, o).SpareBehind(ctx, object.Of(a))
		})
	})
}
