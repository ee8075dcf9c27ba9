package object

import (
	"context"
	"iter"
	"path"

	"github.com/ndslab/ndslab/internal/format"
)

// Group is an open group: objects by name.
type Group struct {
	*Handle
	Listing format.Group
}

// LinkKind says how a link names its target.
type LinkKind = format.LinkKind

// The kinds of link.
const (
	HardLink     = format.Hard     // the object itself
	SoftLink     = format.Soft     // a path in the same container
	ExternalLink = format.External // a path in another container
)

// Link is a member of a group.
type Link struct {
	Name   string
	Kind   LinkKind
	Target string // the path that a soft or external link holds
	File   string // the container that an external link names
}

func PublicLink(l format.Link) Link {
	return Link{Name: l.Name, Kind: l.Kind, Target: l.Target, File: l.File}
}

// Links lists the members, without opening them.
func (g *Group) Links(ctx context.Context) ([]Link, error) {
	return Ask(g.Handle, func() ([]Link, error) {
		stored, err := g.Listing.Links(ctx)
		links := make([]Link, len(stored))
		for i, l := range stored {
			links[i] = PublicLink(l)
		}
		return links, err
	})
}

// Open follows links to the object at a path, which starts at g unless it starts with a slash.
func (g *Group) Open(ctx context.Context, name string) (Object, error) {
	if !path.IsAbs(name) {
		name = path.Join(g.Name, name)
	}
	return Ask(g.Handle, func() (Object, error) { return g.Container.Find(ctx, path.Clean(name)) })
}

// Follow opens one of g's members.
func (g *Group) Follow(ctx context.Context, link format.Link) (obj Object, err error) {
	where := MemberPath(g.Name, link.Name)
	err = Guard(g.Container.Target.File, where, func() error {
		found, err := g.Listing.Open(ctx, link)
		if err == nil {
			obj, err = g.Container.wrap(found, where)
		}
		return err
	})
	return obj, err
}

// MaxDepth is how deep the groups of a tree may nest.
const MaxDepth = 1000

// Entry is one link of a tree.
type Entry struct {
	Path  string // inside the container
	Depth int    // 1 for a member of the group that is walked
	Last  bool   // it is the last member of its group
	Link  Link
	// Object is what a hard link leads to. It is closed when the walk goes on.
	Object Object
	// SameAs is the path under which the walk has already met Object. It does not enter such a group again.
	SameAs string
	// Err is why the object could not be opened, or its members listed.
	Err error
}

// Walk yields the links beneath g, each group before its members. It does not
// follow soft or external links. One unreadable object does not end it.
func (g *Group) Walk(ctx context.Context) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		links, err := g.StoredLinks(ctx)
		if err != nil || !g.Container.retain() {
			yield(Entry{Path: g.Name, Err: g.Use(func() error { return err })})
			return
		}
		defer func() { _ = g.Container.release() }() // it was only read
		w := walker{yield: yield, seen: map[string]string{g.Stored.ID(): g.Name}}
		w.walk(ctx, g, links, 1)
	}
}

func (g *Group) StoredLinks(ctx context.Context) ([]format.Link, error) {
	return Ask(g.Handle, func() ([]format.Link, error) { return g.Listing.Links(ctx) })
}

type walker struct {
	yield func(Entry) bool
	seen  map[string]string
}

func (w walker) walk(ctx context.Context, g *Group, links []format.Link, depth int) bool {
	for i, link := range links {
		e := Entry{Path: MemberPath(g.Name, link.Name), Depth: depth, Last: i == len(links)-1, Link: PublicLink(link)}
		if e.Err = context.Cause(ctx); e.Err != nil {
			w.yield(e)
			return false
		}
		if link.Kind == HardLink {
			e.Object, e.Err = g.Follow(ctx, link)
		}
		if !w.visit(ctx, e) {
			return false
		}
	}
	return true
}

func (w walker) visit(ctx context.Context, e Entry) bool {
	if e.Object == nil {
		return w.yield(e)
	}
	defer e.Object.Close()
	id := e.Object.Base().Stored.ID()
	if e.SameAs = w.seen[id]; e.SameAs == "" {
		w.seen[id] = e.Path
	}
	group, ok := e.Object.(*Group)
	if !ok || e.SameAs != "" {
		return w.yield(e)
	}
	var links []format.Link
	if links, e.Err = group.StoredLinks(ctx); e.Depth >= MaxDepth {
		links, e.Err = nil, group.Fail(ErrTooDeep)
	}
	return w.yield(e) && w.walk(ctx, group, links, e.Depth+1)
}

var ErrTooDeep = format.Markf(ErrLimit, "groups nest more than %d deep", MaxDepth)
