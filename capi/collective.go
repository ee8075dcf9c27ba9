package main

// #include "entry.h"
// #include "ndslab_collective.h"
// typedef const ndslab_comm const_comm;
// int run_exchange(ndslab_comm *comm, char *send, int64_t *send_sizes, char *receive, int64_t *receive_sizes);
import "C"

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/ranks"
	"github.com/ndslab/ndslab/nd"
)

// communicator wraps a caller's ndslab_comm. Its user need not be a real pointer, so Go holds only its bits.
func communicator(given *C.const_comm) *ranks.Flat {
	bits := new([unsafe.Sizeof(C.ndslab_comm{}) / 8]uint64)
	copy(bits[:], unsafe.Slice((*uint64)(unsafe.Pointer(given)), len(bits)))
	call := func(send []byte, sendSizes []int64, receive []byte, receiveSizes []int64) error {
		if C.run_exchange((*C.ndslab_comm)(unsafe.Pointer(bits)),
			(*C.char)(unsafe.Pointer(&send[0])), (*C.int64_t)(&sendSizes[0]),
			(*C.char)(unsafe.Pointer(&receive[0])), (*C.int64_t)(&receiveSizes[0])) != 0 {
			return errors.New("the communicator failed")
		}
		return nil
	}
	return &ranks.Flat{Me: int(given.rank), Ranks: int(given.size), Most: 256 << 20, Call: call}
}

// collective is the value of a collective file's handle.
type collective struct {
	sync.Mutex
	*ndslab.Collective
}

func (f *collective) Close() error {
	f.Leave()
	return nil
}

//export go_collective_open
func go_collective_open(c *C.caller, location *C.const_char, given *C.const_comm, options *C.const_char, out *C.ndslab_handle) C.int {
	return direct(c, func(ctx context.Context) error {
		if given == nil || given.exchange == nil || given.rank < 0 || given.rank >= given.size {
			return invalidf("a communicator needs an exchange function, and a rank below its size; an MPI intercommunicator is two groups, and cannot write one file")
		}
		comm := communicator(given)
		followEnvironment()
		o, err := parseOptions[struct {
			common
			Append bool `json:"append"`
		}](options)
		if err != nil { // the other ranks are opening the file
			return ranks.Refuse(ctx, comm, err)
		}
		file, err := ndslab.OpenCollective(ctx, goString(location), comm, o.Append, o.options())
		if err != nil {
			return err
		}
		return publish(out, &collective{Collective: file}, false)
	})
}

// together does work on the calling thread, as MPI needs. If the work fails before
// it has reached the other ranks, it tells them.
func together(c *C.caller, id C.ndslab_handle, do func(context.Context, *ndslab.Collective) error) C.int {
	return using(c, id, func(_ *held, file *collective) C.int {
		return direct(c, func(ctx context.Context) error {
			file.Lock()
			defer file.Unlock()
			if err := do(ctx, file.Collective); err != nil {
				return cmp.Or(file.Abort(ctx, err), err)
			}
			return nil
		})
	})
}

// writing is [together] for the calls that take a rank's cells.
func writing(c *C.caller, id C.ndslab_handle, data *C.const_data, extras *C.const_extras, options *C.const_char,
	write func(context.Context, *ndslab.Collective, nd.Array, ndslab.Spec) error,
) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error {
		o, err := parseOptions[stepOptions](options)
		if err != nil {
			return err
		}
		spec, err := o.spec(extras)
		var cells nd.Array
		if err == nil && data != nil {
			cells, err = goArray(data)
		}
		if err != nil {
			return err
		}
		spec.Overwrite = o.Overwrite
		return write(ctx, file, cells, spec)
	})
}

//export go_collective_write
func go_collective_write(c *C.caller, id C.ndslab_handle, path *C.const_char, root C.int, data *C.const_data,
	extras *C.const_extras, options *C.const_char,
) C.int {
	return writing(c, id, data, extras, options, func(ctx context.Context, file *ndslab.Collective, cells nd.Array, spec ndslab.Spec) error {
		if root == C.NDSLAB_ALL_RANKS {
			return file.Write(ctx, goString(path), cells, spec)
		}
		return file.WriteFrom(ctx, int(root), goString(path), cells, spec)
	})
}

//export go_collective_write_block
func go_collective_write_block(c *C.caller, id C.ndslab_handle, path *C.const_char, rank C.int, lengths, first *C.const_int64,
	data *C.const_data, extras *C.const_extras, options *C.const_char,
) C.int {
	return writing(c, id, data, extras, options, func(ctx context.Context, file *ndslab.Collective, cells nd.Array, spec ndslab.Spec) error {
		shape, err := goShape(rank, lengths)
		if err != nil {
			return err
		}
		var start []int64
		if first != nil {
			start = slices.Clone(unsafe.Slice((*int64)(unsafe.Pointer(first)), len(shape)))
		}
		return file.WriteBlock(ctx, goString(path), cells, shape, start, spec)
	})
}

//export go_collective_append
func go_collective_append(c *C.caller, id C.ndslab_handle, path *C.const_char, data *C.const_data,
	extras *C.const_extras, options *C.const_char,
) C.int {
	return writing(c, id, data, extras, options, func(ctx context.Context, file *ndslab.Collective, rows nd.Array, spec ndslab.Spec) error {
		return file.Append(ctx, goString(path), rows, spec)
	})
}

//export go_collective_link
func go_collective_link(c *C.caller, id C.ndslab_handle, path, kind, target, other *C.const_char) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error {
		link, err := goLink(path, kind, target, other)
		if err != nil {
			return err
		}
		return file.Link(ctx, link)
	})
}

//export go_collective_remove
func go_collective_remove(c *C.caller, id C.ndslab_handle, path *C.const_char) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error { return file.Remove(ctx, goString(path)) })
}

//export go_collective_move
func go_collective_move(c *C.caller, id C.ndslab_handle, from, to, options *C.const_char) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error {
		o, err := parseOptions[replacing](options)
		if err != nil {
			return err
		}
		return file.Move(ctx, goString(from), goString(to), o.Overwrite)
	})
}

//export go_collective_remove_attrs
func go_collective_remove_attrs(c *C.caller, id C.ndslab_handle, path *C.const_char, given *C.const_string, count C.size_t) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error {
		names, err := goStrings(given, count)
		if err != nil {
			return err
		}
		return file.RemoveAttrs(ctx, goString(path), names)
	})
}

//export go_collective_flush
func go_collective_flush(c *C.caller, id C.ndslab_handle) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error { return file.Flush(ctx) })
}

//export go_collective_set_attrs
func go_collective_set_attrs(c *C.caller, id C.ndslab_handle, path *C.const_char, given *C.const_attr, count C.size_t) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error {
		attrs, err := goAttrs(given, count)
		if err != nil {
			return err
		}
		return file.SetAttrs(ctx, goString(path), attrs)
	})
}

//export go_collective_group
func go_collective_group(c *C.caller, id C.ndslab_handle, path *C.const_char) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error { return file.Group(ctx, goString(path)) })
}

//export go_collective_commit
func go_collective_commit(c *C.caller, id C.ndslab_handle) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error { return file.Commit(ctx) })
}

//export go_collective_abort
func go_collective_abort(c *C.caller, id C.ndslab_handle, reason *C.const_char) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error {
		return file.Abort(ctx, errors.New(cmp.Or(goString(reason), "it gave up")))
	})
}

func goLink(path, kind, target, file *C.const_char) (ndslab.Link, error) {
	index := slices.Index(linkKinds, goString(kind))
	link := ndslab.Link{Name: goString(path), Kind: ndslab.LinkKind(index), Target: goString(target), File: goString(file)}
	if index < 0 || (link.Kind == ndslab.ExternalLink) != (link.File != "") {
		return link, invalidf(`a link is "hard" or "soft" with no file, or "external" with one`)
	}
	return link, nil
}
