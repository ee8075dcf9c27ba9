package zarr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// maxDepth bounds a walk that symbolic links may lead round in a circle.
const maxDepth = 256

// catalog is the consolidated metadata of one group.
type catalog struct {
	*meta.Consolidated
	path    string
	version string              // of its file
	members map[string][]string // the names in each group, by its path
}

// readCatalog gives nil if the group has none.
func (c *container) readCatalog(ctx context.Context, at string, version int) (*catalog, error) {
	doc, fileVersion, err := c.readDocument(ctx, at, meta.ConsolidatedIn(version))
	if err != nil {
		return nil, unlessMissing(err)
	}
	parsed, err := meta.ParseConsolidated(version, doc)
	if parsed == nil {
		return nil, err
	}
	found := &catalog{Consolidated: parsed, path: at, version: fileVersion, members: map[string][]string{}}
	for _, member := range parsed.Paths() {
		if slices.ContainsFunc(strings.Split(member, "/"), func(name string) bool { return !isName(name) }) {
			return nil, format.Corruptf("the consolidated metadata names %q, which is not within the group", member)
		}
		parent := path.Join(at, path.Dir(member))
		found.members[parent] = append(found.members[parent], path.Base(member))
	}
	return found, nil
}

func (c *catalog) has(at string) bool {
	return at == c.path || slices.Contains(c.members[path.Dir(at)], path.Base(at))
}

// findCatalog finds the nearest consolidated metadata that covers a group.
func (c *container) findCatalog(ctx context.Context, at string, version int) (*catalog, error) {
	for _, above := range lineage(at) {
		if found, err := c.readCatalog(ctx, above, version); err != nil || found != nil && found.has(at) {
			return found, err
		}
	}
	return nil, format.Unsupportedf("this store cannot list a folder, and the group has no consolidated metadata; name an array in it")
}

// lineage is a path and then each that lies above it.
func lineage(at string) []string {
	all := []string{at}
	for at != "/" {
		at = path.Dir(at)
		all = append(all, at)
	}
	return all
}

// reviseCatalog changes a group's consolidated metadata, if it has any. revise
// looks at the store only after the old copy is read, so of writers that race,
// the last to succeed has seen the work of all.
func (c *container) reviseCatalog(ctx context.Context, at string, version int, revise func(*catalog) error) error {
	return retry(ctx, func() error {
		found, err := c.readCatalog(ctx, at, version)
		if found == nil {
			return err
		}
		if err := revise(found); err != nil {
			return err
		}
		return c.writeCatalog(ctx, found, version)
	})
}

func (c *container) writeCatalog(ctx context.Context, found *catalog, version int) error {
	name := c.folder(found.path) + "/" + meta.ConsolidatedIn(version)
	return storage.WriteFile(ctx, c.store, name, found.Text(), storage.Condition{Version: found.version})
}

// consolidate gives the root group consolidated metadata of all that it now holds.
func (c *container) consolidate(ctx context.Context) error {
	return retry(ctx, func() error {
		root, err := c.readNode(ctx, "/")
		if err != nil || root.IsArray() {
			return err
		}
		made := &catalog{Consolidated: meta.NewConsolidated(root.Node), path: "/", version: root.version}
		if root.Version() == 2 {
			if _, made.version, err = c.readDocument(ctx, "/", meta.ConsolidatedFile); unlessMissing(err) != nil {
				return err
			}
		}
		if err := c.record(ctx, made, "/", true); err != nil {
			return err
		}
		return c.writeCatalog(ctx, made, root.Version())
	})
}

// refresh brings one object's entry up to date, and if deep, those beneath it.
func (c *container) refresh(ctx context.Context, in *catalog, at string, deep bool) error {
	for !in.has(at) && !in.has(path.Dir(at)) { // zarr-python fails on an entry whose group has none
		at, deep = path.Dir(at), true
	}
	if deep {
		in.Drop(relative(at, in.path))
	}
	return c.record(ctx, in, at, deep)
}

func (c *container) record(ctx context.Context, in *catalog, at string, deep bool) error {
	n, err := c.readNode(ctx, at)
	switch {
	case errors.Is(err, format.ErrNoObject):
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", at, err)
	case strings.Count(at, "/") > maxDepth:
		return format.Markf(format.ErrLimit, "groups are nested more than %d deep", maxDepth)
	}
	if !in.Add(relative(at, in.path), n.Node) || !deep || n.IsArray() {
		return nil
	}
	names, err := c.members(ctx, at)
	for i := 0; err == nil && i < len(names); i++ {
		err = c.record(ctx, in, path.Join(at, names[i]), true)
	}
	return err
}

// staleEntry is an object whose documents have changed: a group's member, with all
// beneath it, or with no name the folder's own object.
type staleEntry struct {
	folder  *folder.Folder
	name    string
	version int
}

// eachCatalog revises, for each entry, the consolidated metadata above it: along the
// path that the transaction took, and along the one that symbolic links lead to.
func (t *tx) eachCatalog(ctx context.Context, entries []staleEntry, revise func(c *container, in *catalog, at string, deep bool) error) error {
	type place struct {
		root, path string
		version    int
	}
	affected := map[place]map[string]bool{} // whether each path has changed deeply
	note := func(root, at string, e staleEntry) {
		groups := lineage(at)
		if e.name == "" && e.version == 3 { // in Zarr 2 a group's copy includes its own attributes
			groups = groups[1:]
		}
		for _, above := range groups {
			in := place{root, above, e.version}
			if affected[in] == nil {
				affected[in] = map[string]bool{}
			}
			where := path.Join(at, e.name)
			affected[in][where] = affected[in][where] || e.name != ""
		}
	}
	for _, e := range entries {
		root, at, err := t.stage.Outermost(ctx, e.folder.Dir())
		if err != nil {
			return err
		}
		note(root, at, e)
		if nominal := t.pathOf(e.folder); nominal != at {
			note(t.root, nominal, e)
		}
	}
	for in, paths := range affected {
		c := newContainer(format.Place{Store: t.store, Name: in.root}, t.opts)
		err := c.reviseCatalog(ctx, in.path, in.version, func(found *catalog) error {
			for _, at := range slices.Sorted(maps.Keys(paths)) {
				if err := revise(c, found, at, paths[at]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// recatalog brings up to date the consolidated metadata above each changed document.
func (t *tx) recatalog(ctx context.Context) error {
	err := t.eachCatalog(ctx, t.stale, func(c *container, in *catalog, at string, deep bool) error {
		return c.refresh(ctx, in, at, deep)
	})
	if err == nil && t.consolidated == "true" && !t.nodes[0].startsCatalog() {
		err = t.consolidate(ctx)
	}
	if err != nil {
		return fmt.Errorf("the change is made, but the consolidated metadata does not show it: %w", err)
	}
	return nil
}
