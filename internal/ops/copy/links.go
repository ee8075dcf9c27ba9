package copy

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/internal/ops/diff"
	"github.com/ndslab/ndslab/internal/ops/sources"
	"github.com/ndslab/ndslab/nd"
)

// restoreLink makes a member that stands in for a link that link again. If other programs
// have since changed either it or the target, the record is stale, and the member is copied.
func (c *copier) restoreLink(ctx context.Context, g *object.Group, stored, link format.Link, to string) error {
	plain := func() error { return c.declareMember(ctx, g, stored, to) }
	member, err := g.Follow(ctx, stored)
	if err != nil {
		return plain()
	}
	defer member.Close()
	var target object.Object
	kept := link
	if link.Kind == object.ExternalLink {
		if target, err = c.openExternal(ctx, link); target == nil && format.UnlessDamage(err) == nil {
			// The cells may be all that is left of that file. A later copy may find it.
			c.records[g.Name] = append(c.records[g.Name], link)
			return plain()
		}
	} else if at := convention.TargetOf(g.Name, link); c.standsFor(at, member.Path()) && !c.loops(ctx, at) {
		if rest, _ := object.Beneath(at, c.source.Path()); link.Kind == object.HardLink || path.IsAbs(link.Target) {
			kept.Target = c.tx.Path(rest)
		}
		target, err = g.Container.Find(ctx, at)
	}
	same := false
	if target != nil {
		defer target.Close()
		same, err = diff.Identical(ctx, c.job, member, target)
	}
	if err = format.UnlessDamage(err); err != nil {
		return err
	} else if !same || link.Kind == object.ExternalLink && c.choice.omits(member.Path()) != "" {
		return plain()
	}
	if linked, err := c.tryLink(ctx, to, kept); linked || err != nil {
		return err
	}
	return c.standIn(g, kept, plain)
}

// standIn declares a copy of a link's target in its place, and records the link.
func (c *copier) standIn(g *object.Group, link format.Link, declare func() error) error {
	if c.standingIn {
		return declare()
	}
	c.standingIn = true
	defer func() { c.standingIn = false }()
	c.records[g.Name] = append(c.records[g.Name], link)
	return declare()
}

// standsFor reports whether the copy holds at target just what it would hold at the path of a link to that.
func (c *copier) standsFor(target, link string) bool {
	_, inside := object.Beneath(target, c.source.Path())
	return inside && !c.choice.skips(target) && c.choice.omits(target) == c.choice.omits(link)
}

// loops reports whether the recorded links on the way to a path never come to an end.
func (c *copier) loops(ctx context.Context, at string) bool {
	const most = 64
	group, names := "/", strings.Split(at[1:], "/")
	for followed := 0; len(names) > 0; {
		link, recorded := c.recorded[group][names[0]]
		if !recorded || link.Kind == object.ExternalLink {
			group, names = path.Join(group, names[0]), names[1:]
		} else if followed++; followed > most || ctx.Err() != nil {
			return true
		} else {
			group, names = "/", append(strings.Split(convention.TargetOf(group, link)[1:], "/"), names[1:]...)
		}
	}
	return false
}

// openExternal opens what an external link would lead to from the destination. It
// gives nil if the source lies in another store, and so may name no file of this one.
func (c *copier) openExternal(ctx context.Context, link format.Link) (object.Object, error) {
	from, to := c.source.Base().Container.Target.Place, c.tx.Target.Place
	if from.Store.Traits().Root != to.Store.Traits().Root {
		return nil, nil
	}
	o, file := c.tx.Options, link.File
	if o.Store, o.Key = to.Store, nil; !path.IsAbs(file) {
		file = path.Join(path.Dir(to.Name), file)
	}
	t, err := locate.Find(ctx, file, o)
	if err != nil {
		return nil, context.Cause(ctx)
	}
	if same, err := sources.SameContainer(ctx, t.Place, to); same || err != nil {
		return nil, err
	}
	t.Path = path.Join("/", link.Target)
	return object.OpenTarget(ctx, t, o)
}

// checkExternal refuses a relative external link that would lead to other data from the destination's folder.
func (c *copier) checkExternal(ctx context.Context, g *object.Group, link format.Link) error {
	from, to := g.Container.Target.Place, c.tx.Target.Place
	if link.Kind != object.ExternalLink || path.IsAbs(link.File) || path.Dir(from.Name) == path.Dir(to.Name) {
		return nil
	}
	there, err := c.openExternal(ctx, link)
	if there == nil {
		return format.UnlessDamage(err)
	}
	defer there.Close()
	from.Name = path.Join(path.Dir(from.Name), link.File)
	if same, err := sources.SameContainer(ctx, from, there.Base().Container.Target.Place); same || err != nil {
		return format.UnlessDamage(err)
	}
	here, err := g.Follow(ctx, link)
	if err != nil {
		return format.UnlessDamage(err)
	}
	defer here.Close()
	if same, err := diff.Identical(ctx, c.job, here, there); same || err != nil {
		return err
	}
	return g.Fail(fmt.Errorf("from the copy's folder, the external link %q would lead to another %s, which holds other data; "+
		"copy to another folder, or leave the link out", link.Name, link.File))
}

// keptLink is the soft or external link that stands for one in the copy. A soft
// link to something outside the copied tree would dangle there, so it has none.
func (c *copier) keptLink(ctx context.Context, g *object.Group, link format.Link) (format.Link, bool) {
	at := object.MemberPath(g.Name, link.Name)
	if link.Kind != object.SoftLink {
		// Where a format has no links, this names a container that the links of no other could open.
		portable := g.Capabilities().Links || g.Format() == c.tx.Target.Format.Name()
		return link, link.Kind == object.ExternalLink && portable && c.choice.omits(at) == ""
	}
	target := convention.TargetOf(g.Name, link)
	if !c.standsFor(target, at) {
		_, err := g.Listing.Open(ctx, link)
		return link, errors.Is(err, object.ErrNoObject)
	}
	return c.moved(link), true
}

// moved is a link with its target where the copy puts that, if it is a soft link into the tree from the root.
func (c *copier) moved(link format.Link) format.Link {
	rest, inside := object.Beneath(path.Clean(link.Target), c.source.Path())
	if link.Kind == object.SoftLink && inside && path.IsAbs(link.Target) && c.source.Path() != c.tx.Target.Path {
		link.Target = c.tx.Path(rest)
	}
	return link
}

// keepDangling makes a link that leads nowhere, or records it if the destination has no links.
func (c *copier) keepDangling(ctx context.Context, g *object.Group, link format.Link, to string) error {
	linked, err := c.tryLink(ctx, to, format.Link{Name: link.Name, Kind: link.Kind, Target: link.Target, File: link.File})
	if !linked && err == nil {
		c.records[g.Name] = append(c.records[g.Name], convention.Dangling(link))
	}
	return err
}

// restoreLinks restores the recorded links that wait.
func (c *copier) restoreLinks() error {
	for ; len(c.restores) > 0; c.restores = c.restores[1:] { // a stale one may add more
		if err := c.restores[0](); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) tryLink(ctx context.Context, to string, link format.Link) (linked bool, err error) {
	if err = c.tx.Link(ctx, to, link, false); errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	return err == nil, err
}

// moveRefs points the references among copied cells at the copies of their targets.
func (c *copier) moveRefs(ctx context.Context, cells nd.Array) error {
	return convention.ChangeRefs(cells, func(target string) (string, error) {
		switch {
		case path.IsAbs(target):
		case convention.IsUnnamed(target) && !c.inPlace:
			return c.placeUnnamed(ctx, target)
		case c.source.Format() != c.tx.Target.Format.Name():
			return "", format.Unsupportedf("it refers to %s, in another file, and no copy back could restore that", target)
		default:
			return target, nil
		}
		if rest, ok := object.Beneath(target, c.source.Path()); ok && !c.choice.skips(target) {
			return c.tx.Path(rest), nil
		}
		// It may have another name, inside the tree.
		if found, err := c.source.Base().Container.Lookup(ctx, target); err == nil && c.placed[found.ID()].to != "" {
			return c.placed[found.ID()].to, nil
		}
		if c.inPlace {
			return target, nil
		}
		return "", format.Unsupportedf("it refers to %s, which is not part of the copy", target)
	})
}
