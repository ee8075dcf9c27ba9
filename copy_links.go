package ndslab

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/nd"
)

// linksAttr is where a group of a format with no links says which of its members
// stand in for one. Each holds a copy of the target, for other programs to read.
const linksAttr = "NDSLAB_LINKS"

// linkRecord is one entry of a linksAttr, which is a JSON object of them by name.
type linkRecord struct {
	Kind   string `json:"kind"`
	Target string `json:"target"`
	File   string `json:"file,omitempty"`
}

var linkKinds = []string{HardLink: "hard", SoftLink: "soft", ExternalLink: "external"}

// parseLinks gives nil for text that is not such a record.
func parseLinks(text string) map[string]format.Link {
	var records map[string]linkRecord
	if json.Unmarshal([]byte(text), &records) != nil || len(records) == 0 {
		return nil
	}
	links := map[string]format.Link{}
	for name, r := range records {
		kind := slices.Index(linkKinds, r.Kind)
		if kind < 0 || r.Target == "" || (r.File != "") != (LinkKind(kind) == ExternalLink) {
			return nil
		}
		links[name] = format.Link{Name: name, Kind: LinkKind(kind), Target: r.Target, File: r.File}
	}
	return links
}

func linksIn(a format.Attr) map[string]format.Link {
	if a.Name != linksAttr {
		return nil
	}
	return parseLinks(textOf(a))
}

func recordOfLinks(links []format.Link) (format.Attr, error) {
	records := map[string]linkRecord{}
	for _, l := range links {
		records[l.Name] = linkRecord{Kind: linkKinds[l.Kind], Target: l.Target, File: l.File}
	}
	text, err := json.Marshal(records)
	return format.Attr{Name: linksAttr, Value: nd.Scalar(string(text))}, err
}

// recordedLinks is the links that the members of a group are said to stand in for.
func recordedLinks(ctx context.Context, group format.Object) (map[string]format.Link, error) {
	attrs, err := group.Attrs(ctx)
	for _, a := range attrs {
		if links := linksIn(a); links != nil {
			return links, nil
		}
	}
	return nil, unlessDamage(err)
}

// targetOf is the path that a hard or soft link of the group at a path holds.
func targetOf(group string, link format.Link) string {
	if path.IsAbs(link.Target) {
		return path.Clean(link.Target)
	}
	return path.Join(group, link.Target)
}

// restoreLink makes a member that stands in for a link that link again. If other programs
// have since changed either it or the target, the record is stale, and the member is copied.
func (c *copier) restoreLink(ctx context.Context, g *Group, stored, link format.Link, to string) error {
	plain := func() error { return c.declareMember(ctx, g, stored, to) }
	member, err := g.follow(ctx, stored)
	if err != nil {
		return plain()
	}
	defer member.Close()
	var target Object
	kept := link
	if link.Kind == ExternalLink {
		if target, err = c.openExternal(ctx, link); target == nil && unlessDamage(err) == nil {
			// The cells may be all that is left of that file. A later copy may find it.
			c.records[g.path] = append(c.records[g.path], link)
			return plain()
		}
	} else if at := targetOf(g.path, link); c.standsFor(at, member.Path()) && !c.loops(ctx, at) {
		if rest, _ := beneath(at, c.source.Path()); link.Kind == HardLink || path.IsAbs(link.Target) {
			kept.Target = c.tx.path(rest)
		}
		target, err = g.container.lookup(ctx, at)
	}
	same := false
	if target != nil {
		defer target.Close()
		same, err = identical(ctx, c.job, member, target)
	}
	if err = unlessDamage(err); err != nil {
		return err
	} else if !same || link.Kind == ExternalLink && c.choice.omits(member.Path()) != "" {
		return plain()
	}
	if linked, err := c.tryLink(ctx, to, kept); linked || err != nil {
		return err
	}
	return c.standIn(g, kept, plain)
}

// standIn declares a copy of a link's target in its place, and records the link.
func (c *copier) standIn(g *Group, link format.Link, declare func() error) error {
	if c.standingIn {
		return declare()
	}
	c.standingIn = true
	defer func() { c.standingIn = false }()
	c.records[g.path] = append(c.records[g.path], link)
	return declare()
}

// standsFor reports whether the copy holds at target just what it would hold at the path of a link to that.
func (c *copier) standsFor(target, link string) bool {
	_, inside := beneath(target, c.source.Path())
	return inside && !c.choice.skips(target) && c.choice.omits(target) == c.choice.omits(link)
}

// loops reports whether the recorded links on the way to a path never come to an end.
func (c *copier) loops(ctx context.Context, at string) bool {
	const most = 64
	group, names := "/", strings.Split(at[1:], "/")
	for followed := 0; len(names) > 0; {
		link, recorded := c.recorded[group][names[0]]
		if !recorded || link.Kind == ExternalLink {
			group, names = path.Join(group, names[0]), names[1:]
		} else if followed++; followed > most || ctx.Err() != nil {
			return true
		} else {
			group, names = "/", append(strings.Split(targetOf(group, link)[1:], "/"), names[1:]...)
		}
	}
	return false
}

// openExternal opens what an external link would lead to from the destination. It
// gives nil if the source lies in another store, and so may name no file of this one.
func (c *copier) openExternal(ctx context.Context, link format.Link) (Object, error) {
	from, to := c.source.base().container.target.Place, c.tx.target.Place
	if from.Store.Traits().Root != to.Store.Traits().Root {
		return nil, nil
	}
	o, file := c.tx.options, link.File
	if o.Store, o.Key = to.Store, nil; !path.IsAbs(file) {
		file = path.Join(path.Dir(to.Name), file)
	}
	t, err := locate.Find(ctx, file, o)
	if err != nil {
		return nil, context.Cause(ctx)
	}
	if same, err := sameContainer(ctx, t.Place, to); same || err != nil {
		return nil, err
	}
	t.Path = path.Join("/", link.Target)
	return open(ctx, t, o)
}

// keptLink is the soft or external link that stands for one in the copy. A soft
// link to something outside the copied tree would dangle there, so it has none.
func (c *copier) keptLink(ctx context.Context, g *Group, link format.Link) (format.Link, bool) {
	at := memberPath(g.path, link.Name)
	if link.Kind != SoftLink {
		return link, link.Kind == ExternalLink && c.choice.omits(at) == ""
	}
	target := targetOf(g.path, link)
	if !c.standsFor(target, at) {
		_, err := g.group.Open(ctx, link)
		return link, errors.Is(err, ErrNoObject)
	}
	if rest, _ := beneath(target, c.source.Path()); path.IsAbs(link.Target) && c.source.Path() != c.tx.target.Path {
		link.Target = c.tx.path(rest)
	}
	return link, true
}

func (c *copier) tryLink(ctx context.Context, to string, link format.Link) (linked bool, err error) {
	err = c.tx.step(to, func() error {
		err := c.tx.tx.CreateLink(ctx, to, link)
		if linked = err == nil; errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	})
	return linked, err
}

// linkMap says what each member of a tree is, by its path from the root: a link, stored
// or recorded, or "" for an object. Two trees that are linked alike give equal maps.
type linkMap struct {
	root  string
	kinds map[string]string
	first map[string]string // the path of each object, by its ID
}

func mapLinks(ctx context.Context, root *Group) (map[string]string, error) {
	m := linkMap{root: root.path, kinds: map[string]string{}, first: map[string]string{root.stored.ID(): "/"}}
	return m.kinds, m.add(ctx, root, "/")
}

func (m linkMap) add(ctx context.Context, g *Group, where string) error {
	stored, err := g.storedLinks(ctx)
	if err != nil {
		return err
	}
	recorded, err := ask(g.object, func() (map[string]format.Link, error) { return recordedLinks(ctx, g.stored) })
	slices.SortFunc(stored, func(a, b format.Link) int { return strings.Compare(a.Name, b.Name) })
	for i := 0; err == nil && i < len(stored); i++ {
		link, ok := recorded[stored[i].Name]
		if !ok || stored[i].Kind != HardLink {
			link = stored[i]
		}
		err = m.addMember(ctx, g, stored[i], link, memberPath(where, link.Name))
	}
	return err
}

func (m linkMap) addMember(ctx context.Context, g *Group, stored, link format.Link, where string) error {
	rest, inside := beneath(targetOf(g.path, link), m.root)
	switch {
	case link.Kind == ExternalLink:
		m.kinds[where] = "an external link to " + link.File + path.Join("/", link.Target)
		return nil
	case link.Kind == SoftLink && inside:
		m.kinds[where] = "a soft link to " + path.Join("/", rest)
		return nil
	}
	member, err := g.follow(ctx, stored)
	if err != nil {
		return unlessDamage(err)
	}
	defer member.Close()
	if link.Kind == HardLink && link.Target != "" && inside {
		if original, err := g.container.lookup(ctx, link.Target); err == nil {
			defer original.Close()
			member = original
		}
	}
	id := member.base().stored.ID()
	if first, seen := m.first[id]; seen {
		m.kinds[where] = "the same object as " + first
		return nil
	}
	m.kinds[where], m.first[id] = "", where
	if group, ok := member.(*Group); ok && strings.Count(where, "/") < MaxDepth {
		return m.add(ctx, group, where)
	}
	return nil
}

// links reports the members that two trees both have, but do not link alike.
func (d *differ) links(ctx context.Context, roots [2]*Group) (err error) {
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
