package tiledb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
)

// storedGroup is a stored group as it was.
func (n *txNode) storedGroup(ctx context.Context) (_ *group, err error) {
	if n.group == nil {
		n.group, err = n.tx.openGroup(ctx, n.folder.Dir())
	}
	return n.group, err
}

// link finds a member of a stored group, which is listed or else a folder in the group's own.
func (n *txNode) link(ctx context.Context, name string) (link format.Link, listed bool, err error) {
	g, err := n.storedGroup(ctx)
	if err != nil {
		return link, false, err
	}
	if m, ok := g.member(name); ok {
		link = g.link(m)
		if dir, _, err := g.follow(ctx, link); err == nil {
			link.Tag = dir
		}
		return link, true, nil
	}
	dir, _, err := g.child(ctx, name)
	if err != nil {
		return link, false, err
	}
	// A rename that was cut short leaves a member in the folder of its old name.
	renamed := slices.ContainsFunc(g.Former, func(m directory.Member) bool { return m.Name == name })
	if renamed && slices.ContainsFunc(g.Members, func(m directory.Member) bool { return g.link(m).Tag == dir }) {
		return link, false, errNoObject
	}
	// A commit that was cut short before it listed the member may be run again.
	entries, err := n.tx.env.Store.List(ctx, dir)
	if err == nil && slices.ContainsFunc(entries, folder.IsMarker) {
		err = errNoObject
	}
	return format.Link{Name: name, Tag: dir}, false, err
}

// sharesFolder reports whether a stored member has the folder of another, which the Tx has not yet removed.
func (n *txNode) sharesFolder(name string) bool {
	if n.group == nil {
		return false
	}
	m, listed := n.group.member(name)
	if n.removed == nil {
		n.removed = map[string]bool{}
	}
	n.removed[name] = true
	return listed && slices.ContainsFunc(n.group.Members, func(other directory.Member) bool {
		return other.URI == m.URI && !n.removed[linkName(other)]
	})
}

// folderFor chooses the folder of a member: that of the one it replaces, if that lies in the group's own.
func (n *txNode) folderFor(ctx context.Context, name string) (string, error) {
	if !usableName(name) {
		return "", format.Unsupportedf("TileDB cannot name a member %q", name)
	}
	if !n.folder.Fresh() && len(n.folders) == 0 {
		g, err := n.storedGroup(ctx)
		if err == nil {
			err = n.tx.env.CanChangeMembers(ctx, g.dir)
		}
		if err != nil {
			return "", err
		}
		for _, m := range g.Members {
			dir, inside := g.folderOf(m)
			if own, ok := strings.CutPrefix(dir, g.dir+"/"); ok && inside {
				n.folders[linkName(m)], n.taken[strings.ToLower(own)] = own, memberFolder
			}
		}
	}
	if own, ok := n.folders[name]; ok {
		return own, nil
	}
	own := folderName(name)
	for i := 2; n.taken[strings.ToLower(own)] != 0; i++ {
		own = folderName(name) + "~" + strconv.Itoa(i)
	}
	n.folders[name], n.taken[strings.ToLower(own)] = own, memberFolder
	return own, nil
}

// folderName is a member's name, made safe as that of a folder in any store.
func folderName(name string) string {
	const longest = 150
	var safe strings.Builder
	for i, r := range name {
		edge := i == 0 && (r == '.' || strings.HasPrefix(name, "__")) || i == len(name)-1 && (r == '.' || r == ' ')
		if safe.Len()+utf8.RuneLen(r) > longest {
			break
		} else if edge || r < ' ' || strings.ContainsRune(`%\:*?"<>|#`, r) {
			fmt.Fprintf(&safe, "%%%02X", r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// entries lists members as a group's file does.
func (n *txNode) entries(members []folder.Member) []directory.Member {
	entries := make([]directory.Member, len(members))
	for i, m := range members {
		member := m.Object.(*txNode)
		entries[i] = directory.Member{Name: m.Name, URI: relativeURI(n.folder.Dir(), member.folder.Dir()), Relative: true, Kind: member.kind}
	}
	return entries
}

func relativeURI(group, dir string) string {
	up := ""
	for !strings.HasPrefix(dir, group+"/") && group != path.Dir(group) {
		group, up = path.Dir(group), up+"../"
	}
	return up + strings.TrimPrefix(dir, group+"/")
}

// List implements folder.Object.
func (n *txNode) List(ctx context.Context, members []folder.Member) error {
	// Of two entries with one name the later counts, and libtiledb takes only one in a file.
	latest := map[string]directory.Member{}
	for _, m := range n.entries(members) {
		latest[m.Name] = m
	}
	return n.tx.changeMembers(ctx, n.folder.Dir(), slices.Collect(maps.Values(latest)), n.folder.Fresh() || n.attrs != nil)
}

// Unlist implements folder.Object.
func (n *txNode) Unlist(ctx context.Context, member folder.Member, replaced bool) error {
	if replaced {
		return nil
	}
	g, err := n.tx.latestGroup(ctx, n.folder.Dir())
	if err != nil {
		return err
	}
	m, listed := g.member(member.Name)
	if !listed {
		return nil
	}
	m.Deleted = true
	return n.tx.changeMembers(ctx, g.dir, []directory.Member{m}, false)
}

// latestGroup has the members that were listed after the Tx began too, by it or by others.
func (t *tx) latestGroup(ctx context.Context, dir string) (*group, error) {
	env := *t.env
	env.Until = math.MaxUint64
	return (&container{env: &env, root: t.root}).openGroup(ctx, dir)
}

// checkListed tells a member that has lost its folder from one that another writer was removing or moving.
func (t *tx) checkListed(ctx context.Context, group, name, dir string) error {
	g, err := t.latestGroup(ctx, group)
	if err != nil {
		return err
	}
	if m, listed := g.member(name); !listed || g.link(m).Tag != dir {
		return format.Changedf("another writer has removed or moved %s meanwhile; nothing was written, so try again", name)
	}
	return nil
}

// changeMembers writes under the group's own key. One that holds nothing yet has the Tx's if it is ours.
func (t *tx) changeMembers(ctx context.Context, dir string, members []directory.Member, ours bool) error {
	key, err := t.env.GroupKey(ctx, dir)
	if errors.Is(err, directory.ErrBlank) {
		if err = nil; ours {
			key = t.env.Key
		}
	}
	if err != nil {
		return err
	}
	return t.env.ChangeMembers(ctx, dir, members, key)
}

// relativize lists anew the members, at and beneath a group, that lie within top and
// are named by absolute URIs, which a move of top would break.
func (t *tx) relativize(ctx context.Context, top, dir string) error {
	g, err := t.latestGroup(ctx, dir)
	if err != nil {
		return err
	}
	var changed []directory.Member
	for _, m := range g.Members {
		own, inside := g.folderOf(m)
		if !inside || !strings.HasPrefix(own, top+"/") {
			continue
		}
		if m.Kind == directory.IsGroup && strings.HasPrefix(own, dir+"/") {
			if err := t.relativize(ctx, top, own); err != nil {
				return err
			}
		}
		if m.Relative {
			continue
		}
		if m.Name == "" { // it goes by its URI, which changes
			changed = append(changed, directory.Member{URI: m.URI, Kind: m.Kind, Deleted: true})
		}
		m.URI, m.Relative = relativeURI(dir, own), true
		changed = append(changed, m)
	}
	if changed == nil {
		return nil
	}
	if err := t.env.CanChangeMembers(ctx, dir); err != nil {
		return err
	}
	return t.changeMembers(ctx, dir, changed, false)
}
