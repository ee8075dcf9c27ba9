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

// communicator is a caller's ndslab_comm. Its user need not be a real pointer, so Go holds only its bits.
type communicator struct {
	rank, size int
	bits       [unsafe.Sizeof(C.ndslab_comm{}) / 8]uint64
}

func (c *communicator) Rank() int { return c.rank }
func (c *communicator) Size() int { return c.size }

// Exchange sends the sizes first, so that each rank can make room.
func (c *communicator) Exchange(_ context.Context, send [][]byte) ([][]byte, error) {
	sending, coming, eights := make([]int64, c.size), make([]int64, c.size), slices.Repeat([]int64{8}, c.size)
	for rank, part := range send {
		sending[rank] = int64(len(part))
	}
	if err := c.run(nd.From(sending).Data, eights, nd.From(coming).Data, eights); err != nil {
		return nil, err
	}
	var total int64
	for _, n := range coming {
		total += n
	}
	// With a spare byte neither is NULL, or the same address, which MPI refuses.
	all, got := make([]byte, total+1), make([][]byte, c.size)
	err := c.run(append(slices.Concat(send...), 0), sending, all, coming)
	for rank, n := range coming {
		got[rank], all = all[:n:n], all[n:]
	}
	return got, err
}

func (c *communicator) run(send []byte, sendSizes []int64, receive []byte, receiveSizes []int64) error {
	if C.run_exchange((*C.ndslab_comm)(unsafe.Pointer(&c.bits)),
		(*C.char)(unsafe.Pointer(&send[0])), (*C.int64_t)(&sendSizes[0]),
		(*C.char)(unsafe.Pointer(&receive[0])), (*C.int64_t)(&receiveSizes[0])) != 0 {
		return errors.New("the communicator failed; with MPI, the rows that straddle ranks must be under 2 GiB, so try chunks of fewer rows")
	}
	return nil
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
			return invalidf("a communicator needs an exchange function, and a rank below its size")
		}
		comm := &communicator{rank: int(given.rank), size: int(given.size)}
		copy(comm.bits[:], unsafe.Slice((*uint64)(unsafe.Pointer(given)), len(comm.bits)))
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

//export go_collective_write
func go_collective_write(c *C.caller, id C.ndslab_handle, path *C.const_char, root C.int, data *C.const_data,
	extras *C.const_extras, options *C.const_char,
) C.int {
	return together(c, id, func(ctx context.Context, file *ndslab.Collective) error {
		o, err := parseOptions[layoutOptions](options)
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
		if root == C.NDSLAB_ALL_RANKS {
			return file.Write(ctx, goString(path), cells, spec)
		}
		return file.WriteFrom(ctx, int(root), goString(path), cells, spec)
	})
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
