package directory

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/storage"
)

// Orphan is a fragment with no commit.
type Orphan struct {
	fragment.Name
	// Whole says that all its files were written, and that no committed fragment stands for its cells.
	Whole bool
	// Lost says that it is whole, and that there are signs that it once had a commit.
	Lost bool
}

// Commit is the file, within the array, that would commit it.
func (o Orphan) Commit() string { return commitsDir + "/" + o.Text + ".wrt" }

// abandoned is how long a whole fragment lies untouched before it is not taken for a running write's.
const abandoned = time.Hour

// Orphans lists an array's fragments that have no commit.
//
// Nothing in a fragment says whether it had one. But a commit is an empty file,
// and the ways of copying a folder that leave out one of those leave out them all.
func (e *Env) Orphans(ctx context.Context, dir string) ([]Orphan, error) {
	listed, err := e.listNamed(ctx, dir+"/"+fragmentsDir)
	if err != nil {
		return nil, err
	}
	c, err := e.loadCommits(ctx, dir) // after the fragments, or a write that came between would lack its commit
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(listed[""], c.has)
	if len(names) == 0 {
		return nil, nil
	}
	signs, err := e.readSigns(ctx, dir, c)
	if err != nil {
		return nil, err
	}
	orphans := make([]Orphan, len(names))
	return orphans, e.Each(ctx, len(names), func(ctx context.Context, i int) (err error) {
		orphans[i], err = e.judge(ctx, dir+"/"+fragmentsDir+"/"+names[i].Text, names[i], c, signs)
		return err
	})
}

// signs is what an array's folder tells of lost commits.
type signs struct {
	first   uint64 // the time of its first schema
	emptied bool   // it has a folder for commits, with nothing in it
}

func (e *Env) readSigns(ctx context.Context, dir string, c *commits) (s signs, err error) {
	schemas, err := e.listNamed(ctx, dir+"/"+schemaDir)
	if err != nil {
		return s, err
	}
	if len(schemas[""]) > 0 {
		s.first = schemas[""][0].Start
	}
	if len(c.fragments) > 0 {
		return s, nil
	}
	entries, err := e.Store.List(ctx, dir+"/"+commitsDir)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	s.emptied = !slices.ContainsFunc(entries, func(entry storage.Info) bool { return storage.IsTemp(entry.Name) })
	return s, err
}

func (e *Env) judge(ctx context.Context, files string, name fragment.Name, c *commits, s signs) (o Orphan, err error) {
	o.Name = name
	if slices.ContainsFunc(c.fragments, func(f committed) bool { return standsFor(f.Name, name) }) {
		return o, nil
	}
	entries, err := e.list(ctx, files)
	o.Whole = slices.ContainsFunc(entries, func(entry storage.Info) bool { return entry.Name == fragment.MetadataFile }) &&
		!slices.ContainsFunc(entries, func(entry storage.Info) bool { return storage.IsTemp(entry.Name) })
	switch {
	case err != nil || !o.Whole:
	case name.Start == s.first: // a new array's cells are committed before its schema is written
		o.Lost = true
	case len(c.listed[".wrt"]) > 0:
	case s.emptied:
		o.Lost = true
	default:
		o.Lost, err = storage.Untouched(ctx, e.Store, files, time.Now().Add(-abandoned))
	}
	return o, err
}

// standsFor reports whether a committed fragment explains an orphan: as what it was
// merged into, as one of those being merged into it, or as another try at the same write.
func standsFor(f, orphan fragment.Name) bool {
	within := func(a, b fragment.Name) bool { return b.Start <= a.Start && a.End <= b.End }
	return within(orphan, f) || within(f, orphan)
}

// Err is the damage of a fragment that is Lost.
func (o Orphan) Err() error {
	return format.Corruptf("fragment %s has lost its commit, so its cells are not read; "+
		"to restore them, make the empty file %s", o.Text, o.Commit())
}

// CheckCommits fails if the array has surely lost all its commits, and so would read as if never
// written. The sure sign is a fragment as old as the schema: any other may be a running write's.
func (a *Array) CheckCommits(ctx context.Context) error {
	if len(a.commits.fragments) > 0 || len(a.schemaNames) == 0 {
		return nil
	}
	orphans, err := a.Env.Orphans(ctx, a.Dir)
	if err != nil || !slices.ContainsFunc(orphans, func(o Orphan) bool { return o.Lost && o.Start == a.schemaNames[0].Start }) {
		return err
	}
	for _, o := range orphans {
		if o.Whole {
			err = errors.Join(err, o.Err())
		}
	}
	return err
}
