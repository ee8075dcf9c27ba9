package ndslab

import (
	"context"
	"iter"

	"github.com/ndslab/ndslab/internal/object"
)

// Group is an open group: objects by name.
type Group struct{ object.Public }

// OpenGroup is [Open] for a group.
func OpenGroup(ctx context.Context, location string, opts *Options) (*Group, error) {
	g, err := object.OpenGroup(ctx, location, opts.inner())
	if err != nil {
		return nil, err
	}
	return &Group{object.Publish(g)}, nil
}

func (g *Group) group() *object.Group { return object.Of(g).(*object.Group) }

// LinkKind says how a link names its target.
type LinkKind = object.LinkKind

// The kinds of link.
const (
	HardLink     = object.HardLink     // the object itself
	SoftLink     = object.SoftLink     // a path in the same container
	ExternalLink = object.ExternalLink // a path in another container
)

// Link is a member of a group, with a Name and a Kind. A soft or external link holds
// the path Target, and an external one names the container File.
type Link = object.Link

// Links lists the members, without opening them.
func (g *Group) Links(ctx context.Context) ([]Link, error) { return g.group().Links(ctx) }

// Open follows links to the object at a path, which starts at g unless it starts with a slash.
func (g *Group) Open(ctx context.Context, name string) (Object, error) {
	return publish(g.group().Open(ctx, name))
}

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
		for e := range g.group().Walk(ctx) {
			obj, _ := publish(e.Object, nil)
			if !yield(Entry{Path: e.Path, Depth: e.Depth, Last: e.Last, Link: e.Link, Object: obj, SameAs: e.SameAs, Err: e.Err}) {
				return
			}
		}
	}
}
