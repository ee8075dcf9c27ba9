package main

// #include "entry.h"
import "C"

import (
	"context"
	"math/big"
	"strings"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/reduce"
	"github.com/ndslab/ndslab/nd"
)

type reduction struct {
	Op    reduce.Op `json:"op"`
	Axes  []int     `json:"axes"`
	Bin   []int64   `json:"bin"`
	Valid []bound   `json:"valid"`
}

// bound is a number, null, or text for what JSON lacks, such as "-inf".
type bound struct{ value *big.Float }

func (b *bound) UnmarshalJSON(data []byte) (err error) {
	if string(data) != "null" {
		b.value, err = reduce.ParseBound(strings.Trim(string(data), `"`))
	}
	return err
}

// planReduction gives use the plan for a caller's reduction.
func planReduction(ctx context.Context, a *ndslab.Array, sel nd.Selection, how *C.const_char, use func(*reduce.Plan) error) error {
	r, err := parseOptions[reduction](how)
	if err != nil {
		return err
	}
	spec := reduce.Spec{Op: r.Op, Axes: r.Axes, Bin: r.Bin}
	if len(r.Valid) == 2 {
		spec.Low, spec.High = r.Valid[0].value, r.Valid[1].value
	} else if r.Valid != nil {
		return invalidf("a valid range has two ends, not %d", len(r.Valid))
	}
	part, err := object.Of(a).(*object.Array).Slice(sel)
	if err != nil {
		return err
	}
	defer part.Close()
	plan, err := reduce.New(ctx, part, spec)
	if err != nil {
		return err
	}
	return use(plan)
}

//export go_reduce
func go_reduce(c *C.caller, id C.ndslab_handle, ranges *C.const_range, how, typ *C.const_char, cells unsafe.Pointer, size C.size_t) C.int {
	return watchedOn(c, id, func(ctx context.Context, a *ndslab.Array) error {
		return planReduction(ctx, a, goSelection(ranges, a.Shape()), how, func(plan *reduce.Plan) (err error) {
			t := plan.Type
			if typ != nil {
				if t, err = parseType(goString(typ)); err != nil {
					return err
				}
			}
			return result{cells, size, nil}.fill(t, plan.Shape, func(dst nd.Array) error { return plan.ReadInto(ctx, dst) })
		})
	})
}

//export go_describe_reduce
func go_describe_reduce(c *C.caller, id C.ndslab_handle, ranges *C.const_range, how *C.const_char, out *C.ndslab_bytes) C.int {
	return using(c, id, func(h *held, a *ndslab.Array) C.int {
		return h.run(c, true, func(ctx context.Context) error {
			return planReduction(ctx, a, goSelection(ranges, a.Shape()), how, func(plan *reduce.Plan) error {
				return giveJSON(out, map[string]any{"type": plan.Type, "shape": append([]int64{}, plan.Shape...)})
			})
		})
	})
}
