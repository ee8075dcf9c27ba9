package main

// #include "entry.h"
import "C"

import (
	"context"
	"encoding/base64"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/stack"
	"github.com/ndslab/ndslab/nd"
)

// Tickets and receipts are text in C, which is simpler to send and to list.
var partText = base64.StdEncoding

type partsOptions struct {
	newArrayOptions
	Block nd.Shape `json:"block"`
}

//export go_parts_create
func go_parts_create(c *C.caller, location *C.const_char, rank C.int, lengths *C.const_int64, extras *C.const_extras,
	options *C.const_char, out *C.ndslab_handle,
) C.int {
	return withOptions(c, options, func(ctx context.Context, o *partsOptions) error {
		shape, spec, err := o.toCreate(rank, lengths, extras)
		if err != nil {
			return err
		}
		p, err := ndslab.CreateParts(ctx, goString(location), shape, o.Block, spec, o.options())
		if err != nil {
			return err
		}
		return publish(out, p, false)
	})
}

//export go_parts_edit
func go_parts_edit(c *C.caller, location, options *C.const_char, out *C.ndslab_handle) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		p, err := ndslab.EditParts(ctx, goString(location), o.options())
		if err != nil {
			return err
		}
		return publish(out, p, false)
	})
}

//export go_parts_describe
func go_parts_describe(c *C.caller, id C.ndslab_handle, out *C.ndslab_bytes) C.int {
	return watchedOn(c, id, func(_ context.Context, p *ndslab.Parts) error {
		ticket, err := p.Ticket()
		if err != nil {
			return err
		}
		return giveJSON(out, map[string]any{"ticket": partText.EncodeToString(ticket), "chunks": p.Chunks()})
	})
}

//export go_parts_join
func go_parts_join(c *C.caller, location, text, options *C.const_char, out *C.ndslab_handle) C.int {
	return direct(c, configured(options, func(_ context.Context, o *common) error {
		ticket, err := partText.DecodeString(goString(text))
		if err != nil {
			return invalidf("the ticket: %w", err)
		}
		p, err := ndslab.JoinParts(goString(location), ticket, o.options())
		if err != nil {
			return err
		}
		return publish(out, p, false)
	}))
}

//export go_parts_write
func go_parts_write(c *C.caller, id C.ndslab_handle, indexes *C.const_int64, data *C.const_data, out *C.ndslab_bytes) C.int {
	return watchedOn(c, id, func(ctx context.Context, p *ndslab.Parts) error {
		cells, err := goArray(data)
		if err != nil {
			return err
		}
		corner, err := view[int64](indexes, len(p.Shape()))
		if err != nil {
			return err
		}
		receipt, err := p.Write(ctx, corner, cells)
		if err != nil {
			return err
		}
		return giveBytes(out, partText.AppendEncode(nil, receipt))
	})
}

//export go_parts_commit
func go_parts_commit(c *C.caller, id C.ndslab_handle, texts *C.const_string, count C.size_t) C.int {
	return watchedOn(c, id, func(ctx context.Context, p *ndslab.Parts) error {
		given, err := goStrings(texts, count)
		if err != nil {
			return err
		}
		receipts := make([][]byte, len(given))
		for i, text := range given {
			if receipts[i], err = partText.DecodeString(text); err != nil {
				return invalidf("receipt %d: %w", i, err)
			}
		}
		return p.Commit(ctx, receipts)
	})
}

//export go_parts_abort
func go_parts_abort(c *C.caller, id C.ndslab_handle) C.int {
	return watchedOn(c, id, func(ctx context.Context, p *ndslab.Parts) error { return p.Abort(ctx) })
}

//export go_snapshot
func go_snapshot(c *C.caller, id C.ndslab_handle, out *C.ndslab_bytes) C.int {
	return watchedOn(c, id, func(ctx context.Context, a *ndslab.Array) error {
		state, name, err := object.Of(a).(*object.Array).Snapshot(ctx)
		if err != nil {
			return err
		}
		return giveJSON(out, map[string]string{"state": string(state), "name": name})
	})
}

//export go_pin
func go_pin(c *C.caller, id C.ndslab_handle, state *C.const_char, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, a *ndslab.Array) C.int {
		return watched(c, func(ctx context.Context) error {
			pinned, err := object.Of(a).(*object.Array).Pin(ctx, []byte(goString(state)))
			if err != nil {
				return err
			}
			return publish(out, &ndslab.Array{Public: object.Publish(pinned)}, h.remote)
		})
	})
}

type stackLikeOptions struct {
	stackOptions
	WholeShape nd.Shape `json:"whole_shape"`
	WholeType  nd.Type  `json:"whole_type"`
}

//export go_stack_like
func go_stack_like(c *C.caller, files *C.const_string, count C.size_t, path, options *C.const_char, out *C.ndslab_handle) C.int {
	return withOptions(c, options, func(ctx context.Context, o *stackLikeOptions) error {
		names, err := goStrings(files, count)
		if err != nil {
			return err
		}
		s, err := stack.Like(ctx, names, goString(path), o.spec(), o.WholeShape, o.WholeType, (*object.Options)(o.options()))
		if err != nil {
			return err
		}
		return publish(out, s, false)
	})
}
