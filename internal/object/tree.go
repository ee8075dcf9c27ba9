package object

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// tree is a container as a transaction has left it so far: the objects that it has met or
// made, over those that are stored. It checks each step, and lists the changes for the format.
type tree struct {
	store   format.Tx
	caps    format.Capabilities
	root    *entry // nil until it is known
	nodes   map[format.Node]*node
	changes []format.Change
	undo    []func() // of the step under way
}

// node is an object. Several entries may lead to it.
type node struct {
	handle format.Node
	kind   format.Kind
	origin string // the path at which it is stored; empty if it is new

	entries map[string]*entry // of a group, by name
	attrs   []format.Attr     // those that are set; one with no Value.Type is removed
	array   *array            // set once a dense array is being written
	like    format.Object     // what a new named type copies
	stored  func() (format.Object, error)
}

// entry is a name in a group.
type entry struct {
	link    format.Link
	node    *node // nil unless the link is hard
	gone    bool
	changed bool // it differs from what is stored
}

// array is the one writer of a dense array.
type array struct {
	*dense.Writer
	cells    format.ArrayWriter
	replaced bool
}

// slot is where an entry goes. The root's has no group.
type slot struct {
	group *node
	name  string
}

func (s slot) stored() format.Slot {
	if s.group == nil {
		return format.Slot{}
	}
	return format.Slot{Group: s.group.handle, Name: s.name}
}

func (e *entry) handle() format.Node {
	if e.node == nil {
		return nil
	}
	return e.node.handle
}

// atomically runs a step, and takes back what it has done if it fails.
func (t *tree) atomically(step func() error) error {
	changes := len(t.changes)
	err := exec.Guard(step)
	if err != nil {
		for _, undo := range slices.Backward(t.undo) {
			undo()
		}
		t.changes = t.changes[:changes]
	}
	t.undo = nil
	return err
}

// assign sets a variable, until the step is taken back.
func assign[T any](t *tree, variable *T, value T) {
	old := *variable
	t.undo = append(t.undo, func() { *variable = old })
	*variable = value
}

func (t *tree) record(ctx context.Context, c format.Change) error {
	if err := t.store.Prepare(ctx, &c); err != nil {
		return err
	}
	t.changes = append(t.changes, c)
	return nil
}

// known is what the tree already has in a slot, or nil.
func (t *tree) known(at slot) *entry {
	if at.group == nil {
		return t.root
	}
	return at.group.entries[at.name]
}

func (t *tree) remember(at slot, e *entry) {
	switch {
	case at.group == nil:
		t.root = e
	case at.group.entries == nil:
		at.group.entries = map[string]*entry{at.name: e}
	default:
		at.group.entries[at.name] = e
	}
}

// set changes a slot, until the step is taken back.
func (t *tree) set(at slot, e entry) {
	old := t.known(at)
	t.undo = append(t.undo, func() { t.remember(at, old) })
	e.changed, e.link.Name = true, at.name
	t.remember(at, &e)
}

// entry is what a slot holds, or nil.
func (t *tree) entry(ctx context.Context, at slot) (*entry, error) {
	if e := t.known(at); e != nil && !e.gone {
		return e, nil
	} else if e != nil || at.group != nil && at.group.origin == "" {
		return nil, nil
	}
	link, handle, err := t.store.Member(ctx, at.stored())
	if errors.Is(err, ErrNoObject) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	e := &entry{link: link}
	if handle != nil {
		e.node = t.storedNode(ctx, handle, at)
	}
	t.remember(at, e)
	return e, nil
}

func (t *tree) storedNode(ctx context.Context, handle format.Node, at slot) *node {
	if n := t.nodes[handle]; n != nil {
		return n
	}
	n := &node{handle: handle, kind: handle.Kind(), origin: "/"}
	if at.group != nil {
		n.origin = MemberPath(at.group.origin, at.name)
	}
	ctx = context.WithoutCancel(ctx) // the object outlives this step
	n.stored = sync.OnceValues(func() (format.Object, error) { return handle.Stored(ctx) })
	t.nodes[handle] = n
	return n
}

// maxLinks is how many soft links one path may go through.
const maxLinks = 64

// walk follows one path through the tree.
type walk struct {
	*tree
	makes bool    // missing groups are made
	links int     // soft ones followed so far
	way   []*node // the groups passed
}

// outside is the error of a path that leaves the container.
type outside struct{ link format.Link }

func (o outside) Error() string {
	return fmt.Sprintf("link %q leads to %q in %q; write to that by its own name", o.link.Name, o.link.Target, o.link.File)
}

func (outside) Is(kind error) bool { return kind == errors.ErrUnsupported }

// absent is the error of a slot in a group that holds nothing.
type absent struct{ slot }

func (a absent) Error() string { return fmt.Sprintf("%v: %q", ErrNoObject, a.name) }
func (absent) Unwrap() error   { return ErrNoObject }

// find is the object at a path.
func (t *tree) find(ctx context.Context, where string) (*node, error) {
	return (&walk{tree: t}).to(ctx, nil, where)
}

// to follows a path from a group, or with none from the root.
func (w *walk) to(ctx context.Context, from *node, where string) (n *node, err error) {
	if n = from; n == nil || path.IsAbs(where) {
		if n, err = w.enter(ctx, slot{}); err != nil {
			return nil, err
		}
	}
	for name := range strings.SplitSeq(where, "/") {
		if name == "" || name == "." {
			continue
		}
		if err := n.holdsMembers(name); err != nil {
			return nil, err
		}
		if n, err = w.enter(ctx, slot{n, name}); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (n *node) holdsMembers(name string) error {
	if n.kind == format.NoKind {
		if _, err := n.stored(); err != nil {
			return err
		}
	}
	if n.kind != format.GroupKind {
		return format.Markf(ErrNoObject, "what should hold %q is an array or a type, and not a group", name)
	}
	return nil
}

func (w *walk) enter(ctx context.Context, at slot) (n *node, err error) {
	e, err := w.entry(ctx, at)
	switch {
	case err != nil:
	case e == nil && w.makes:
		n, _, err = w.create(ctx, at, format.Draft{Kind: format.GroupKind, Clash: format.Merge, Implied: true})
	case e == nil && at.group == nil:
		err = errNoFile
	case e == nil:
		err = absent{at}
	case e.node != nil:
		n = e.node
	case e.link.Kind != format.Soft:
		err = outside{e.link}
	case w.links >= maxLinks:
		err = format.Markf(ErrLimit, "more than %d soft links lie on the way; they may form a loop", maxLinks)
	default:
		inner := walk{tree: w.tree, links: w.links + 1}
		n, err = inner.to(ctx, at.group, e.link.Target)
		w.links, w.way = inner.links, append(w.way, inner.way...)
	}
	w.way = append(w.way, n)
	return n, err
}

// slotOf is the slot that a clean path names.
func (w *walk) slotOf(ctx context.Context, where string) (slot, error) {
	if where == "/" {
		return slot{}, nil
	}
	dir, name := path.Split(where)
	group, err := w.to(ctx, nil, dir)
	if err == nil {
		err = group.holdsMembers(name)
	}
	return slot{group, name}, err
}
