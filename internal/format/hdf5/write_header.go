package hdf5

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// phases is the changes in place that commit an edit. Each phase is on disk before
// the next begins, and leaves a sound file wherever it is cut short.
type phases struct {
	early    []wire.Patch // heaps that gain objects, and counts that rise
	switches []wire.Patch // objects that change
	givers   []wire.Patch // groups that lose an object, which another has gained by now
	late     []wire.Patch // counts that fall, the siblings of B-tree nodes, and dead headers
	// tangled says that no order keeps the file sound, as when groups hand objects to each other.
	tangled bool
}

// store writes all that the nodes need to free space, and lists the changes in place.
func (t *tx) store(ctx context.Context, changes *phases) error {
	for _, n := range t.nodes {
		if err := t.finishNode(ctx, n, changes); err != nil {
			return err
		}
	}
	t.heap.Flush(ctx)
	handsOver := slices.ContainsFunc(t.nodes, func(n *node) bool { return n.old != nil && n.gained > 0 })
	givers, takers := 0, 0
	for _, n := range t.nodes {
		var err error
		switch {
		case n.dead && n.old != nil:
			changes.late = append(changes.late, n.old.Bury(t.sink))
		case n.old != nil:
			switches := &changes.switches
			if handsOver && n.gives {
				switches = &changes.givers
				givers, takers = givers+1, takers+int(wire.Flag(n.takes, 1))
			}
			err = t.revise(ctx, n, changes, switches)
		case n.count > 0:
			err = t.place(ctx, n, changes)
		case n.addr != wire.Undefined: // a reference leads here
			header.WriteGrave(ctx, t.sink, n.addr)
		}
		if err != nil {
			return err
		}
	}
	changes.tangled = t.entangled || givers > 1 && takers > 0
	if t.edit != nil {
		if err := format.UnlessDamage(t.values.free(ctx, t.sink, t.edit.old.source)); err != nil {
			return err
		}
	}
	return t.sink.Err()
}

// finishNode stores the rest of an array, which may refer to other nodes, and counts the named types in use.
func (t *tx) finishNode(ctx context.Context, n *node, changes *phases) error {
	switch {
	case n.dead:
		return nil
	case n.count == 0 && n.old == nil: // it was discarded, or has given its contents to another
		return t.freeContents(ctx, n)
	case n.array != nil:
		if err := n.array.finish(ctx, changes); err != nil {
			return err
		}
		t.useType(n.array.typ)
		n.changed = n.changed || n.array.changed
	}
	for _, a := range n.attrs.list {
		t.useType(a.typ)
	}
	return nil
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
func (t *tx) revise(ctx context.Context, n *node, changes *phases, switches *[]wire.Patch) (err error) {
	old := n.old.Count()
	peak := max(n.count, old+n.gained)
	messages, flags := n.old.Contents(t.sink.Sizes), n.old.Flags&header.OrderFlags
	blocks := n.old.Continuations()
	add := func(phase *[]wire.Patch, count int64) error {
		patch, block, err := n.old.Switch(ctx, t.sink, flags, header.Counted(messages, count))
		*phase = append(*phase, patch)
		t.sink.Free(blocks...)
		blocks = []wire.Extent{block}
		return err
	}
	if peak > old {
		if err := add(&changes.early, peak); err != nil {
			return err
		}
	}
	if n.changed {
		if !n.old.Fits(t.sink.Sizes, n.orderFlags()) {
			n.attrs.info.TracksOrder, n.attrs.info.IndexesOrder = false, false
		}
		if messages, err = t.describe(ctx, n, changes); err != nil {
			return err
		}
		flags = n.orderFlags()
		if err := add(switches, peak); err != nil {
			return err
		}
	}
	if n.count < peak && n.count > 0 {
		return add(&changes.late, n.count)
	}
	return nil
}

// describe makes all of a node's messages but its count.
func (t *tx) describe(ctx context.Context, n *node, changes *phases) (messages []header.Message, err error) {
	if messages = n.messages; n.base != nil {
		messages = n.old.Contents(t.sink.Sizes)
	}
	if n.array != nil {
		messages, err = n.array.describe(ctx, messages, changes)
	}
	if err == nil && n.kind == format.GroupKind && (n.base == nil || len(n.links.list) > 0) {
		messages, err = t.describeLinks(ctx, n, messages, changes)
	}
	if err == nil && len(n.attrs.list) > 0 {
		messages, err = t.describeAttrs(ctx, n, messages, changes)
	}
	return messages, err
}
