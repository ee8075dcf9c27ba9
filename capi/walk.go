package main

// #include "entry.h"
import "C"

import (
	"context"
	"strings"

	"github.com/ndslab/ndslab"
)

//export go_walk
func go_walk(c *C.caller, id C.ndslab_handle, out *C.ndslab_bytes) C.int {
	return watchedOn(c, id, func(ctx context.Context, g *ndslab.Group) error {
		paths, prefix := []text{}, strings.TrimSuffix(g.Path(), "/")+"/"
		for e := range g.Walk(ctx) {
			if e.Err != nil {
				return e.Err
			}
			if e.Object != nil && e.SameAs == "" {
				paths = append(paths, text(strings.TrimPrefix(e.Path, prefix)))
			}
		}
		return giveJSON(out, paths)
	})
}
