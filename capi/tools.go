package main

// #include "entry.h"
import "C"

import (
	"context"
	"time"

	"github.com/ndslab/ndslab"
)

type copyOptions struct {
	newArrayOptions
	Slice   string `json:"slice"`
	Field   text   `json:"field"`
	NoAttrs bool   `json:"no_attrs"`
	Salvage bool   `json:"salvage"`
	Decrypt bool   `json:"decrypt"`
	Include []text `json:"include"`
	Exclude []text `json:"exclude"`

	DimChunks map[string]int64 `json:"dim_chunks"`
}

type wireDamage struct {
	Path   text    `json:"path"`
	Start  []int64 `json:"start"`
	Stop   []int64 `json:"stop"`
	Reason string  `json:"reason"`
}

func giveDamage(out *C.ndslab_bytes, damage []ndslab.Damage) error {
	return giveJSON(out, damageToWire(damage))
}

func damageToWire(damage []ndslab.Damage) []wireDamage {
	wire := make([]wireDamage, len(damage))
	for i, d := range damage {
		wire[i] = wireDamage{text(d.Path), d.Cells.Lo, d.Cells.Hi, d.Err.Error()}
	}
	return wire
}

//export go_copy
func go_copy(c *C.caller, source, destination, options *C.const_char, report *C.ndslab_bytes) C.int {
	return withOptions(c, options, func(ctx context.Context, o *copyOptions) error {
		spec, err := o.spec(nil)
		if err != nil {
			return err
		}
		if o.Salvage && report == nil {
			return invalidf("salvage needs a report, to list what is lost")
		}
		changes := ndslab.CopySpec{Spec: spec, Slice: o.Slice, Field: string(o.Field), NoAttrs: o.NoAttrs, Salvage: o.Salvage, Decrypt: o.Decrypt}
		changes.Include, changes.Exclude = recast[string](o.Include), recast[string](o.Exclude)
		changes.DimChunks = o.DimChunks
		lost, err := ndslab.Copy(ctx, goString(source), goString(destination), changes, o.options())
		if err != nil {
			return err
		}
		return giveDamage(report, lost)
	})
}

type diffOptions struct {
	common
	Relative float64 `json:"rtol"`
	Absolute float64 `json:"atol"`
}

type wireDifference struct {
	Path text   `json:"path"`
	What string `json:"what"`
}

var errNoReport = invalidf("the pointer for the report is NULL")

//export go_diff
func go_diff(c *C.caller, a, b, options *C.const_char, report *C.ndslab_bytes) C.int {
	return withOptions(c, options, func(ctx context.Context, o *diffOptions) error {
		if report == nil {
			return errNoReport
		}
		found, tolerance := []wireDifference{}, ndslab.Tolerance{Relative: o.Relative, Absolute: o.Absolute}
		for d, err := range ndslab.Diff(ctx, goString(a), goString(b), tolerance, o.options()) {
			if err != nil {
				return err
			}
			found = append(found, wireDifference{text(d.Path), d.What})
		}
		return giveJSON(report, found)
	})
}

type verifyOptions struct {
	common
	Summary bool `json:"summary"`
}

type wireReport struct {
	Damage    []wireDamage `json:"damage"`
	Unchecked int64        `json:"unchecked"`
	Doubts    []wireDamage `json:"doubts"`
}

//export go_verify
func go_verify(c *C.caller, location, options *C.const_char, report *C.ndslab_bytes) C.int {
	return withOptions(c, options, func(ctx context.Context, o *verifyOptions) error {
		if report == nil {
			return errNoReport
		}
		found, err := ndslab.Check(ctx, goString(location), o.options())
		if err != nil {
			return err
		}
		if !o.Summary {
			return giveDamage(report, found.Damage)
		}
		return giveJSON(report, wireReport{damageToWire(found.Damage), found.Unchecked, damageToWire(found.Doubts)})
	})
}

//export go_consolidate
func go_consolidate(c *C.caller, location, options *C.const_char) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		return ndslab.Consolidate(ctx, goString(location), o.options())
	})
}

type vacuumOptions struct {
	common
	OlderThan *float64 `json:"older_than"` // seconds
}

// defaultAge is longer than any write that may still be under way.
const defaultAge = 7 * 24 * time.Hour

//export go_vacuum
func go_vacuum(c *C.caller, location, options *C.const_char, report *C.ndslab_bytes) C.int {
	return withOptions(c, options, func(ctx context.Context, o *vacuumOptions) error {
		age := defaultAge
		if o.OlderThan != nil {
			if *o.OlderThan < 0 {
				return invalidf("older_than cannot be negative")
			}
			age = time.Duration(min(*o.OlderThan*float64(time.Second), 1<<62))
		}
		removed, err := ndslab.Vacuum(ctx, goString(location), age, o.options())
		if err != nil {
			return err
		}
		return giveJSON(report, append([]text{}, recast[text](removed)...))
	})
}
