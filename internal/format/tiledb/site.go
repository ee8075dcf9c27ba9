package tiledb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/folder"
	"github.com/ndslab/ndslab/storage"
)

// site is where a new object will lie. On a store with folders it is built under
// a temporary name and renamed. Elsewhere it is built in place, beside a claim
// that marks the folder as unfinished, and what makes it an object comes last.
type site struct {
	Home    string
	Replace bool   // something is there that the object takes the place of
	Claim   string // the claim's file, if it is built in place
}

// claimStem is what a claim is a temporary name of.
const claimStem = "unfinished"

func isClaim(entry storage.Info) bool { return storage.IsTempOf(entry.Name, claimStem) }

func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// folderFor chooses the folder of a new member: that of the one it replaces, if that lies in the group's own.
func (t *tx) folderFor(ctx context.Context, parent *node, name string) (string, error) {
	if !usableName(name) {
		return "", format.Unsupportedf("TileDB cannot name a member %q", name)
	}
	if parent.folders == nil {
		parent.folders = map[string]bool{}
	}
	if !parent.Fresh {
		g, err := t.openGroup(ctx, parent.Dir)
		if err == nil {
			err = t.env.CanAddMembers(ctx, parent.Dir)
		}
		if err != nil {
			return "", err
		}
		dir, _, err := g.child(ctx, name)
		switch elsewhere := errors.Is(err, errOutside) || err == nil && (dir == parent.Dir || !within(dir, parent.Dir)); {
		case elsewhere && !t.overwrite:
			return "", errExists
		case err == nil && !elsewhere:
			return dir, nil
		case !elsewhere && !isMissing(err):
			return "", err
		}
		for _, m := range g.Members {
			if dir, ok := g.folderOf(m); ok && linkName(m) != name {
				parent.folders[strings.ToLower(strings.TrimPrefix(dir, parent.Dir+"/"))] = true
			}
		}
	}
	base := folderName(name)
	for i := 2; parent.folders[strings.ToLower(base)]; i++ { // some file systems ignore case
		base = folderName(name) + "~" + strconv.Itoa(i)
	}
	parent.folders[strings.ToLower(base)] = true
	return parent.Dir + "/" + base, nil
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

// settle checks that a new object may lie at home, and chooses where to build it.
func (t *tx) settle(ctx context.Context, n *node, home string) error {
	store := t.env.Store
	_, renames := store.(storage.Renamer)
	if n.Implied && !renames { // others may be making it too, and an empty group harms nobody
		n.Fresh, n.AtOnce = false, true
		return t.env.CreateGroup(ctx, home, nil)
	}
	s := &site{Home: home}
	var err error
	if s.Replace, err = t.occupied(ctx, home, t.overwrite && !n.Implied); err != nil {
		return err
	}
	if renames {
		n.Site, n.Dir = s, storage.TempName(home)
		return nil
	}
	if s.Replace {
		return format.Unsupportedf("this store cannot replace a TileDB array or group in one step; remove it first, or use a new name")
	}
	n.Site, s.Claim = s, storage.TempName(home+"/"+claimStem)
	return storage.WriteFile(ctx, store, s.Claim, nil, storage.Condition{})
}

// occupied reports whether something is at home that a new object may take the
// place of, and fails if something is that it may not. It clears an unfinished one.
func (t *tx) occupied(ctx context.Context, home string, overwrite bool) (bool, error) {
	store := t.env.Store
	info, err := store.Stat(ctx, home)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	kind := folder.Neither
	if info.Dir {
		if kind, err = folder.Detect(ctx, store, home); err != nil {
			return false, err
		}
	}
	if !info.Dir || kind != folder.Neither {
		if !overwrite {
			return false, errExists
		}
		return true, nil
	}
	entries, err := store.List(ctx, home)
	_, renames := store.(storage.Renamer)
	switch {
	case err != nil:
		return false, err
	case !renames && slices.ContainsFunc(entries, isClaim):
		return false, store.Remove(ctx, home)
	case slices.ContainsFunc(entries, func(e storage.Info) bool { return !storage.IsTemp(e.Name) }):
		return false, errors.New("a folder is there that holds other files, which ndslab never replaces; use a new name")
	}
	return renames, nil
}
