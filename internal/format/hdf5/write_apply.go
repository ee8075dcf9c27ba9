package hdf5

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
)

// apply makes one change to the nodes.
func (t *tx) apply(ctx context.Context, c format.Change) error {
	n, _ := c.Node.(*node)
	switch c.Op {
	case format.SetAttrs:
		return t.setAttrs(ctx, n.holder(), c.Tag.([]*newAttr))
	case format.RemoveAttrs:
		gone := make([]*newAttr, len(c.Attrs))
		for i, a := range c.Attrs {
			gone[i] = &newAttr{Attribute: message.Attribute{Name: a.Name}, gone: true}
		}
		return t.setAttrs(ctx, n.holder(), gone)
	case format.Remove:
		return t.setLink(ctx, c.From, &link{gone: true})
	}
	added := new(link)
	switch {
	case n == nil:
		added.Link = c.Tag.(message.Link)
	case n.heir != nil && !n.placed:
		return t.replace(ctx, n)
	default:
		added.to = n.holder()
	}
	if err := t.setLink(ctx, c.To, added); err != nil || c.Op != format.Move {
		return err
	}
	if n != nil && c.From.Group.(*node).holder() == c.To.Group.(*node).holder() { // one switch does both
		added.to.gained--
	}
	return t.setLink(ctx, c.From, &link{gone: true})
}

// replace gives a new object's contents to the node whose header it takes over.
func (t *tx) replace(ctx context.Context, n *node) error {
	old := n.heir
	err := t.empty(ctx, old)
	old.contents, old.changed = n.contents, true
	n.contents, n.placed = emptyContents(), true
	return err
}

// setLink puts a link in a slot, in the place of any other.
func (t *tx) setLink(ctx context.Context, at format.Slot, l *link) error {
	if at.Group == nil { // the root is in no group
		return nil
	}
	g := at.Group.(*node).holder()
	taken, err := g.member(ctx, at.Name)
	if err != nil {
		return err
	}
	info := &g.links.info
	l.Name, l.UTF8, l.HasOrder = at.Name, message.NeedsUTF8(at.Name), info.TracksOrder
	if order, copied := g.orders[l.Name]; taken != nil {
		l.Order = taken.Order
	} else if copied {
		l.Order = order
	} else {
		l.Order = info.NextOrder
		info.NextOrder++
	}
	if l.to != nil {
		l.to.count++
		l.to.gained++
		g.takes = g.takes || l.to.old != nil || l.to.kind == format.GroupKind
	}
	g.links.set(l.Name, l)
	g.changed = true
	if taken == nil {
		return nil
	}
	g.gives = true
	return t.unlink(ctx, taken)
}

// member is a group's link of a name, or nil.
func (n *node) member(ctx context.Context, name string) (*link, error) {
	if l, ok := n.links.get(name); ok && !l.gone {
		return l, nil
	} else if ok || n.base == nil {
		return nil, nil
	}
	l, err := n.base.member(ctx, name)
	if l == nil {
		return nil, err
	}
	return &link{Link: *l}, nil
}

// unlink counts off a link that is gone.
func (t *tx) unlink(ctx context.Context, l *link) error {
	if l.to != nil {
		return t.release(ctx, l.to)
	}
	if l.gone || l.Kind != message.HardLink {
		return nil
	}
	return t.releaseAt(ctx, l.Addr)
}

// releaseAt is release for an object in the file. Damage leaves a count too high,
// which only keeps libhdf5 from reusing some space.
func (t *tx) releaseAt(ctx context.Context, addr int64) error {
	n, err := t.nodeAt(ctx, addr)
	if err != nil {
		return format.UnlessDamage(err)
	}
	return t.release(ctx, n)
}

func (t *tx) release(ctx context.Context, n *node) error {
	n.count--
	if n.count != 0 || n.damage != nil {
		return nil //nolint:nilerr // what a damaged object points to is unknown
	}
	n.dead = true
	return t.empty(ctx, n)
}

// empty counts off all that an object points to, and frees all that it has but its header.
func (t *tx) empty(ctx context.Context, n *node) error {
	links := slices.Clone(n.links.list)
	if n.base != nil && n.kind == format.GroupKind {
		old, err := n.base.members(ctx)
		if format.UnlessDamage(err) != nil {
			return err
		}
		for _, l := range old {
			if _, replaced := n.links.get(l.Name); !replaced {
				links = append(links, &link{Link: l})
			}
		}
	}
	for _, l := range links {
		if err := t.unlink(ctx, l); err != nil {
			return err
		}
	}
	n.gives = n.gives || n.kind == format.GroupKind
	if err := format.UnlessDamage(t.freeContents(ctx, n)); err != nil || n.base == nil {
		return err
	}
	if m := n.base.header.Find(header.Datatype); m != nil && m.Flags&header.Shared != 0 {
		if err := t.releaseType(ctx, m.Data); err != nil {
			return err
		}
	}
	attrs, err := n.base.attributes(ctx)
	for _, a := range attrs {
		if _, replaced := n.attrs.get(a.Name); !replaced && err == nil {
			err = t.dropAttr(ctx, a)
		}
	}
	return format.UnlessDamage(err)
}

// releaseType counts off a use of the named type, if any, that a shared message points to.
func (t *tx) releaseType(ctx context.Context, shared []byte) error {
	at, err := message.ParseShared(t.sink.Sizes, shared)
	if err != nil || at.HeapID != nil {
		return format.UnlessDamage(err)
	}
	return t.releaseAt(ctx, at.Addr)
}
