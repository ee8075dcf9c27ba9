package main

// #include "sparse.h"
import "C"

import (
	"context"
	"fmt"

	"github.com/ndslab/ndslab/sparse"
)

//export go_sparse_describe
func go_sparse_describe(c *C.caller, id C.ndslab_handle, topic *C.const_char, out *C.ndslab_bytes) C.int {
	return watchedOn(c, id, func(ctx context.Context, a *sparse.Array) error {
		answer, err := describeSparse(ctx, a, goString(topic))
		if err != nil {
			return err
		}
		return giveJSON(out, answer)
	})
}

func describeSparse(ctx context.Context, a *sparse.Array, topic string) (any, error) {
	switch topic {
	case "schema":
		schema, err := a.Schema(ctx)
		return toWireSchema(schema), err
	case "summary":
		s, err := a.Summary(ctx)
		bounds := mapped(s.Bounds, func(ends [2]any) wireEnds { return wireEnds{{ends[0]}, {ends[1]}} })
		return map[string]any{"cells": s.Cells, "fragments": s.Fragments, "bounds": bounds}, err
	case "version":
		version, err := a.Version(ctx)
		return text(version), err
	}
	return nil, invalidf("%s has no topic %q", a, topic)
}

type ingestOptions struct {
	common
	Dims   []text     `json:"dims"`
	Append bool       `json:"append"`
	Codec  string     `json:"codec"`
	Schema wireSchema `json:"schema"`
}

//export go_ingest
func go_ingest(c *C.caller, location *C.const_char, stream *C.struct_ArrowArrayStream, attrs *C.const_attr, count C.size_t,
	options *C.const_char, rows *C.int64_t,
) C.int {
	return withOptions(c, options, func(ctx context.Context, o *ingestOptions) (err error) {
		if stream == nil || stream.release == nil {
			return invalidf("the table's stream is NULL, or released")
		}
		spec := sparse.Spec{Dims: recast[string](o.Dims), Schema: o.Schema.schema(), Codec: o.Codec, Append: o.Append}
		if spec.Attrs, err = goAttrs(attrs, count); err != nil {
			return err
		}
		table, err := importTable(stream)
		if err != nil {
			return fmt.Errorf("the table's schema: %w", err)
		}
		defer table.Release()
		n, err := sparse.Ingest(ctx, goString(location), table, spec, o.options())
		giveCount(rows, n)
		return err
	})
}

//export go_delete
func go_delete(c *C.caller, location, where, options *C.const_char, cells *C.int64_t) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		n, err := sparse.Delete(ctx, goString(location), goString(where), o.options())
		giveCount(cells, n)
		return err
	})
}
