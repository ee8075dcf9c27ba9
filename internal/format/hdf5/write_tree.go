package hdf5

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

type nodeKind uint8

const (
	groupNode nodeKind = iota
	datasetNode
	typeNode
)

// node is an object that a change has made or met.
type node struct {
	kind  nodeKind
	addr  int64          // of its header; wire.Undefined until something needs it
	old   *header.Header // what the file has at that address, or nil
	count int64          // of the links and other objects that point to it
	contents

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
	to *node
}

func emptyContents() (c contents) {
	c.links.info, c.attrs.info = message.NotDense(), message.NotDense()
	return c
}

func (t *tx) newNode(kind nodeKind) *node {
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
	if err != nil {
		return nil, err
	}
	n := &node{kind: typeNode, addr: addr, old: o.header, count: o.header.Count(), contents: emptyContents()}
	if n.base = &o; o.isGroup() {
		n.kind = groupNode
	} else if o.header.Find(header.Layout) != nil {
		n.kind = datasetNode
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
		return ignoreDamage(err)
	}
	links, err := like.members(ctx)
	n.links.info.TracksOrder, n.links.info.IndexesOrder = true, info.IndexesOrder
	n.links.info.NextOrder, n.orders = int64(len(links)), make(map[string]int64, len(links))
	for i, l := range links {
		n.orders[l.Name] = int64(i)
	}
	return ignoreDamage(err)
}

// ignoreDamage is for reading that only refines a change, or whose damage the caller will meet itself.
func ignoreDamage(err error) error {
	if format.IsDamage(err) {
		return nil
	}
	return err
}

// member is a group's link of a name, or nil.
func (n *node) member(ctx context.Context, name string) (*link, error) {
	if n.kind != groupNode {
		return nil, fmt.Errorf("%w: what should hold %q is not a group", format.ErrNoObject, name)
	}
	if l, ok := n.links.get(name); ok || n.base == nil {
		return l, nil
	}
	l, err := n.base.member(ctx, name)
	if l == nil {
		return nil, err
	}
	return &link{Link: *l}, nil
}

// walker follows one path through the file as the change has left it so far.
type walker struct {
	*tx
	links int
}

// find is the node at a path. The caller holds t.mu.
func (t *tx) find(ctx context.Context, path string) (*node, error) {
	return (&walker{tx: t}).walk(ctx, t.root, path, false)
}

// open starts the change if need be, and finds the node at a path.
func (t *tx) open(ctx context.Context, path string) (*node, error) {
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.find(ctx, path)
}

func (w *walker) walk(ctx context.Context, at *node, path string, makeGroups bool) (*node, error) {
	if strings.HasPrefix(path, "/") {
		at = w.root
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." {
			continue
		}
		l, err := at.member(ctx, name)
		switch {
		case err != nil:
		case l != nil:
			at, err = w.follow(ctx, at, l)
		case makeGroups:
			at, err = w.add(ctx, slot{group: at, name: name}, groupNode)
		default:
			err = fmt.Errorf("%w: %q", format.ErrNoObject, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return at, nil
}

func (w *walker) follow(ctx context.Context, from *node, l *link) (*node, error) {
	switch {
	case l.to != nil:
		return l.to, nil
	case l.Kind == message.HardLink:
		return w.nodeAt(ctx, l.Addr)
	case l.Kind > message.ExternalLink:
		return nil, fmt.Errorf("link %q is of kind %d, which only the program that wrote it can follow", l.Name, l.Kind)
	case l.Kind != message.SoftLink:
		return nil, fmt.Errorf("link %q leads to %q in the file %q; write to that file by its own name", l.Name, l.Target, l.File)
	}
	if w.links++; w.links > maxLinks {
		return nil, errLinkLoop
	}
	return w.walk(ctx, from, l.Target, false)
}

// slot is where a link goes.
type slot struct {
	group *node
	name  string
	taken *link // what it replaces, or nil
}

// vacancy makes the groups above a path, and checks that a link may go there.
func (t *tx) vacancy(ctx context.Context, where string) (at slot, err error) {
	if isRoot(where) {
		return at, errors.New("the root of an HDF5 file is always a group; add a name to the location, as in FILE.h5/data")
	}
	if strings.Contains(where, "\x00") {
		return at, errors.New("a name in HDF5 cannot have a NUL")
	}
	dir, name := path.Split(path.Clean(where))
	if at.group, err = (&walker{tx: t}).walk(ctx, t.root, dir, true); err != nil {
		return at, err
	}
	if at.taken, err = at.group.member(ctx, name); at.taken != nil && !t.opts.Overwrite {
		err = errExists
	}
	at.name = name
	return at, err
}

// create makes an empty object. One that replaces another of its kind takes over
// its header, so that other links, and references, lead to the new one. A named
// type does not, since datasets and attributes still need the old.
func (t *tx) create(ctx context.Context, path string, kind nodeKind) (*node, error) {
	if !isRoot(path) {
		if err := t.start(ctx); err != nil {
			return nil, err
		}
	} else if kind == groupNode {
		return nil, format.Markf(fs.ErrExist, "the root group can be replaced only by the first step of a change")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	at, err := t.vacancy(ctx, path)
	if err != nil {
		return nil, err
	}
	if at.taken == nil || at.taken.Kind != message.HardLink || kind == typeNode {
		return t.add(ctx, at, kind)
	}
	n, err := (&walker{tx: t}).follow(ctx, at.group, at.taken)
	if err = ignoreDamage(err); err != nil {
		return nil, err
	}
	if n == nil || n.kind != kind || n == t.root || n == at.group {
		return t.add(ctx, at, kind)
	}
	err = t.empty(ctx, n)
	n.contents, n.changed = emptyContents(), true
	n.inherit(at.group)
	return n, err
}

// inherit tracks creation order if the node's group does, as netCDF needs of a file that it is to change.
func (n *node) inherit(group *node) {
	from := group.links.info
	n.links.info.TracksOrder, n.links.info.IndexesOrder = from.TracksOrder, from.IndexesOrder
	n.attrs.info.TracksOrder, n.attrs.info.IndexesOrder = from.TracksOrder, from.IndexesOrder
}

func (t *tx) add(ctx context.Context, at slot, kind nodeKind) (*node, error) {
	n := t.newNode(kind)
	n.inherit(at.group)
	return n, t.attach(ctx, at, &link{to: n})
}

// attach puts a link in a slot.
func (t *tx) attach(ctx context.Context, at slot, l *link) error {
	g, info := at.group, &at.group.links.info
	l.Name, l.UTF8, l.HasOrder = at.name, message.NeedsUTF8(at.name), info.TracksOrder
	if order, copied := g.orders[l.Name]; at.taken != nil {
		l.Order = at.taken.Order
	} else if copied {
		l.Order = order
	} else {
		l.Order, info.NextOrder = info.NextOrder, info.NextOrder+1
	}
	if l.to != nil {
		l.to.count++
	}
	g.links.set(l.Name, l)
	if g.changed = true; at.taken == nil {
		return nil
	}
	return t.unlink(ctx, at.taken)
}

// unlink counts off a link that is gone.
func (t *tx) unlink(ctx context.Context, l *link) error {
	if l.to != nil {
		return t.release(ctx, l.to)
	}
	if l.Kind != message.HardLink {
		return nil
	}
	return t.releaseAt(ctx, l.Addr)
}

// releaseAt is release for an object in the file. Damage leaves a count too high,
// which only keeps libhdf5 from reusing some space.
func (t *tx) releaseAt(ctx context.Context, addr int64) error {
	n, err := t.nodeAt(ctx, addr)
	if err != nil {
		return ignoreDamage(err)
	}
	return t.release(ctx, n)
}

func (t *tx) release(ctx context.Context, n *node) error {
	if n.count--; n.count != 0 {
		return nil
	}
	return t.empty(ctx, n)
}

// empty counts off all that an object points to.
func (t *tx) empty(ctx context.Context, n *node) error {
	links := n.links.list
	if n.base != nil && n.kind == groupNode {
		old, err := n.base.members(ctx)
		if ignoreDamage(err) != nil {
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
	if n.base == nil {
		return nil
	}
	if m := n.base.header.Find(header.Datatype); m != nil && m.Flags&header.Shared != 0 {
		if err := t.releaseType(ctx, m.Data); err != nil {
			return err
		}
	}
	attrs, err := n.base.attributes(ctx)
	for _, a := range attrs {
		if _, replaced := n.attrs.get(a.Name); !replaced && a.SharedType && err == nil {
			err = t.releaseType(ctx, a.Type)
		}
	}
	return ignoreDamage(err)
}

// releaseType counts off a use of the named type, if any, that a shared message points to.
func (t *tx) releaseType(ctx context.Context, shared []byte) error {
	at, err := message.ParseShared(t.sink.Sizes, shared)
	if err != nil || at.HeapID != nil {
		return ignoreDamage(err)
	}
	return t.releaseAt(ctx, at.Addr)
}
