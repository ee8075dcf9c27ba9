package ndslab

import (
	"context"
	"iter"
	"path"

	"github.com/ndslab/ndslab/internal/format"
)

// Group is an open group: objects by name.
type Group struct {
	*object
	group format.Group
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

func publicLink(l format.Link) Link {
	return Link{Name: l.Name, Kind: l.Kind, Target: l.Target, File: l.File}
}

// Links lists the members, without opening them.
func (g *Group) Links(ctx context.Context) ([]Link, error) {
	return ask(g.object, func() ([]Link, error) {
		stored, err := g.group.Links(ctx)
		links := make([]Link, len(stored))
		for i, l := range stored {
			links[i] = publicLink(l)
		}
		return links, err
	})
}

// Open follows links to the object at a path, which starts at g unless it starts with a slash.
func (g *Group) Open(ctx context.Context, name string) (Object, error) {
	if !path.IsAbs(name) {
		name = path.Join(g.path, name)
	}
	return ask(g.object, func() (Object, error) { return g.container.lookup(ctx, path.Clean(name)) })
}

// follow opens one of g's members.
func (g *Group) follow(ctx context.Context, link format.Link) (obj Object, err error) {
	where := memberPath(g.path, link.Name)
	err = guard(g.container.target.File, where, func() error {
		found, err := g.group.Open(ctx, link)
		if err == nil {
			obj, err = g.container.wrap(found, where)
		}
		return err
	})
	return obj, err
}

// memberPath is not path.Join, which would act on a member named "..".
func memberPath(group, name string) string {
	if group == "/" {
		return group + name
	}
	return group + "/" + name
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
		links, err := g.storedLinks(ctx)
		if err != nil || !g.container.retain() {
			yield(Entry{Path: g.path, Err: g.use(func() error { return err })})
			return
		}
		defer func() { _ = g.container.release() }() // it was only read
		w := walker{yield: yield, seen: map[string]string{g.stored.ID(): g.path}}
		w.walk(ctx, g, links, 1)
	}
}

func (g *Group) storedLinks(ctx context.Context) ([]format.Link, error) {
	return ask(g.object, func() ([]format.Link, error) { return g.group.Links(ctx) })
}

type walker struct {
	yield func(Entry) bool
	seen  map[string]string
}

func (w walker) walk(ctx context.Context, g *Group, links []format.Link, depth int) bool {
	for i, link := range links {
		e := Entry{Path: memberPath(g.path, link.Name), Depth: depth, Last: i == len(links)-1, Link: publicLink(link)}
		if e.Err = context.Cause(ctx); e.Err != nil {
			w.yield(e)
			return false
		}
		if link.Kind == HardLink {
			e.Object, e.Err = g.follow(ctx, link)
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
	id := e.Object.base().stored.ID()
	if e.SameAs = w.seen[id]; e.SameAs == "" {
		w.seen[id] = e.Path
	}
	group, ok := e.Object.(*Group)
	if !ok || e.SameAs != "" {
		return w.yield(e)
	}
	var links []format.Link
	if links, e.Err = group.storedLinks(ctx); e.Depth >= MaxDepth {
		links, e.Err = nil, group.fail(errTooDeep)
	}
	return w.yield(e) && w.walk(ctx, group, links, e.Depth+1)
}

var errTooDeep = format.Markf(ErrLimit, "groups nest more than %d deep", MaxDepth)
