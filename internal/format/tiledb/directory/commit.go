package directory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/storage"
)

var errUnfinished = errors.New("a write to the array was begun and never finished")

// Commit publishes the change by writing one file: for an existing array the commit, and
// for a new one the schema. An existing array must have passed Check, and its container
// must still be locked. If it fails, call Abort.
func (c *Change) Commit(ctx context.Context) error {
	steps := []func(context.Context) error{c.writeSchema, c.writeCommit, c.writeVacuums}
	if c.fresh {
		steps = []func(context.Context) error{c.checkParts, c.writeCommit, c.writeSchema}
	} else if c.done {
		return nil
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

// checkParts fails if a fragment is gone: vacuum takes an old enough one for a leftover.
func (c *Change) checkParts(ctx context.Context) error {
	if len(c.writers) > 0 {
		return errUnfinished
	}
	e := c.Base.Env
	return e.Each(ctx, len(c.parts), func(ctx context.Context, i int) error {
		p := c.parts[i]
		files, err := e.list(ctx, c.fragmentDir(p.Name))
		if err == nil && len(slices.DeleteFunc(files, func(f storage.Info) bool { return storage.IsTemp(f.Name) })) < p.Files {
			return format.Changedf("fragment %s was removed before it could be committed; nothing was written", p.Name)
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
	// libtiledb takes every file in the folder for a schema.
	return c.seal(storage.DraftAbove(ctx), schemaDir+"/"+file, c.Schema.Encode())
}

// writeCommit writes the one file that commits every fragment and delete.
func (c *Change) writeCommit(ctx context.Context) error {
	switch {
	case len(c.parts)+len(c.deletes) == 0:
		return nil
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

// IsOwn reports whether an entry of an array's or a group's folder is TileDB's own, not a member.
func IsOwn(name string) bool { return strings.HasPrefix(name, "__") || folder.IsOwn(name) }
