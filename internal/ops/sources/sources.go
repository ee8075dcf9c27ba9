// Package sources keeps a job from replacing what it reads.
package sources

import (
	"context"
	"fmt"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/storage"
)

// Guard refuses a destination that would replace anything that a job reads.
type Guard struct {
	dst     locate.Target
	options locate.Options
	exists  bool            // there is an object at dst
	doomed  map[string]bool // the IDs of that object and of those beneath it
}

func NewGuard(ctx context.Context, dst locate.Target, o locate.Options) *Guard {
	g := &Guard{dst: dst, options: o, doomed: map[string]bool{}}
	if !dst.Exists || !o.Overwrite {
		return g
	}
	if dst.Path == "/" { // all of it goes, so names are enough
		g.exists = true
		return g
	}
	obj, err := object.OpenWithOrWithoutKey(ctx, dst, o)
	if g.exists = err == nil; !g.exists {
		return g
	}
	defer obj.Close()
	g.doomed[obj.Base().Stored.ID()] = true
	if group, ok := obj.(*object.Group); ok {
		for e := range group.Walk(ctx) {
			if e.Object != nil {
				g.doomed[e.Object.Base().Stored.ID()] = true
			}
		}
	}
	return g
}

// SpareAt is spare for an object that may be too damaged to open.
func (g *Guard) SpareAt(ctx context.Context, src locate.Target, o locate.Options) error {
	if obj, err := object.OpenTarget(ctx, src, o); err == nil {
		defer obj.Close()
		return g.Spare(ctx, obj)
	}
	return g.spareName(ctx, src)
}

func (g *Guard) spareName(ctx context.Context, src locate.Target) error {
	replaced, err := g.replaces(ctx, src.Place.Store, format.Source{File: src.Place.Name, Path: src.Path})
	if replaced {
		return g.fail("this is, or holds, the source %s", src.File+strings.TrimSuffix(src.Path, "/"))
	}
	return err
}

// Spare refuses if the destination is, or holds, an object or anything that reading all of it reaches.
func (g *Guard) Spare(ctx context.Context, obj object.Object) error {
	if err := g.spareName(ctx, obj.Base().Container.Target); err != nil {
		return err
	}
	if !g.options.Overwrite {
		return nil
	}
	// What is no container may still be a file of raw cells.
	if _, err := g.dst.Place.Store.Stat(ctx, g.dst.Place.Name); err != nil && !g.dst.Exists {
		return nil //nolint:nilerr // it is missing, or writing it will say what is wrong
	}
	return g.spareTree(ctx, obj.Base().Container, obj.Path(), obj, map[string]bool{})
}

// SpareBehind is Spare for a job that may replace the object itself, since its user has named that on both sides.
func (g *Guard) SpareBehind(ctx context.Context, obj object.Object) error {
	from := obj.Base().Container.Target.Place
	if itself, err := g.replaces(ctx, from.Store, format.Source{File: from.Name, Path: obj.Path()}); itself || err != nil || !g.options.Overwrite {
		return err
	}
	return g.spareTree(ctx, obj.Base().Container, obj.Path(), obj, map[string]bool{})
}

// spareTree checks the member at a path. obj is nil if that cannot be opened.
func (g *Guard) spareTree(ctx context.Context, c *object.Container, at string, obj object.Object, seen map[string]bool) error {
	from := c.Target.Place
	var inputs []format.Source
	err := object.Guard(c.Target.File, at, func() (err error) {
		inputs, err = c.Sources(ctx, at)
		return err
	})
	if err != nil {
		return err
	}
	for _, s := range append(inputs, format.Source{File: from.Name, Path: at}) {
		if replaced, err := g.replaces(ctx, from.Store, s); err != nil {
			return err
		} else if replaced {
			return g.fail("the source %s reads from this file, in a part that the job would replace", c.Target.File+at)
		}
	}
	group, ok := obj.(*object.Group)
	if !ok || seen[group.Stored.ID()] || strings.Count(at, "/") > object.MaxDepth {
		return nil
	}
	seen[group.Stored.ID()] = true
	links, err := group.StoredLinks(ctx)
	if err != nil {
		return format.UnlessDamage(err)
	}
	for _, link := range links {
		member, err := group.Follow(ctx, link)
		if err = format.UnlessDamage(err); err == nil {
			err = g.spareTree(ctx, c, object.MemberPath(at, link.Name), member, seen)
		}
		if member != nil {
			_ = member.Close() // it was only read
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaces reports whether the destination is, or holds, a source under any spelling.
func (g *Guard) replaces(ctx context.Context, store storage.Store, s format.Source) (bool, error) {
	to := g.dst.Place
	// An object that is a folder may be reached by another name than its container's.
	within, err := storage.Within(ctx, store, strings.TrimSuffix(s.File+s.Path, "/"), to.Store, strings.TrimSuffix(to.Name+g.dst.Path, "/"))
	if within || err != nil {
		return within, err
	}
	if same, err := SameContainer(ctx, format.Place{Store: store, Name: s.File}, to); !same || err != nil {
		return false, err
	}
	if _, ok := object.Beneath(s.Path, g.dst.Path); ok || g.dst.Path == "/" {
		return true, nil
	} else if s.Path == "" || !g.exists { // raw cells may lie anywhere in the file
		return g.exists, nil
	}
	t := g.dst
	t.Path = s.Path
	obj, err := object.OpenWithOrWithoutKey(ctx, t, g.options)
	if err != nil {
		return false, format.UnlessDamage(err)
	}
	defer obj.Close()
	return g.doomed[obj.Base().Stored.ID()], nil
}

func (g *Guard) fail(text, source string) error {
	return &object.Error{File: g.dst.File, Object: g.dst.Path, Err: fmt.Errorf(text+"; write to another name", source)}
}

func SameContainer(ctx context.Context, a, b format.Place) (bool, error) {
	within, err := storage.Within(ctx, a.Store, a.Name, b.Store, b.Name)
	if err != nil || !within {
		return false, err
	}
	return storage.Within(ctx, b.Store, b.Name, a.Store, a.Name)
}
