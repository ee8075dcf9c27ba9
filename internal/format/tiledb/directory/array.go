package directory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// Array is an array as it was when it was opened. It holds no file open, and is safe for concurrent use.
type Array struct {
	Env       *Env
	Dir       string
	Schema    *schema.Schema
	Fragments []*fragment.Fragment // those that count and are not empty, oldest first
	Deletes   []Delete             // oldest first
	Metadata  *Log

	source      fragment.Source
	schemaNames []fragment.Name // of every time, oldest first
	commits     *commits
	schemas     sync.Map // of func() (*schema.Schema, error), by file
	enums       sync.Map // of *schema.Enumeration, by name
}

func newArray(e *Env, dir string) *Array {
	a := &Array{Env: e, Dir: dir, commits: new(commits), Metadata: &Log{env: e}}
	a.source = fragment.Source{Store: e.Store, Key: e.Key, Schema: a.loadSchema, Withdrawn: a.withdrawn}
	return a
}

// withdrawn reports whether a fragment is known to be committed no longer.
func (a *Array) withdrawn(ctx context.Context, name fragment.Name) bool {
	latest, err := a.Env.loadCommits(ctx, a.Dir)
	return err == nil && !latest.has(name)
}

// Open reads an array's schema, its commits and the footers of its fragments.
func Open(ctx context.Context, e *Env, dir string) (a *Array, err error) {
	for range 3 { // a file vanishes if another process vacuums or replaces the array meanwhile
		own := *e
		a = newArray(&own, dir)
		if err = a.load(ctx); !errors.Is(err, fs.ErrNotExist) {
			return a, err
		}
	}
	// The array is there, so callers must not hear that it is not.
	return nil, format.Corruptf("%s", err.Error())
}

func (a *Array) load(ctx context.Context) error {
	e := a.Env
	schemas, err := e.listNamed(ctx, a.Dir+"/"+schemaDir)
	if err != nil {
		return err
	}
	a.schemaNames = schemas[""]
	err = e.Each(ctx, 2, func(ctx context.Context, i int) (err error) {
		if i == 0 {
			a.commits, err = e.loadCommits(ctx, a.Dir)
		} else {
			a.Metadata, err = e.OpenMetadata(ctx, a.Dir)
		}
		return err
	})
	if err != nil {
		return err
	}
	// An earlier time could hide a part of a write, or all that is left after a vacuum or a replacement.
	if !e.Dated {
		e.Until = max(e.Until, now())
	}
	files := a.schemaFiles()
	if a.Schema, err = a.loadSchema(ctx, files[len(files)-1]); err != nil {
		return err
	}
	listedFirst := a.Schema.File
	if err := a.loadFragments(ctx); err != nil {
		return err
	}
	if !e.Dated && slices.ContainsFunc(a.Fragments, func(f *fragment.Fragment) bool { return !slices.Contains(files, f.Schema.File) }) {
		if schemas, err = e.listNamed(ctx, a.Dir+"/"+schemaDir); err != nil { // an append came between the two listings
			return err
		}
		a.schemaNames = schemas[""]
		files = a.schemaFiles()
	}
	for len(files) > 1 && a.unfinished(files[len(files)-1]) {
		files = files[:len(files)-1]
	}
	if a.Schema, err = a.loadSchema(ctx, files[len(files)-1]); err != nil {
		return err
	}
	a.Deletes = slices.DeleteFunc(slices.Clone(a.commits.deletes), func(d Delete) bool { return d.Time > e.Until })
	if e.Store.Traits().Requests == 0 { // all of the above is of one array if the schema is still there
		_, err = e.Store.Stat(ctx, a.schemaPath(listedFirst))
	}
	return err
}

// schemaFiles lists the schemas up to the array's time, or else the first.
func (a *Array) schemaFiles() (files []string) {
	if a.commits.hasLegacy || len(a.schemaNames) == 0 {
		files = append(files, fragment.LegacySchema)
	}
	for _, name := range a.schemaNames {
		if name.End <= a.Env.Until || len(files) == 0 {
			files = append(files, name.Text)
		}
	}
	return files
}

// pendingMark starts the UUID of a schema that lengthens an array for new cells.
// The schema must be written before their fragment is committed, so ndslab takes
// it to count only once a fragment names it: an append is then whole or absent.
const pendingMark = "_6e647362"

func (a *Array) unfinished(file string) bool {
	name, _ := fragment.ParseName(file)
	return strings.Contains(file, pendingMark) && !slices.ContainsFunc(a.Fragments, func(f *fragment.Fragment) bool {
		// A merged sparse fragment also serves earlier times, whose fragments named their own schemas.
		// A schema later than its own was left by a writer that never committed.
		own, _ := fragment.ParseName(f.Schema.File)
		return f.Schema.File == file || f.Timed && name.End <= f.Name.End && name.Compare(own) < 0
	})
}

func (a *Array) schemaPath(file string) string {
	if file == fragment.LegacySchema {
		return a.Dir + "/" + file
	}
	return a.Dir + "/" + schemaDir + "/" + file
}

// loadSchema reads a schema once, however many fragments ask for it.
func (a *Array) loadSchema(ctx context.Context, file string) (*schema.Schema, error) {
	load, ok := a.schemas.Load(file)
	if !ok {
		load, _ = a.schemas.LoadOrStore(file, sync.OnceValues(func() (*schema.Schema, error) { return a.readSchema(ctx, file) }))
	}
	return load.(func() (*schema.Schema, error))()
}

func (a *Array) readSchema(ctx context.Context, file string) (*schema.Schema, error) {
	if _, ok := fragment.ParseName(file); !ok && file != fragment.LegacySchema {
		return nil, format.Corruptf("%.80q is not the name of a schema", file)
	}
	content, err := a.Env.unseal(ctx, a.schemaPath(file), a.Env.Key)
	if err != nil {
		return nil, err
	}
	s, err := schema.Parse(content)
	if err != nil {
		return nil, within(a.schemaPath(file), err)
	}
	s.File = file
	return s, nil
}

// visible reports whether a fragment counts at the array's time. One whose cells
// have times of their own counts as soon as its first does.
func (a *Array) visible(n fragment.Name) bool {
	return n.End <= a.Env.Until || a.Schema.Sparse && n.Version >= 15 && n.Start <= a.Env.Until
}

func (a *Array) loadFragments(ctx context.Context) error {
	replaced := map[string]bool{}
	for _, vac := range a.commits.vacuums {
		if a.visible(vac.Name) {
			if err := a.Env.lines(ctx, a.Dir+"/"+vac.path, replaced); err != nil {
				return err
			}
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(a.commits.fragments), func(c committed) bool {
		return replaced[c.Text] || !a.visible(c.Name)
	})
	footers, err := a.loadFooters(ctx, wanted)
	if err != nil {
		return err
	}
	a.Fragments = make([]*fragment.Fragment, len(wanted))
	known := a.recall()
	var unread []int
	for i, c := range wanted {
		if f := known[c.Text]; f != nil {
			a.Fragments[i] = f.From(&a.source)
		} else {
			unread = append(unread, i)
		}
	}
	err = a.Env.Each(ctx, len(unread), func(ctx context.Context, n int) (err error) {
		i := unread[n]
		a.Fragments[i], err = a.loadFragment(ctx, wanted[i], footers[wanted[i].Text])
		return err
	})
	if err != nil {
		return err
	}
	a.remember()
	for _, f := range a.Fragments {
		if f.Timed && a.Schema.Duplicates || strings.Contains(f.Name.Text, croppedMark) {
			if err := a.Env.lines(ctx, f.Dir+"/"+ownVacuum, replaced); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	a.Fragments = slices.DeleteFunc(a.Fragments, func(f *fragment.Fragment) bool { return f.Domain == nil || replaced[f.Name.Text] })
	return nil
}

// ownVacuum is a copy of a merged fragment's .vac file, within its folder. The
// fragment must be committed before the .vac is written. A crash between the two would
// otherwise keep the merged fragments for ever, and with duplicates double every cell,
// or keep those that a resize has cut off.
const ownVacuum = "replaces.vac"

func (a *Array) loadFragment(ctx context.Context, c committed, footer []byte) (f *fragment.Fragment, err error) {
	if footer != nil {
		f, err = fragment.Parse(ctx, &a.source, a.Dir+"/"+c.path, c.Name, footer)
	} else {
		f, err = fragment.Load(ctx, &a.source, a.Dir+"/"+c.path, c.Name)
	}
	if err == nil && !f.Schema.Akin(a.Schema) {
		err = format.Corruptf("its schema has other dimensions or orders than the array's")
	}
	if err != nil {
		return nil, fmt.Errorf("fragment %s: %w", c.Text, err)
	}
	return f, nil
}

// loadFooters finds the footers that files of consolidated fragment metadata hold:
//
//	u32 count, then for each: u64 + name, u64 offset; then the footers
func (a *Array) loadFooters(ctx context.Context, wanted []committed) (map[string][]byte, error) {
	if len(wanted) < 3 { // they would save no request
		return nil, nil
	}
	listed, err := a.Env.listNamed(ctx, a.Dir+"/"+footersDir)
	if err != nil {
		return nil, err
	}
	files := slices.Clone(a.commits.footers)
	for _, name := range listed[".meta"] {
		files = append(files, footersDir+"/"+name.Text+".meta")
	}
	footers := map[string][]byte{}
	for _, file := range slices.Backward(files) {
		if !slices.ContainsFunc(wanted, func(c committed) bool { return footers[c.Text] == nil }) {
			break
		}
		content, err := a.Env.unseal(ctx, a.Dir+"/"+file, a.Env.Key)
		if err != nil {
			return nil, err
		}
		r := wire.Reader{Rest: content}
		for range r.Count(4, 16) {
			if name, offset := r.Text(8), r.U64(); offset < uint64(len(content)) {
				footers[path.Base(name)] = content[offset:]
			}
		}
		if r.Err() != nil {
			return nil, within(file, r.Err())
		}
	}
	return footers, nil
}

// Enumeration reads the enumeration of this name.
func (a *Array) Enumeration(ctx context.Context, name string) (*schema.Enumeration, error) {
	if e, ok := a.enums.Load(name); ok {
		return e.(*schema.Enumeration), nil
	}
	i := slices.IndexFunc(a.Schema.Enums, func(e schema.EnumFile) bool { return e.Name == name })
	if i < 0 || strings.ContainsAny(a.Schema.Enums[i].File, `/\`) {
		return nil, format.Corruptf("the schema names no file for enumeration %q", name)
	}
	file := a.Dir + "/" + enumDir + "/" + a.Schema.Enums[i].File
	content, err := a.Env.unseal(ctx, file, a.Env.Key)
	if err != nil {
		return nil, err
	}
	e, err := schema.ParseEnumeration(content)
	if err != nil {
		return nil, within(file, err)
	}
	a.enums.Store(name, e)
	return e, nil
}

// Enumerations reads all of the schema's enumerations.
func (a *Array) Enumerations(ctx context.Context) ([]*schema.Enumeration, error) {
	all := make([]*schema.Enumeration, len(a.Schema.Enums))
	return all, a.Env.Each(ctx, len(all), func(ctx context.Context, i int) (err error) {
		all[i], err = a.Enumeration(ctx, a.Schema.Enums[i].Name)
		return err
	})
}

// Condition reads a delete's condition, which the cells that it keeps meet.
func (a *Array) Condition(ctx context.Context, d Delete) ([]byte, error) {
	if d.sealed == nil {
		return a.Env.unseal(ctx, a.Dir+"/"+d.Marker, a.Env.Key)
	}
	content, err := filter.Unseal(d.sealed, a.Env.Key)
	return content, within(d.Marker, err)
}

// State names the state in which the array was opened.
func (a *Array) State() string {
	h := sha256.New()
	fmt.Fprintln(h, a.Schema.File)
	for _, f := range a.Fragments {
		fmt.Fprintln(h, f.Name.Text, min(f.Name.End, a.Env.Until))
	}
	for _, d := range a.Deletes {
		fmt.Fprintln(h, d.Marker)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}
