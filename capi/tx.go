package main

// #include "entry.h"
import "C"

import (
	"context"

	"github.com/ndslab/ndslab"
)

// transaction is the value of a transaction's handle.
type transaction struct{ *ndslab.Tx }

func (tx transaction) Close() error {
	tx.Abort()
	return nil
}

// replacing is the option of a step that may take the place of an object.
type replacing struct {
	Overwrite bool `json:"overwrite"`
}

type stepOptions struct {
	replacing
	layoutOptions
}

//export go_begin
func go_begin(c *C.caller, location, options *C.const_char, out *C.ndslab_handle) C.int {
	return withOptions(c, options, func(ctx context.Context, o *common) error {
		tx, err := ndslab.Begin(ctx, goString(location), o.options())
		if err != nil {
			return err
		}
		return publish(out, transaction{tx}, isRemote(goString(location)))
	})
}

//export go_tx_group
func go_tx_group(c *C.caller, id C.ndslab_handle, path *C.const_char) C.int {
	return using(c, id, func(h *held, tx transaction) C.int {
		return h.change(c, true, func(ctx context.Context) error { return tx.Group(ctx, goString(path)) })
	})
}

//export go_tx_save
func go_tx_save(c *C.caller, id C.ndslab_handle, path *C.const_char, data *C.const_data, extras *C.const_extras,
	options *C.const_char,
) C.int {
	return using(c, id, func(h *held, tx transaction) C.int {
		return h.change(c, isFew(data), configured(options, func(ctx context.Context, o *stepOptions) error {
			cells, spec, err := o.toSave(data, extras)
			if err != nil {
				return err
			}
			spec.Overwrite = o.Overwrite
			return tx.Save(ctx, goString(path), cells, spec)
		}))
	})
}

//export go_tx_create
func go_tx_create(c *C.caller, id C.ndslab_handle, path *C.const_char, rank C.int, lengths *C.const_int64,
	extras *C.const_extras, options *C.const_char, out *C.ndslab_handle,
) C.int {
	return using(c, id, func(h *held, tx transaction) C.int {
		return withOptions(c, options, func(ctx context.Context, o *stepOptions) error {
			shape, spec, err := o.toCreate(rank, lengths, extras)
			if err != nil {
				return err
			}
			spec.Overwrite = o.Overwrite
			w, err := tx.Create(ctx, goString(path), shape, spec)
			if err != nil {
				return err
			}
			return publish(out, &writer{Writer: w, part: true}, h.remote)
		})
	})
}

//export go_tx_link
func go_tx_link(c *C.caller, id C.ndslab_handle, path, kind, target, file *C.const_char) C.int {
	return watchedOn(c, id, func(ctx context.Context, tx transaction) error {
		link, err := goLink(path, kind, target, file)
		if err != nil {
			return err
		}
		return tx.Link(ctx, link)
	})
}

//export go_tx_set_attrs
func go_tx_set_attrs(c *C.caller, id C.ndslab_handle, path *C.const_char, given *C.const_attr, count C.size_t) C.int {
	return using(c, id, func(h *held, tx transaction) C.int {
		return h.change(c, true, func(ctx context.Context) error {
			attrs, err := goAttrs(given, count)
			if err != nil {
				return err
			}
			return tx.SetAttrs(ctx, goString(path), attrs)
		})
	})
}

//export go_tx_remove_attrs
func go_tx_remove_attrs(c *C.caller, id C.ndslab_handle, path *C.const_char, given *C.const_string, count C.size_t) C.int {
	return watchedOn(c, id, func(ctx context.Context, tx transaction) error {
		names, err := goStrings(given, count)
		if err != nil {
			return err
		}
		return tx.RemoveAttrs(ctx, goString(path), names)
	})
}

//export go_tx_remove
func go_tx_remove(c *C.caller, id C.ndslab_handle, path *C.const_char) C.int {
	return watchedOn(c, id, func(ctx context.Context, tx transaction) error { return tx.Remove(ctx, goString(path)) })
}

//export go_tx_move
func go_tx_move(c *C.caller, id C.ndslab_handle, from, to, options *C.const_char) C.int {
	return using(c, id, func(_ *held, tx transaction) C.int {
		return withOptions(c, options, func(ctx context.Context, o *replacing) error {
			return tx.Move(ctx, goString(from), goString(to), o.Overwrite)
		})
	})
}

//export go_tx_attach_scale
func go_tx_attach_scale(c *C.caller, id C.ndslab_handle, path *C.const_char, axis C.int, scale *C.const_char) C.int {
	return watchedOn(c, id, func(ctx context.Context, tx transaction) error {
		return tx.AttachScale(ctx, goString(path), int(axis), goString(scale))
	})
}

//export go_tx_edit
func go_tx_edit(c *C.caller, id C.ndslab_handle, path *C.const_char, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, tx transaction) C.int {
		return watched(c, func(ctx context.Context) error {
			w, err := tx.Edit(ctx, goString(path))
			if err != nil {
				return err
			}
			return publish(out, &writer{Writer: w, part: true}, h.remote)
		})
	})
}

//export go_tx_open
func go_tx_open(c *C.caller, id C.ndslab_handle, path *C.const_char, out *C.ndslab_handle) C.int {
	return watchedOn(c, id, func(ctx context.Context, tx transaction) error {
		obj, err := tx.Open(ctx, goString(path))
		if err != nil {
			return err
		}
		return publish(out, obj, true) // no read is brief, since one that is cut short may spoil the transaction
	})
}
