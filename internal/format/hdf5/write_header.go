package hdf5

import (
	"context"

	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// phases is the changes in place that commit an edit. Each phase is on disk before
// the next begins, and leaves a sound file wherever it is cut short.
type phases struct {
	early    []wire.Patch // heaps that gain objects, and counts that rise
	switches []wire.Patch // objects that change
	late     []wire.Patch // counts that fall, and the siblings of B-tree nodes
}

// settle writes all that the nodes need beyond the file's old end, and lists the changes in place.
func (t *tx) settle(ctx context.Context, changes *phases) error {
	for _, n := range t.nodes {
		if n.array != nil { // this may store more cells, which may refer to other nodes
			if err := n.array.finish(ctx, changes); err != nil {
				return err
			}
			t.useType(n.array.typ)
		}
		for _, a := range n.attrs.list {
			t.useType(a.typ)
		}
	}
	t.heap.Flush(ctx)
	for _, n := range t.nodes {
		var err error
		if n.old != nil {
			err = t.revise(ctx, n, changes)
		} else if n.count > 0 || n.addr != wire.Undefined {
			err = t.place(ctx, n, changes)
		}
		if err != nil {
			return err
		}
	}
	return t.sink.Err()
}

// address is where a node's header is, or will be. The caller holds t.mu, or is the commit.
func (t *tx) address(n *node) int64 {
	if n.addr == wire.Undefined {
		n.addr = header.Reserve(t.sink)
	}
	return n.addr
}

// place writes the header of a new object, after those of the objects that it points to.
func (t *tx) place(ctx context.Context, n *node, changes *phases) error {
	if n.placing { // a cycle of links
		t.address(n)
	}
	if n.old != nil || n.placing || n.placed {
		return nil
	}
	n.placing = true
	messages, err := t.describe(ctx, n, changes)
	if err != nil {
		return err
	}
	if messages = header.Counted(messages, n.count); n.addr == wire.Undefined {
		n.addr = header.Write(ctx, t.sink, n.orderFlags(), messages)
	} else {
		header.WriteAt(ctx, t.sink, n.addr, n.orderFlags(), messages)
	}
	n.placing, n.placed = false, true
	return nil
}

func (n *node) orderFlags() uint8 {
	return wire.Flag(n.attrs.info.TracksOrder, header.TracksOrder) | wire.Flag(n.attrs.info.IndexesOrder, header.IndexesOrder)
}

// revise prepares the switches of an existing object. Its count rises before any
// link is added and falls after all are removed: were it ever too low, libhdf5
// could free an object that is still in use.
func (t *tx) revise(ctx context.Context, n *node, changes *phases) (err error) {
	old := n.old.Count()
	messages, flags := n.old.Contents(t.sink.Sizes), n.old.Flags&header.OrderFlags
	add := func(phase *[]wire.Patch, count int64) {
		if err == nil {
			var p wire.Patch
			p, err = n.old.Switch(ctx, t.sink, flags, header.Counted(messages, count))
			*phase = append(*phase, p)
		}
	}
	if n.count > old {
		add(&changes.early, n.count)
	}
	if n.changed && err == nil {
		messages, err = t.describe(ctx, n, changes)
		flags = n.orderFlags()
		add(&changes.switches, max(n.count, old))
	}
	if n.count < old && n.count > 0 {
		add(&changes.late, n.count)
	}
	return err
}

// describe makes all of a node's messages but its count.
func (t *tx) describe(ctx context.Context, n *node, changes *phases) (messages []header.Message, err error) {
	if messages = n.messages; n.base != nil {
		messages = n.old.Contents(t.sink.Sizes)
	}
	if n.array != nil {
		messages, err = n.array.describe(ctx, messages, changes)
	}
	if err == nil && n.kind == groupNode && (n.base == nil || len(n.links.list) > 0) {
		messages, err = t.describeLinks(ctx, n, messages, changes)
	}
	if err == nil && len(n.attrs.list) > 0 {
		messages, err = t.describeAttrs(ctx, n, messages, changes)
	}
	return messages, err
}
