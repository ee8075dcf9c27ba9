package main

// #include "entry.h"
import "C"

import (
	"context"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// layoutOptions is the options that describe a new array.
type layoutOptions struct {
	Type     nd.Type           `json:"type"`
	Chunks   nd.Shape          `json:"chunks"`
	Shards   nd.Shape          `json:"shards"`
	MaxShape nd.Shape          `json:"maxshape"`
	Codec    string            `json:"codec"`
	Origin   []int64           `json:"origin"`
	Dims     []text            `json:"dims"`
	Settings map[string]string `json:"settings"`
}

type newArrayOptions struct {
	common
	layoutOptions
}

func (o *layoutOptions) spec(extras *C.const_extras) (spec ndslab.Spec, err error) {
	spec = ndslab.Spec{
		Type: o.Type, Chunks: o.Chunks, Shards: o.Shards, MaxShape: o.MaxShape, Codec: o.Codec,
		Origin: o.Origin, Dims: recast[string](o.Dims), Settings: o.Settings,
	}
	if o.Dims != nil && spec.Dims == nil { // a scalar that says it has no axes, as xarray needs in Zarr 2
		spec.Dims = []string{}
	}
	if extras == nil {
		return spec, nil
	}
	if extras.fill != nil {
		if spec.Fill, err = goArray(extras.fill); err != nil {
			return spec, err
		}
	}
	spec.Attrs, err = goAttrs(extras.attrs, extras.attr_count)
	return spec, err
}

// toSave reads the arguments of the functions that save an array.
func (o *layoutOptions) toSave(data *C.const_data, extras *C.const_extras) (nd.Array, ndslab.Spec, error) {
	cells, err := goArray(data)
	if err != nil {
		return cells, ndslab.Spec{}, err
	}
	spec, err := o.spec(extras)
	return cells, spec, err
}

// toCreate reads the arguments of the functions that create an array.
func (o *layoutOptions) toCreate(rank C.int, lengths *C.const_int64, extras *C.const_extras) (nd.Shape, ndslab.Spec, error) {
	shape, err := goShape(rank, lengths)
	if err != nil {
		return nil, ndslab.Spec{}, err
	}
	spec, err := o.spec(extras)
	return shape, spec, err
}

//export go_save
func go_save(c *C.caller, location *C.const_char, data *C.const_data, extras *C.const_extras, options *C.const_char) C.int {
	return withOptions(c, options, func(ctx context.Context, o *newArrayOptions) error {
		cells, spec, err := o.toSave(data, extras)
		if err != nil {
			return err
		}
		return ndslab.Save(ctx, goString(location), cells, spec, o.options())
	})
}

//export go_create
func go_create(c *C.caller, location *C.const_char, rank C.int, lengths *C.const_int64, extras *C.const_extras,
	options *C.const_char, out *C.ndslab_handle,
) C.int {
	return withOptions(c, options, func(ctx context.Context, o *newArrayOptions) error {
		shape, spec, err := o.toCreate(rank, lengths, extras)
		if err != nil {
			return err
		}
		w, err := ndslab.Create(ctx, goString(location), shape, spec, o.options())
		if err != nil {
			return err
		}
		return publish(out, &writer{Writer: w}, isRemote(goString(location)))
	})
}

//export go_edit
func go_edit(c *C.caller, location, options *C.const_char, out *C.ndslab_handle) C.int {
	loc := goString(location)
	return opening(c, loc, configured(options, func(ctx context.Context, o *common) error {
		w, err := ndslab.Edit(ctx, loc, o.options())
		if err != nil {
			return err
		}
		return publish(out, &writer{Writer: w, inFile: isInFile(loc)}, isRemote(loc))
	}))
}

//export go_write
func go_write(c *C.caller, id C.ndslab_handle, ranges *C.const_range, data *C.const_data) C.int {
	return using(c, id, func(h *held, w *writer) C.int {
		sel := goSelection(ranges, w.Shape())
		return h.change(c, w.touch(sel) <= smallCall, func(ctx context.Context) error {
			cells, err := goArray(data)
			if err != nil {
				return err
			}
			return w.Write(ctx, sel, cells)
		})
	})
}

//export go_put
func go_put(c *C.caller, id C.ndslab_handle, ranges *C.const_range, axis C.int, indexes *C.const_int64,
	count C.size_t, data *C.const_data,
) C.int {
	return using(c, id, func(h *held, w *writer) C.int {
		list, err := view[int64](indexes, int(count))
		if err != nil {
			return status(c, err)
		}
		sel, picks := goSelection(ranges, w.Shape()), []nd.Pick{{Axis: int(axis), Indexes: list}}
		return h.change(c, w.touch(spread(sel, w.Shape(), picks)) <= smallCall, func(ctx context.Context) error {
			cells, err := goArray(data)
			if err != nil {
				return err
			}
			return w.Put(ctx, sel, int(axis), list, cells)
		})
	})
}

// isFew reports whether cells take no time to speak of to write.
func isFew(data *C.const_data) bool {
	const few = 64 << 10
	if data == nil {
		return true
	}
	t, _ := parseType(C.GoString(data._type)) // goArray reports a failure
	shape, _ := goShape(data.rank, data.shape)
	return shape.Bytes(t.Size) <= few && data.heap_size <= few
}

//export go_append
func go_append(c *C.caller, id C.ndslab_handle, data *C.const_data) C.int {
	return using(c, id, func(h *held, w *writer) C.int {
		return h.change(c, isFew(data), func(ctx context.Context) error {
			rows, err := goArray(data)
			if err != nil {
				return err
			}
			defer w.touchFrom(w.Shape())
			return w.Append(ctx, rows)
		})
	})
}

//export go_write_attrs
func go_write_attrs(c *C.caller, id C.ndslab_handle, given *C.const_attr, count C.size_t) C.int {
	return watchedOn(c, id, func(ctx context.Context, w *writer) error {
		attrs, err := goAttrs(given, count)
		if err != nil {
			return err
		}
		return w.SetAttrs(ctx, attrs)
	})
}

//export go_set_attrs
func go_set_attrs(c *C.caller, location *C.const_char, given *C.const_attr, count C.size_t, options *C.const_char) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		attrs, err := goAttrs(given, count)
		if err != nil {
			return err
		}
		return ndslab.SetAttrs(ctx, goString(location), attrs, o.options())
	})
}

//export go_resize
func go_resize(c *C.caller, id C.ndslab_handle, rank C.int, lengths *C.const_int64) C.int {
	return watchedOn(c, id, func(ctx context.Context, w *writer) error {
		shape, err := goShape(rank, lengths)
		if err != nil {
			return err
		}
		w.touched.Add(smallCall + 1)
		return w.Resize(ctx, shape)
	})
}

//export go_remove_attrs
func go_remove_attrs(c *C.caller, location *C.const_char, given *C.const_string, count C.size_t, options *C.const_char) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		names, err := goStrings(given, count)
		if err != nil {
			return err
		}
		return ndslab.RemoveAttrs(ctx, goString(location), names, o.options())
	})
}

//export go_remove
func go_remove(c *C.caller, location, options *C.const_char) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		return ndslab.Remove(ctx, goString(location), o.options())
	})
}

//export go_move
func go_move(c *C.caller, from, to, options *C.const_char) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		return ndslab.Move(ctx, goString(from), goString(to), o.options())
	})
}

//export go_conform
func go_conform(c *C.caller, id, source C.ndslab_handle, out *C.ndslab_handle) C.int {
	return using(c, source, func(h *held, a *ndslab.Array) C.int {
		return watchedOn(c, id, func(ctx context.Context, w *writer) error {
			view, err := w.Conform(ctx, a)
			if err != nil {
				return err
			}
			return publish(out, view, h.remote)
		})
	})
}
