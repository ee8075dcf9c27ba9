package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/storage"
)

// Vacuum removes files that no longer count, or never did. If it is interrupted
// the objects read as before, and the next one finishes the work.
type Vacuum struct {
	*Env
	Before  time.Time // leftovers touched since then are spared
	Removed []string

	mu sync.Mutex
}

func (v *Vacuum) remove(ctx context.Context, name string) error {
	err := v.Store.Remove(ctx, name)
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.Removed = append(v.Removed, name)
	}
	return err
}

// Leftover removes a part of an unfinished write, if it is old enough.
func (v *Vacuum) Leftover(ctx context.Context, name string) error {
	old, err := storage.Untouched(ctx, v.Store, name, v.Before)
	if err != nil || !old {
		return err
	}
	return v.remove(ctx, name)
}

// Group removes the files of a group that were merged.
func (v *Vacuum) Group(ctx context.Context, dir string) error {
	if err := v.log(ctx, dir+"/"+groupDir); err != nil {
		return err
	}
	return v.log(ctx, dir+"/"+metadataDir)
}

// innermostFirst orders merged files so that each comes before any that it was merged into.
func innermostFirst(a, b fragment.Name) int {
	return cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(b.Start, a.Start))
}

func (v *Vacuum) log(ctx context.Context, dir string) error {
	listed, err := v.listNamed(ctx, dir)
	if err != nil {
		return err
	}
	for _, vac := range slices.SortedFunc(slices.Values(listed[".vac"]), innermostFirst) {
		replaced := map[string]bool{}
		if vac.End > v.Until || !slices.Contains(listed[""], vac) {
			continue
		} else if err := v.lines(ctx, dir+"/"+vac.Text+".vac", replaced); err != nil {
			return err
		}
		for _, name := range listed[""] {
			if replaced[name.Text] && name != vac {
				err = cmp.Or(err, v.remove(ctx, dir+"/"+name.Text))
			}
		}
		if err != nil {
			return err
		} else if err := v.Store.Remove(ctx, dir+"/"+vac.Text+".vac"); err != nil {
			return err
		}
	}
	return nil
}

// Array removes the fragments and metadata of an array that were merged, and what was never committed.
func (v *Vacuum) Array(ctx context.Context, dir string) error {
	c, err := v.loadCommits(ctx, dir)
	if err != nil {
		return err
	}
	vacuums := c.vacuums
	for _, f := range c.fragments {
		if f.Start < f.End {
			vacuums = append(vacuums, committed{f.Name, f.path + "/" + ownVacuum})
		}
	}
	slices.SortStableFunc(vacuums, func(a, b committed) int { return innermostFirst(a.Name, b.Name) })
	for _, vac := range vacuums {
		if c.has(vac.Name) && vac.End <= v.Until {
			if err := v.merged(ctx, dir, c, vac); err != nil {
				return err
			}
		}
	}
	if err := v.uncommitted(ctx, dir); err != nil {
		return err
	}
	if err := v.pendingSchemas(ctx, dir); err != nil {
		return err
	}
	return v.log(ctx, dir+"/"+metadataDir)
}

// merged removes the fragments that a .vac file lists: their commits, then their folders, and last the file.
func (v *Vacuum) merged(ctx context.Context, dir string, c *commits, vac committed) error {
	replaced := map[string]bool{}
	if err := v.lines(ctx, dir+"/"+vac.path, replaced); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	delete(replaced, vac.Text)
	if err := v.unbundle(ctx, dir, c, replaced); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(replaced))
	err := v.Each(ctx, len(names), func(ctx context.Context, i int) error {
		name, ok := fragment.ParseName(names[i])
		if !ok {
			return nil
		}
		commit, files := commitsDir+"/"+name.Text+".wrt", fragmentsDir+"/"+name.Text
		if name.Version < 12 {
			commit, files = name.Text+".ok", name.Text
		}
		if err := v.Store.Remove(ctx, dir+"/"+commit); err != nil {
			return err
		}
		return v.remove(ctx, dir+"/"+files)
	})
	if err == nil { // or the list would be obeyed again
		err = v.Store.Remove(ctx, dir+"/"+fragmentsDir+"/"+vac.Text+"/"+ownVacuum)
	}
	if err != nil {
		return err
	}
	return v.Store.Remove(ctx, dir+"/"+vac.path)
}

// unbundle takes fragments out of the .con files: it removes those that list nothing else, and has the rest ignored.
func (v *Vacuum) unbundle(ctx context.Context, dir string, c *commits, replaced map[string]bool) error {
	var ignore []byte
	for file, entries := range c.bundles {
		var gone, kept []string
		for _, entry := range entries {
			if replaced[strings.TrimSuffix(path.Base(entry), path.Ext(entry))] {
				gone = append(gone, entry)
			} else {
				kept = append(kept, entry)
			}
		}
		if c.bundles[file] = kept; kept == nil && gone != nil {
			if err := v.Store.Remove(ctx, dir+"/"+file); err != nil {
				return err
			}
			continue
		}
		for _, entry := range gone {
			ignore = fmt.Appendln(ignore, entry)
		}
	}
	if ignore == nil {
		return nil
	}
	return v.write(ctx, dir+"/"+commitsDir+"/"+fragment.NewName(0, v.Until, schema.Written).Text+".ign", ignore)
}

// uncommitted removes old fragments that never had a commit. It reads the commits
// again last, to give a writer the least time to commit one of them unseen.
func (v *Vacuum) uncommitted(ctx context.Context, dir string) error {
	found, err := v.Orphans(ctx, dir)
	if err != nil {
		return err
	}
	// Where one commit is lost, the others that are missing may well be too.
	loss := slices.ContainsFunc(found, func(o Orphan) bool { return o.Lost })
	var orphans []fragment.Name
	for _, o := range found {
		old, err := storage.Untouched(ctx, v.Store, dir+"/"+fragmentsDir+"/"+o.Text, v.Before)
		if err != nil {
			return err
		}
		if old && (!loss || !o.Whole) {
			orphans = append(orphans, o.Name)
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	c, err := v.loadCommits(ctx, dir)
	if err != nil {
		return err
	}
	orphans = slices.DeleteFunc(orphans, c.has)
	return v.Each(ctx, len(orphans), func(ctx context.Context, i int) error {
		return v.remove(ctx, dir+"/"+fragmentsDir+"/"+orphans[i].Text)
	})
}

// pendingSchemas removes the schemas of appends that were never committed.
func (v *Vacuum) pendingSchemas(ctx context.Context, dir string) error {
	listed, err := v.listNamed(ctx, dir+"/"+schemaDir)
	if n := len(listed[""]); err != nil || n == 0 || !strings.Contains(listed[""][n-1].Text, pendingMark) {
		return err
	}
	a, err := Open(ctx, v.Env, dir)
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(a.schemaNames) {
		if name.Text == a.Schema.File || name.End > v.Until {
			break
		} else if err := v.Leftover(ctx, a.schemaPath(name.Text)); err != nil {
			return err
		}
	}
	return nil
}
