package directory

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// commits is all that has been committed to an array, at any time. In __commits:
//
//	NAME.wrt  commits a fragment (before version 12: NAME.ok beside it, and before 5 nothing)
//	NAME.del  deletes cells
//	NAME.con  stands for several of those
//	NAME.ign  lists entries of .con files that no longer count
//	NAME.vac  lists the fragments that fragment NAME replaces
type commits struct {
	fragments []committed // oldest first
	deletes   []Delete    // oldest first
	vacuums   []committed // the .vac files
	footers   []string    // files of consolidated footers before version 12
	bundles   map[string][]string
	listed    named // what is in __commits
	hasLegacy bool  // the array has a LegacySchema
}

// committed is a fragment or a file, and its path within the array.
type committed struct {
	fragment.Name
	path string
}

// Delete is a delete commit.
type Delete struct {
	Time   uint64
	Marker string // "__commits/NAME.del", by which fragments refer to it
	sealed []byte // its tile, if a .con file held it
}

func (e *Env) loadCommits(ctx context.Context, dir string) (*commits, error) {
	c := &commits{bundles: map[string][]string{}}
	var root named
	err := e.Each(ctx, 2, func(ctx context.Context, i int) (err error) {
		if i == 0 {
			c.listed, err = e.listNamed(ctx, dir+"/"+commitsDir)
			return err
		}
		entries, err := e.list(ctx, dir)
		for _, entry := range entries {
			c.hasLegacy = c.hasLegacy || entry.Name == fragment.LegacySchema
		}
		root = byExtension(entries)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := e.readBundles(ctx, dir, c); err != nil {
		return nil, err
	}
	for _, ext := range []string{".wrt", ".del", ".upd"} {
		for _, name := range c.listed[ext] {
			if err := c.add(name, ext, nil); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range c.listed[".vac"] {
		c.vacuums = append(c.vacuums, committed{name, commitsDir + "/" + name.Text + ".vac"})
	}
	if err := e.addLegacy(ctx, dir, root, c); err != nil {
		return nil, err
	}
	slices.SortFunc(c.fragments, func(a, b committed) int { return a.Compare(b.Name) })
	c.fragments = slices.Compact(c.fragments)
	slices.SortStableFunc(c.deletes, func(a, b Delete) int {
		return fragment.Name{Text: a.Marker, Start: a.Time}.Compare(fragment.Name{Text: b.Marker, Start: b.Time})
	})
	c.deletes = slices.CompactFunc(c.deletes, func(a, b Delete) bool { return a.Marker == b.Marker })
	return c, nil
}

func (c *commits) add(name fragment.Name, ext string, sealed []byte) error {
	switch ext {
	case ".wrt":
		c.fragments = append(c.fragments, committed{name, fragmentsDir + "/" + name.Text})
	case ".ok":
		c.fragments = append(c.fragments, committed{name, name.Text})
	case ".del":
		c.deletes = append(c.deletes, Delete{name.Start, commitsDir + "/" + name.Text + ext, sealed})
	case ".upd":
		return format.Unsupportedf("the array has an update commit, %s.upd, which is experimental in TileDB", name.Text)
	default:
		return format.Corruptf("a commit of unknown kind, %s%s", name.Text, ext)
	}
	return nil
}

// addLegacy adds what lies in the array's own folder, as it did before version 12.
func (e *Env) addLegacy(ctx context.Context, dir string, root named, c *commits) error {
	approved := map[fragment.Name]bool{}
	for _, name := range root[".ok"] {
		approved[name] = true
	}
	for _, name := range root[".vac"] {
		c.vacuums = append(c.vacuums, committed{name, name.Text + ".vac"})
	}
	for _, name := range root[".meta"] {
		c.footers = append(c.footers, name.Text+".meta")
	}
	for _, name := range root[""] {
		if name.Version < 5 && !approved[name] {
			_, err := e.Store.Stat(ctx, dir+"/"+name.Text+"/"+fragment.MetadataFile)
			if approved[name] = err == nil; err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if approved[name] { // as in libtiledb, an .ok file with no folder stands for nothing
			c.fragments = append(c.fragments, committed{name, name.Text})
		}
	}
	return nil
}

// readBundles adds the entries of the .con files, less those that .ign files list.
func (e *Env) readBundles(ctx context.Context, dir string, c *commits) error {
	ignored := map[string]bool{}
	for _, name := range c.listed[".ign"] {
		if err := e.lines(ctx, dir+"/"+commitsDir+"/"+name.Text+".ign", ignored); err != nil {
			return err
		}
	}
	names := c.listed[".con"]
	contents := make([][]byte, len(names))
	err := e.Each(ctx, len(names), func(ctx context.Context, i int) (err error) {
		contents[i], err = e.read(ctx, dir+"/"+commitsDir+"/"+names[i].Text+".con")
		return err
	})
	for i := 0; i < len(names) && err == nil; i++ {
		file := commitsDir + "/" + names[i].Text + ".con"
		err = within(file, c.addBundle(file, contents[i], ignored))
	}
	return err
}

// addBundle reads a .con file: a line for each commit, and after a delete's its u64 size and its tile.
func (c *commits) addBundle(file string, content []byte, ignored map[string]bool) error {
	for r := (wire.Reader{Rest: content}); len(r.Rest) > 0; {
		var line, sealed []byte
		line, r.Rest, _ = bytes.Cut(r.Rest, []byte("\n"))
		entry := strings.TrimSpace(string(line))
		base, ext := path.Base(entry), path.Ext(entry)
		name, ok := fragment.ParseName(strings.TrimSuffix(base, ext))
		if ext == ".del" {
			sealed = r.Sized(8)
		}
		if !ok || r.Err() != nil {
			return format.Corruptf("%.80q is not a commit", entry)
		}
		if ignored[base] {
			continue
		}
		c.bundles[file] = append(c.bundles[file], entry)
		if err := c.add(name, ext, sealed); err != nil {
			return err
		}
	}
	return nil
}

// has reports whether a fragment is committed.
func (c *commits) has(name fragment.Name) bool {
	_, found := slices.BinarySearchFunc(c.fragments, name, func(f committed, name fragment.Name) int { return f.Compare(name) })
	return found
}

// names is the names of all fragments and deletes.
func (c *commits) names() []fragment.Name {
	names := make([]fragment.Name, 0, len(c.fragments)+len(c.deletes))
	for _, f := range c.fragments {
		names = append(names, f.Name)
	}
	for _, d := range c.deletes {
		names = append(names, fragment.Name{Start: d.Time, End: d.Time})
	}
	return names
}
