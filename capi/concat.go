package main

// #include "entry.h"
import "C"

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
)

type concatOptions struct {
	common
	Along along `json:"along"`
}

// along is a dimension's name, or an axis's number.
type along ndslab.ConcatSpec

func (a *along) UnmarshalJSON(data []byte) error {
	var name text
	if json.Unmarshal(data, &a.Axis) != nil && (json.Unmarshal(data, &name) != nil || name == "") {
		return fmt.Errorf("along is %s: give a dimension's name, or an axis's number", data)
	}
	a.Dim = string(name)
	return nil
}

func (o *concatOptions) spec(path *C.const_char) ndslab.ConcatSpec {
	return ndslab.ConcatSpec{Path: goString(path), Dim: o.Along.Dim, Axis: o.Along.Axis}
}

//export go_expand
func go_expand(c *C.caller, files *C.const_string, count C.size_t, out *C.ndslab_bytes) C.int {
	return watched(c, func(ctx context.Context) error {
		names, err := goStrings(files, count)
		if err != nil {
			return err
		}
		if names, err = join.Expand(ctx, names, locate.Options{}); err != nil {
			return err
		}
		return giveJSON(out, append([]text{}, recast[text](names)...))
	})
}

//export go_concat
func go_concat(c *C.caller, files *C.const_string, count C.size_t, path, options *C.const_char, out *C.ndslab_handle) C.int {
	return withOptions(c, options, func(ctx context.Context, o *concatOptions) error {
		names, err := goStrings(files, count)
		if err != nil {
			return err
		}
		joined, err := ndslab.Concat(ctx, names, o.spec(path), o.options())
		if err != nil {
			return err
		}
		return publish(out, joined, true) // even a small read may open many files
	})
}

//export go_concat_copy
func go_concat_copy(c *C.caller, id C.ndslab_handle, destination, options *C.const_char, report *C.ndslab_bytes) C.int {
	return using(c, id, func(_ *held, joined ndslab.Object) C.int {
		return withOptions(c, options, func(ctx context.Context, o *copyOptions) error {
			spec, err := o.spec(nil)
			if err != nil {
				return err
			}
			if o.Salvage && report == nil {
				return invalidf("salvage needs a report, to list what is lost")
			}
			changes := ndslab.CopySpec{Spec: spec, Slice: o.Slice, Field: string(o.Field), NoAttrs: o.NoAttrs, Salvage: o.Salvage, Decrypt: o.Decrypt}
			changes.DimChunks = o.DimChunks
			changes.Include, changes.Exclude = recast[string](o.Include), recast[string](o.Exclude)
			lost, err := ndslab.CopyConcat(ctx, joined, goString(destination), changes, o.options())
			if err != nil {
				return err
			}
			return giveDamage(report, lost)
		})
	})
}

//export go_concat_append
func go_concat_append(c *C.caller, files *C.const_string, count C.size_t, path, destination, options *C.const_char) C.int {
	return writeJoin(c, files, count, path, destination, options, ndslab.AppendConcat)
}

//export go_concat_virtual
func go_concat_virtual(c *C.caller, files *C.const_string, count C.size_t, path, destination, options *C.const_char) C.int {
	return writeJoin(c, files, count, path, destination, options, ndslab.VirtualConcat)
}

type joinWriter func(context.Context, []string, string, ndslab.ConcatSpec, *ndslab.Options) error

func writeJoin(c *C.caller, files *C.const_string, count C.size_t, path, destination, options *C.const_char, write joinWriter) C.int {
	return withOptions(c, options, func(ctx context.Context, o *concatOptions) error {
		names, err := goStrings(files, count)
		if err != nil {
			return err
		}
		return write(ctx, names, goString(destination), o.spec(path), o.options())
	})
}

//export go_duplicate
func go_duplicate(c *C.caller, id C.ndslab_handle, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, obj ndslab.Object) C.int {
		return h.run(c, true, func(ctx context.Context) error {
			switch obj := obj.(type) {
			case *ndslab.Array:
				same, err := object.Of(obj).(*object.Array).Select("", "")
				if err != nil {
					return err
				}
				return publish(out, &ndslab.Array{Public: object.Publish(same)}, h.remote)
			case *ndslab.Group:
				same, err := obj.Open(ctx, ".")
				if err != nil {
					return err
				}
				return publish(out, same, h.remote)
			}
			return invalidf("the handle is of the wrong kind for this call")
		})
	})
}
