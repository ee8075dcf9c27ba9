package folder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/storage"
)

var errUnfinished = errors.New("a write to the array was begun and never finished")

// Commit publishes the change by writing one file: for an existing array the
// commit, and for a new one the schema. If it fails, call Abort.
func (c *Change) Commit(ctx context.Context) error {
	if len(c.writers) > 0 {
		return errUnfinished
	}
	steps := []func(context.Context) error{c.checkRivals, c.checkParts, c.writeSchema, c.writeCommit, c.writeVacuums}
	if c.fresh {
		steps = []func(context.Context) error{c.checkParts, c.writeCommit, c.writeSchema}
	}
	if err := c.Base.Env.await(ctx, c.Time); err != nil {
		return err
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	c.done = true
	return nil
}

func (c *Change) write(ctx context.Context, name string, data []byte) error {
	c.undo = append(c.undo, c.Base.Dir+"/"+name)
	return c.Base.Env.write(ctx, c.Base.Dir+"/"+name, data)
}

func (c *Change) seal(ctx context.Context, name string, content []byte) error {
	sealed, err := filter.Seal(content, c.Schema.Version, c.Base.Env.Key)
	if err != nil {
		return err
	}
	return c.write(ctx, name, sealed)
}

func (c *Change) evolved() bool { return !c.fresh && c.Schema != c.Base.Schema }

func (c *Change) merges() bool {
	return slices.ContainsFunc(c.parts, func(p Part) bool { return p.replaces != nil })
}

func errRival(what string) error {
	return format.Markf(storage.ErrChanged, "another writer %s meanwhile; nothing was written, so try again", what)
}

// checkRivals fails if another writer has done what would lose this change, or
// what this change would lose. Plain writes never stand in each other's way,
// but one that is shared needs its time to itself.
func (c *Change) checkRivals(ctx context.Context) error {
	a := c.Base
	schemas, err := a.Env.listNamed(ctx, a.Dir+"/"+schemaDir)
	if err != nil {
		return err
	}
	kept := slices.ContainsFunc(schemas[""], func(n fragment.Name) bool { return n.Text == a.Schema.File })
	if !kept {
		return errRival("replaced the array")
	}
	if c.evolved() && !slices.Equal(schemas[""], a.schemaNames) {
		return errRival("changed the array's schema")
	}
	if len(c.parts) == 0 || a.Schema.Sparse && !c.merges() && !c.takesTurn() {
		return nil
	}
	latest, err := a.Env.loadCommits(ctx, a.Dir)
	if err != nil {
		return err
	}
	if a.Schema.Sparse && !c.merges() {
		return c.checkTurn(ctx, latest)
	}
	var merged uint64
	for _, p := range c.parts {
		for _, f := range p.replaces {
			merged = max(merged, f.Name.End)
		}
	}
	for _, f := range latest.fragments {
		if c.claim != "" && f.Start == c.began && f.End == c.began && !strings.Contains(f.Text, c.tag) {
			return errTimeTaken
		}
		if a.commits.has(f.Name) || f.Start > now() {
			continue
		}
		// A merged dense fragment has fill values where its sources had nothing, and the time of the first.
		if c.merges() && f.Start <= merged && (!a.Schema.Sparse || f.Start < f.End) {
			return errRival("committed cells older than those being merged")
		} else if f.Start < f.End && f.Start >= c.began && !c.merges() && (c.tag == "" || !a.Env.Dated) {
			return errRival("consolidated the array")
		}
	}
	return c.checkTurn(ctx, latest)
}

// checkParts fails if a fragment is gone: vacuum takes an old enough one for a leftover.
func (c *Change) checkParts(ctx context.Context) error {
	e := c.Base.Env
	return e.Each(ctx, len(c.parts), func(ctx context.Context, i int) error {
		p := c.parts[i]
		files, err := e.list(ctx, c.fragmentDir(p.Name))
		if err == nil && len(slices.DeleteFunc(files, func(f storage.Info) bool { return storage.IsTemp(f.Name) })) < p.Files {
			return fmt.Errorf("fragment %s was removed before it could be committed; nothing was written", p.Name)
		}
		if err == nil && p.replaces != nil {
			err = e.write(ctx, c.fragmentDir(p.Name)+"/"+ownVacuum, c.vacuumList(p))
		}
		return err
	})
}

func (c *Change) writeSchema(ctx context.Context) error {
	if !c.fresh && !c.evolved() {
		return nil
	}
	for file, enum := range c.enums {
		if err := c.seal(ctx, enumDir+"/"+file, enum.Encode(file)); err != nil {
			return err
		}
	}
	file := c.Schema.File
	if c.evolved() && !slices.ContainsFunc(c.parts, func(p Part) bool { return p.Schema == file }) {
		file = file[:strings.LastIndex(file, "_")+1] + fragment.UUID() // it waits for no fragment
	}
	return c.seal(ctx, schemaDir+"/"+file, c.Schema.Encode())
}

// writeCommit writes the one file that commits every fragment and delete.
func (c *Change) writeCommit(ctx context.Context) error {
	switch {
	case len(c.parts)+len(c.deletes) == 0:
		return nil
	case c.takesTurn(), c.claim != "":
	case len(c.parts) == 1 && len(c.deletes) == 0:
		return c.write(ctx, commitsDir+"/"+c.parts[0].Name+".wrt", nil)
	case len(c.parts) == 0 && len(c.deletes) == 1:
		return c.write(ctx, c.deletes[0].Marker, c.deletes[0].sealed)
	}
	var bundle wire.Writer
	start, end := c.began, uint64(0)
	for _, p := range c.parts {
		name, _ := fragment.ParseName(p.Name)
		start, end = min(start, name.Start), max(end, name.End)
		bundle = fmt.Appendf(bundle, "%s/%s.wrt\n", commitsDir, p.Name)
	}
	for _, d := range c.deletes {
		end = max(end, d.Time)
		bundle = fmt.Appendln(bundle, d.Marker)
		bundle.Sized(8, d.sealed)
	}
	if c.takesTurn() {
		return c.takeTurn(ctx, bundle)
	} else if c.claim != "" {
		return c.commitAs(ctx, fmt.Sprintf("__%d_%d_%s", start, end, c.claim), bundle, errTimeTaken)
	}
	return c.write(ctx, commitsDir+"/"+fragment.NewName(start, end, c.Schema.Version).Text+".con", bundle)
}

// writeVacuums comes after the commit, because libtiledb obeys a .vac file whose fragment is not committed.
func (c *Change) writeVacuums(ctx context.Context) error {
	for _, p := range c.parts {
		if p.replaces != nil {
			if err := c.write(ctx, commitsDir+"/"+p.Name+".vac", c.vacuumList(p)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Withdraw removes an unfinished array or group that was built in place: first
// what makes it one, and last the claim that marks it as unfinished.
func (e *Env) Withdraw(ctx context.Context, dir, claim string) {
	entries, err := e.list(ctx, dir)
	if err != nil || !slices.ContainsFunc(entries, func(entry storage.Info) bool { return dir+"/"+entry.Name == claim }) {
		return
	}
	for _, first := range []bool{true, false} {
		for _, entry := range entries {
			name, mark := dir+"/"+entry.Name, entry.Name == schemaDir || entry.Name == groupDir || entry.Name == groupFile
			if mark == first && name != claim && e.Store.Remove(ctx, name) != nil {
				return
			}
		}
	}
	_ = e.Store.Remove(ctx, dir)
}

// IsOwn reports whether an entry of an array's or a group's folder is TileDB's own, not a member.
func IsOwn(name string) bool { return strings.HasPrefix(name, "__") || storage.IsTemp(name) }
