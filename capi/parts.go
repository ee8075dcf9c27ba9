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
	Member text     `json:"member"`
	Block  nd.Shape `json:"block"`
}

type regionOptions struct {
	common
	Member text    `json:"member"`
	Start  []int64 `json:"start"`
	Stop   []int64 `json:"stop"`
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
		p, err := ndslab.CreateMemberParts(ctx, goString(location), string(o.Member), shape, o.Block, spec, o.options())
		if err != nil {
			return err
		}
		return publish(out, p, false)
	})
}

//export go_parts_edit
func go_parts_edit(c *C.caller, location, options *C.const_char, out *C.ndslab_handle) C.int {
	return withOptions(c, options, func(ctx context.Context, o *regionOptions) error {
		p, err := ndslab.EditRegionParts(ctx, goString(location), string(o.Member), nd.Box{Lo: o.Start, Hi: o.Stop}, o.options())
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

func joinParts(location, text string, o *common) (*ndslab.Parts, error) {
	ticket, err := partText.DecodeString(text)
	if err != nil {
		return nil, invalidf("the ticket: %w", err)
	}
	return ndslab.JoinParts(location, ticket, o.options())
}

//export go_parts_join
func go_parts_join(c *C.caller, location, text, options *C.const_char, out *C.ndslab_handle) C.int {
	return direct(c, configured(options, func(_ context.Context, o *common) error {
		p, err := joinParts(goString(location), goString(text), o)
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

func goReceipts(texts *C.const_string, count C.size_t) ([][]byte, error) {
	given, err := goStrings(texts, count)
	if err != nil {
		return nil, err
	}
	receipts := make([][]byte, len(given))
	for i, text := range given {
		if receipts[i], err = partText.DecodeString(text); err != nil {
			return nil, invalidf("receipt %d: %w", i, err)
		}
	}
	return receipts, nil
}

//export go_parts_commit
func go_parts_commit(c *C.caller, id C.ndslab_handle, texts *C.const_string, count C.size_t) C.int {
	return watchedOn(c, id, func(ctx context.Context, p *ndslab.Parts) error {
		receipts, err := goReceipts(texts, count)
		if err != nil {
			return err
		}
		return p.Commit(ctx, receipts)
	})
}

//export go_parts_commit_group
func go_parts_commit_group(c *C.caller, location *C.const_char, tickets *C.const_string, ticketCount C.size_t,
	texts *C.const_string, count C.size_t, given *C.const_attr, attrCount C.size_t, options *C.const_char,
) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		listed, err := goStrings(tickets, ticketCount)
		if err != nil {
			return err
		}
		members := make([]*ndslab.Parts, len(listed))
		for i, ticket := range listed {
			if members[i], err = joinParts(goString(location), ticket, o); err != nil {
				return err
			}
		}
		receipts, err := goReceipts(texts, count)
		if err != nil {
			return err
		}
		attrs, err := goAttrs(given, attrCount)
		if err != nil {
			return err
		}
		return ndslab.CommitParts(ctx, members, attrs, receipts)
	})
}

//export go_parts_abort
func go_parts_abort(c *C.caller, id C.ndslab_handle) C.int {
	return watchedOn(c, id, func(ctx context.Context, p *ndslab.Parts) error { return p.Abort(ctx) })
}

//export go_snapshot
func go_snapshot(c *C.caller, id C.ndslab_handle, out *C.ndslab_bytes) C.int {
	return using(c, id, func(h *held, a *ndslab.Array) C.int {
		return h.run(c, inOneFile(a), func(ctx context.Context) error {
			state, name, err := object.Of(a).(*object.Array).Snapshot(ctx)
			if err != nil {
				return err
			}
			return giveJSON(out, map[string]any{"state": string(state), "name": name, "steady": inOneFile(a) && object.Steady(state)})
		})
	})
}

// inOneFile reports whether an array's state is quick to find. A folder must be listed.
func inOneFile(a *ndslab.Array) bool { return !object.Of(a).Base().Capabilities().Folders }

//export go_pin
func go_pin(c *C.caller, id C.ndslab_handle, state *C.const_char, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, a *ndslab.Array) C.int {
		return h.run(c, inOneFile(a), func(ctx context.Context) error {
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
