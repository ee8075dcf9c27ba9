package tiledb

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// group is a TileDB group. Its links are its members, and the arrays and groups
// in its folder that it has never named: older groups list none.
type group struct {
	*directory.Group
	container *container
	dir       string
	bases     []string // how the container's folder may be spelled in an absolute URI
}

func (c *container) openGroup(ctx context.Context, dir string) (*group, error) {
	stored, err := directory.OpenGroup(ctx, c.env, dir)
	if err != nil {
		return nil, err
	}
	g := &group{Group: stored, container: c, dir: dir, bases: []string{c.root}}
	if resolver, ok := c.env.Store.(storage.Resolver); ok && slices.ContainsFunc(g.Former, func(m directory.Member) bool { return !m.Relative }) {
		base, err := resolver.Resolve(ctx, c.root)
		g.bases = append(g.bases, base)
		return g, err
	}
	return g, nil
}

func (g *group) ID() string { return g.container.id(g.dir) }

// id names a folder, however it was reached.
func (c *container) id(dir string) string {
	if resolver, ok := c.env.Store.(storage.Resolver); ok {
		if resolved, err := resolver.Resolve(context.Background(), dir); err == nil {
			return resolved
		}
	}
	return dir
}

func (g *group) Attrs(ctx context.Context) ([]format.Attr, error) { return readAttrs(ctx, g.Metadata) }

func (*group) StoredSize(context.Context) (int64, error) { return 0, errors.ErrUnsupported }

func (*group) Version(context.Context) (string, error) { return "", errors.ErrUnsupported }

func (g *group) Details(context.Context) ([]format.Detail, error) {
	uris := map[string]string{}
	for _, m := range g.Members {
		uris[linkName(m)] = storage.Redact(m.URI)
	}
	return []format.Detail{{Name: "members", Value: uris}}, nil
}

// linkName is a member's name, or its folder's if it has none, as one part of a path.
func linkName(m directory.Member) string {
	name := cmp.Or(m.Name, path.Base(m.URI))
	if name == "." || name == ".." {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return strings.ReplaceAll(name, "/", "%2F")
}

// folderOf is a member's folder; ok is false if that is outside the container.
func (g *group) folderOf(m directory.Member) (dir string, ok bool) {
	root := g.container.root
	rest := strings.TrimPrefix(g.dir, root) + "/" + m.URI
	if !m.Relative {
		if rest, ok = g.inside(m.URI); !ok {
			return "", false
		}
	}
	rest = path.Clean("." + rest)
	if rest == "." {
		return root, true
	}
	return root + "/" + rest, !slices.Contains(strings.FieldsFunc(rest, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

// inside is the part of an absolute URI that follows the container's folder.
func (g *group) inside(uri string) (rest string, ok bool) {
	site := g.container.env.Store.Traits().Root
	if _, name, isURL := strings.Cut(uri, "://"); isURL {
		scheme := storage.Scheme(uri)
		host, name, _ := strings.Cut(name, "/")
		if site != scheme+"://"+host && site != scheme+"://" && (site != "" || scheme != "file") {
			return "", false
		}
		uri = name
	}
	for _, base := range g.bases {
		if rest, ok := strings.CutPrefix(strings.Trim(uri, "/")+"/", strings.Trim(base, "/")+"/"); ok {
			return "/" + rest, true
		}
	}
	return "", false
}

func (g *group) link(m directory.Member) format.Link {
	if dir, ok := g.folderOf(m); ok {
		return format.Link{Name: linkName(m), Tag: dir}
	}
	return format.Link{Name: linkName(m), Kind: format.External, File: storage.Redact(m.URI), Target: "/"}
}

func (g *group) Links(ctx context.Context) ([]format.Link, error) {
	var links []format.Link
	taken, named := map[string]bool{}, map[string]bool{}
	for _, m := range g.Members {
		link := g.link(m)
		if taken[link.Name] { // two with no name, in folders of one name
			link.Name = linkName(directory.Member{Name: m.URI})
		}
		links, taken[link.Name] = append(links, link), true
	}
	for _, m := range g.Former {
		dir, _ := g.folderOf(m)
		named[dir] = true
	}
	env := g.container.env
	entries, err := env.Store.List(ctx, g.dir)
	entries = slices.DeleteFunc(entries, func(e storage.Info) bool {
		return !e.Dir || directory.IsOwn(e.Name) || taken[e.Name] || named[g.dir+"/"+e.Name]
	})
	kinds := make([]directory.Kind, len(entries))
	if err == nil {
		err = env.Each(ctx, len(entries), func(ctx context.Context, i int) (err error) {
			kinds[i], err = directory.Detect(ctx, env.Store, g.dir+"/"+entries[i].Name)
			return err
		})
	}
	for i, e := range entries {
		if kinds[i] != directory.Neither {
			links = append(links, format.Link{Name: e.Name, Tag: g.dir + "/" + e.Name})
		}
	}
	slices.SortFunc(links, func(a, b format.Link) int { return strings.Compare(a.Name, b.Name) })
	return links, err
}

// member finds the one that the group lists under a name.
func (g *group) member(name string) (directory.Member, bool) {
	for _, m := range g.Members {
		if linkName(m) == name || m.Name == "" && linkName(directory.Member{Name: m.URI}) == name {
			return m, true
		}
	}
	return directory.Member{}, false
}

// child finds the folder of the link of this name.
func (g *group) child(ctx context.Context, name string) (string, directory.Kind, error) {
	if m, ok := g.member(name); ok {
		return g.follow(ctx, g.link(m))
	}
	dir, ok := g.folderOf(directory.Member{URI: name, Relative: true})
	if !ok || directory.IsOwn(name) || name == "." || name == ".." {
		return "", directory.Neither, errNoObject
	}
	kind, err := directory.Detect(ctx, g.container.env.Store, dir)
	if err == nil && kind == directory.Neither {
		err = errNoObject
	}
	return dir, kind, err
}

var errOutside = errors.New("outside the group")

func (g *group) follow(ctx context.Context, link format.Link) (string, directory.Kind, error) {
	dir, ok := link.Tag.(string)
	if !ok {
		return "", directory.Neither, format.Unsupportedf("member %q lies %w; open %s itself", link.Name, errOutside, link.File)
	}
	kind, err := directory.Detect(ctx, g.container.env.Store, dir)
	// A move renames the folder before it lists the new place, and may have been cut short between the two.
	if moved := g.dir + "/" + folderName(link.Name); err == nil && kind == directory.Neither && moved != dir {
		dir = moved
		kind, err = directory.Detect(ctx, g.container.env.Store, dir)
	}
	if err == nil && kind == directory.Neither {
		err = format.Markf(format.ErrNoObject, "member %q is listed, but its folder is no array or group", link.Name)
	}
	return dir, kind, err
}

func (g *group) Open(ctx context.Context, link format.Link) (format.Object, error) {
	dir, kind, err := g.follow(ctx, link)
	if err != nil {
		return nil, err
	}
	return g.container.open(ctx, dir, kind)
}

// namedType is a type that was copied from another format: an empty group that describes it.
type namedType struct {
	format.Object
	t nd.Type
}

func (n namedType) Type() nd.Type { return n.t }

// classify is the group, or the named type that it stands for.
func (g *group) classify(ctx context.Context) (format.Object, error) {
	if len(g.Former) > 0 {
		return g, nil
	}
	d, err := readDescription(ctx, g.Metadata)
	if err != nil || d.Type == nil {
		return g, err
	}
	return namedType{g, d.Type.Type}, nil
}
