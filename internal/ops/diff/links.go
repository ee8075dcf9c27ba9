package diff

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
)

// linkMap says what each member of a tree is, by its path from the root: a link, stored
// or recorded, or "" for an object. Two trees that are linked alike give equal maps.
type linkMap struct {
	root  string
	kinds map[string]string
	first map[string]string // the path of each object, by its ID
}

func mapLinks(ctx context.Context, root *object.Group) (map[string]string, error) {
	m := linkMap{root: root.Name, kinds: map[string]string{}, first: map[string]string{root.Stored.ID(): "/"}}
	return m.kinds, m.add(ctx, root, "/")
}

func (m linkMap) add(ctx context.Context, g *object.Group, where string) error {
	stored, err := g.StoredLinks(ctx)
	if err != nil {
		return err
	}
	recorded, err := object.Ask(g.Handle, func() (map[string]format.Link, error) { return convention.RecordedLinks(ctx, g.Stored) })
	slices.SortFunc(stored, func(a, b format.Link) int { return strings.Compare(a.Name, b.Name) })
	for i := 0; err == nil && i < len(stored); i++ {
		link, ok := recorded[stored[i].Name]
		if !ok || stored[i].Kind != object.HardLink {
			link = stored[i]
		}
		err = m.addMember(ctx, g, stored[i], link, object.MemberPath(where, link.Name))
	}
	return err
}

func (m linkMap) addMember(ctx context.Context, g *object.Group, stored, link format.Link, where string) error {
	rest, inside := object.Beneath(convention.TargetOf(g.Name, link), m.root)
	switch {
	case link.Kind == object.ExternalLink:
		m.kinds[where] = "an external link to " + link.File + path.Join("/", link.Target)
		return nil
	case link.Kind == object.SoftLink && inside:
		m.kinds[where] = "a soft link to " + path.Join("/", rest)
		return nil
	}
	member, err := g.Follow(ctx, stored)
	if err != nil {
		return format.UnlessDamage(err)
	}
	defer member.Close()
	if link.Kind == object.HardLink && link.Target != "" && inside {
		if original, err := g.Container.Find(ctx, link.Target); err == nil {
			defer original.Close()
			member = original
		}
	}
	id := member.Base().Stored.ID()
	if first, seen := m.first[id]; seen {
		m.kinds[where] = "the same object as " + first
		return nil
	}
	m.kinds[where], m.first[id] = "", where
	if group, ok := member.(*object.Group); ok && strings.Count(where, "/") < object.MaxDepth {
		return m.add(ctx, group, where)
	}
	return nil
}

// links reports the members that two trees both have, but do not link alike.
func (d *differ) links(ctx context.Context, roots [2]*object.Group) (err error) {
	var kinds [2]map[string]string
	for i, root := range roots {
		if kinds[i], err = mapLinks(ctx, root); err != nil {
			return err
		}
	}
	describe := func(kind string) string {
		if kind == "" {
			return "an object of its own"
		}
		return kind
	}
	for _, where := range slices.Sorted(maps.Keys(kinds[0])) {
		if other, both := kinds[1][where]; both && other != kinds[0][where] && !d.said[where] {
			if err := d.say(where, "%s against %s", describe(kinds[0][where]), describe(other)); err != nil {
				return err
			}
		}
	}
	return nil
}
