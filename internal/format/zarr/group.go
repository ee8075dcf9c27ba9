package zarr

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

type group struct {
	object
	catalog *catalog // set if the store has no listing, and this group was found in one
}

// Links lists the store where it can, since other programs leave consolidated metadata stale.
func (g *group) Links(ctx context.Context) (links []format.Link, err error) {
	var names []string
	from := g.catalog
	if from == nil {
		if names, err = g.members(ctx, g.path); errors.Is(err, errors.ErrUnsupported) {
			from, err = g.findCatalog(ctx, g.path, g.Node.Version())
		}
	}
	if err != nil {
		return nil, err
	}
	if from != nil {
		names = from.members[g.path]
	}
	for _, name := range names {
		links = append(links, format.Link{Name: name, Tag: from})
	}
	return links, nil
}

func (g *group) Open(ctx context.Context, link format.Link) (format.Object, error) {
	at := path.Join(g.path, link.Name)
	from, _ := link.Tag.(*catalog)
	if from == nil {
		return g.Lookup(ctx, at)
	}
	n, err := from.Node(relative(at, from.path))
	if err != nil {
		return nil, err
	}
	return g.container.object(ctx, at, node{Node: n}, from)
}

// members names the folders in a group that are arrays or groups, or hold some.
func (c *container) members(ctx context.Context, at string) ([]string, error) {
	entries, err := c.store.List(ctx, c.folder(at))
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e storage.Info) bool { return !e.Dir || folder.IsOwn(e.Name) || !isName(e.Name) })
	names := make([]string, len(entries))
	err = c.opts.Each(ctx, len(entries), func(ctx context.Context, i int) error {
		// A folder that cannot be looked into is listed, so that opening it says why.
		member := format.Place{Store: c.store, Name: c.folder(at) + "/" + entries[i].Name}
		is, err := Format{}.Detect(ctx, member, true)
		if !is && err == nil {
			is, err = c.holdsObjects(ctx, member.Name)
		}
		if is || err != nil {
			names[i] = entries[i].Name
		}
		return nil
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

// isName reports whether a name leads to a folder's own entry.
func isName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}

// relative is the way from a group to a path at or beneath it.
func relative(at, group string) string { return strings.TrimPrefix(at[len(group):], "/") }

// namedType is a group that stands for a type, which Zarr cannot store by itself.
type namedType struct {
	object
	typ nd.Type
}

func (t *namedType) Type() nd.Type { return t.typ }
