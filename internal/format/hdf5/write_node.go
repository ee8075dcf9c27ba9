package hdf5

import (
	"cmp"
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

func (n *node) Kind() format.Kind { return n.kind }

func (n *node) Stored(ctx context.Context) (format.Object, error) {
	if n.base == nil {
		return nil, cmp.Or(n.damage, format.ErrNoObject)
	}
	return n.base.classify(ctx, nil)
}

// holder is the node that has the object's header.
func (n *node) holder() *node { return cmp.Or(n.heir, n) }

// node is an object that a change has made or met. It is a format.Node.
type node struct {
	kind   format.Kind
	addr   int64          // of its header; wire.Undefined until something needs it
	old    *header.Header // what the file has at that address, or nil
	damage error          // why that cannot be read
	heir   *node          // of a replacement: the node whose header it takes over
	contents

	count  int64 // of the links and other objects that point to it
	gained int64 // how many of those the change has added
	gives  bool  // it loses a link to an object that lives on elsewhere
	takes  bool  // it gains a link through which such an object may be reached
	dead   bool  // it had links, and has lost the last

	changed bool // it needs new messages
	placing bool // its header is being written
	placed  bool
}

// contents is what replacing an object does away with.
type contents struct {
	base     *object          // what the rest adds to; nil if it starts empty
	messages []header.Message // those that nothing below stands for
	links    members[*link]
	attrs    members[*newAttr]
	array    *arrayWriter
	orders   map[string]int64 // the creation order of each link of the group that it copies
}

// members is the links or attributes that a change gives an object.
type members[T any] struct {
	info   message.Dense
	list   []T
	byName map[string]int
}

func (m *members[T]) get(name string) (member T, ok bool) {
	i, ok := m.byName[name]
	if ok {
		member = m.list[i]
	}
	return member, ok
}

func (m *members[T]) set(name string, member T) {
	if i, ok := m.byName[name]; ok {
		m.list[i] = member
		return
	}
	if m.byName == nil {
		m.byName = map[string]int{}
	}
	m.byName[name], m.list = len(m.list), append(m.list, member)
}

// link is a member of a group. A hard one that the change made has a node in place of an address.
type link struct {
	message.Link
	to   *node
	gone bool // the change removes the link of this name
}

func emptyContents() (c contents) {
	c.links.info, c.attrs.info = message.NotDense(), message.NotDense()
	return c
}

func (t *tx) newNode(kind format.Kind) *node {
	n := &node{kind: kind, addr: wire.Undefined, contents: emptyContents(), changed: true}
	t.nodes = append(t.nodes, n)
	return n
}

// nodeAt is the node of an object in the file.
func (t *tx) nodeAt(ctx context.Context, addr int64) (*node, error) {
	if n := t.existing[addr]; n != nil {
		return n, nil
	}
	o, err := t.edit.old.object(ctx, addr)
	if format.IsDamage(err) { // its link can still be removed
		t.existing[addr] = &node{addr: addr, damage: err, contents: emptyContents()}
		return t.existing[addr], nil
	} else if err != nil {
		return nil, err
	}
	n := &node{kind: format.TypeKind, addr: addr, old: o.header, count: o.header.Count(), contents: emptyContents()}
	if n.base = &o; o.isGroup() {
		n.kind = format.GroupKind
	} else if o.header.Find(header.Layout) != nil {
		n.kind = format.ArrayKind
	}
	n.attrs.orderAs(o.header)
	if m := o.header.Find(header.LinkInfo); m != nil {
		n.links.info, err = message.ParseLinkInfo(t.sink.Sizes, m.Data)
	}
	if m := o.header.Find(header.AttributeInfo); m != nil && err == nil {
		n.attrs.info, err = message.ParseAttributeInfo(t.sink.Sizes, m.Data)
	}
	if err != nil {
		return nil, err
	}
	t.existing[addr], t.nodes = n, append(t.nodes, n)
	return n, nil
}

// orderAs tracks creation order if a header does so for its attributes.
func (m *members[T]) orderAs(h *header.Header) {
	m.info.TracksOrder, m.info.IndexesOrder = h.Flags&header.TracksOrder != 0, h.Flags&header.IndexesOrder != 0
}

// imitate takes from the object that n copies what format.Info has no words for.
func (n *node) imitate(like object) {
	n.attrs.orderAs(like.header)
	if m := like.header.Find(header.Comment); m != nil {
		n.messages = append(n.messages, header.Message{Type: m.Type, Data: m.Data})
	}
}

func (n *node) imitateGroup(ctx context.Context, like object) error {
	n.links.info = message.NotDense()
	m := like.header.Find(header.LinkInfo)
	if m == nil {
		return nil
	}
	info, err := message.ParseLinkInfo(like.file.source.Sizes, m.Data)
	if err != nil || !info.TracksOrder {
		return format.UnlessDamage(err)
	}
	links, err := like.members(ctx)
	n.links.info.TracksOrder, n.links.info.IndexesOrder = true, info.IndexesOrder
	n.links.info.NextOrder, n.orders = int64(len(links)), make(map[string]int64, len(links))
	for i, l := range links {
		n.orders[l.Name] = int64(i)
	}
	return format.UnlessDamage(err)
}

// inherit tracks creation order if the node's group does, as netCDF needs of a file that it is to change.
func (n *node) inherit(group *node) {
	from := group.links.info
	n.links.info.TracksOrder, n.links.info.IndexesOrder = from.TracksOrder, from.IndexesOrder
	n.attrs.info.TracksOrder, n.attrs.info.IndexesOrder = from.TracksOrder, from.IndexesOrder
}
