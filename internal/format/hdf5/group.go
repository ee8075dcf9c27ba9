package hdf5

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
)

// maxLinks is how many soft and external links one path may lead through. libhdf5 allows 16.
const maxLinks = 64

// group is a format.Group. The Tag of each of its links is a *message.Link.
type group struct{ object }

// Links implements format.Group. As in h5py, they come in order of creation if
// the group tracks that, and otherwise of name.
func (g *group) Links(ctx context.Context) ([]format.Link, error) {
	stored, err := g.members(ctx)
	if err = g.confirmMembers(ctx, stored, err); err != nil {
		return nil, err
	}
	links := make([]format.Link, len(stored))
	for i := range stored {
		l := &stored[i]
		links[i] = format.Link{Name: l.Name, Tag: l}
		switch l.Kind {
		case message.SoftLink:
			links[i].Kind, links[i].Target = format.Soft, l.Target
		case message.ExternalLink:
			links[i].Kind, links[i].Target, links[i].File = format.External, l.Target, l.File
		}
	}
	return links, nil
}

// members lists the links of a group, in the order of [group.Links].
func (o object) members(ctx context.Context) ([]message.Link, error) {
	store, err := o.linkStore(ctx)
	if err != nil {
		return nil, err
	}
	links, err := store.all(ctx)
	slices.SortFunc(links, func(a, b message.Link) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), strings.Compare(a.Name, b.Name))
	})
	for _, l := range links {
		if l.Name == "" || l.Name == "." || strings.Contains(l.Name, "/") {
			return nil, format.Corruptf("a group has a member named %q", l.Name)
		}
	}
	return links, err
}

// Open implements format.Group.
func (g *group) Open(ctx context.Context, link format.Link) (format.Object, error) {
	return g.opened(ctx, func(from object) (object, error) {
		if stored, ok := link.Tag.(*message.Link); ok && from.file == g.file {
			return new(resolver).follow(ctx, from, stored)
		}
		return new(resolver).walk(ctx, from, link.Name)
	})
}

// Details implements format.Object.
func (g *group) Details(context.Context) ([]format.Detail, error) {
	details := g.details()
	if f := g.file; g.header.Addr == f.super.Root {
		details = append(details, format.Detail{Name: "superblock version", Value: f.super.Version})
		if f.source.Base > 0 {
			details = append(details, format.Detail{Name: "user block", Value: f.source.Base})
		}
	}
	return details, nil
}

// lookup follows a path from the file's root.
func (f *file) lookup(ctx context.Context, path string) (object, error) {
	return new(resolver).walk(ctx, object{file: f}, "/"+path)
}

// resolver follows one path, and counts the links on the way.
type resolver struct{ links int }

func (r *resolver) walk(ctx context.Context, at object, path string) (_ object, err error) {
	if strings.HasPrefix(path, "/") {
		if at, err = at.file.object(ctx, at.file.super.Root); err != nil {
			return object{}, err
		}
		at.path = "/"
	}
	parent := "/"
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." {
			continue
		}
		if !at.isGroup() {
			return object{}, fmt.Errorf("%w: %q is not a group", format.ErrNoObject, parent)
		}
		link, err := at.member(ctx, name)
		if err != nil {
			return object{}, err
		}
		if link == nil {
			return object{}, fmt.Errorf("%w: %q", format.ErrNoObject, name)
		}
		if at, err = r.follow(ctx, at, link); err != nil {
			return object{}, err
		}
		parent = name
	}
	return at, nil
}

// member is the link of a group that has a name, or nil.
func (o object) member(ctx context.Context, name string) (*message.Link, error) {
	store, err := o.linkStore(ctx)
	if err != nil {
		return nil, err
	}
	return store.find(ctx, name)
}

var errLinkLoop = format.Markf(format.ErrLimit, "the path leads through more than %d links, which may form a cycle", maxLinks)

func (r *resolver) follow(ctx context.Context, from object, l *message.Link) (o object, err error) {
	if l.Kind == message.HardLink {
		if o, err = from.file.object(ctx, l.Addr); from.path != "" {
			o.path = strings.TrimSuffix(from.path, "/") + "/" + l.Name
		}
		return o, err
	}
	if r.links++; r.links > maxLinks {
		return object{}, errLinkLoop
	}
	first := r.links == 1
	switch l.Kind {
	case message.SoftLink:
		o, err = r.walk(ctx, from, l.Target)
	case message.ExternalLink:
		if o.file, err = from.file.linked(ctx, l.File); err == nil {
			if o, err = r.walk(ctx, o, "/"+l.Target); err != nil && r.links <= maxLinks {
				err = fmt.Errorf("file %q: %w", l.File, err)
			}
		}
	default:
		return object{}, format.Unsupportedf("link %q is of kind %d, which only the program that wrote it can follow", l.Name, l.Kind)
	}
	if err != nil && (first || r.links <= maxLinks) { // a cycle is named once
		err = fmt.Errorf("link %.200q to %.200q: %w", l.Name, l.Target, err)
	}
	return o, err
}
