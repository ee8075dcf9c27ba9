package directory

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/storage"
)

// Change is what one writer adds to an array, new or existing. Readers see none
// of it before Commit. It is for one goroutine.
type Change struct {
	// Base is the array before the change. A new one has its schema and nothing else.
	Base *Array
	// Schema is what new fragments are written under.
	Schema *schema.Schema
	// Time is what new fragments and deletes take.
	Time uint64

	fresh     bool
	extends   bool
	exclusive bool
	began     uint64
	stem      string                         // starts the UUID of each of its fragments
	tag       string                         // the stem, in a change that processes share
	enums     map[string]*schema.Enumeration // to write, by file
	writers   map[*fragment.Writer][]*fragment.Fragment
	parts     []Part
	boxes     [][]schema.Range // those of the dense fragments that it has written
	deletes   []Delete
	undo      []string // the files that Commit has tried to write, in order
	dropped   []string // its own fragments that a later one has replaced
	done      bool
}

// Part is a fragment that is written but not committed.
type Part struct {
	Name   string
	Files  int            // how many its folder holds
	Schema string         // the file that it names
	Box    []schema.Range // what it covers, if it is dense

	replaces []*fragment.Fragment
	foreign  bool // another process wrote it, and may offer it again
}

// NewArray starts an array in dir. It takes s, which has passed its Check, names its files, and lists in it the enumerations.
func NewArray(e *Env, dir string, s *schema.Schema, enums []*schema.Enumeration) *Change {
	c := newChange(newArray(e, dir), e.after(nil))
	s.Version, s.Enums = schema.Written, nil
	c.fresh, c.Base.Schema = true, s
	c.adopt(s, enums, schemaName(c.Time, "_"+fragment.UUID()))
	for _, enum := range enums {
		c.Base.enums.Store(enum.Name, enum)
	}
	return c
}

func newChange(a *Array, time uint64) *Change {
	return &Change{Base: a, Schema: a.Schema, Time: time, began: time, stem: fragment.UUID()[:16],
		enums: map[string]*schema.Enumeration{}, writers: map[*fragment.Writer][]*fragment.Fragment{}}
}

// Change starts a change to an array that was opened with an Env for writing.
func (a *Array) Change() (*Change, error) {
	if v := a.Schema.Version; v < schema.OldestWritable {
		return nil, format.Unsupportedf("the array has format version %d, and ndslab writes only into %d and later; "+
			"copy it to a new array first", v, schema.OldestWritable)
	}
	// It is usual to give small times to all the writes of an array whose schema has the clock's.
	if written := a.commits.names(); len(a.schemaNames) > 0 &&
		slices.ContainsFunc(written, func(n fragment.Name) bool { return n.Start >= a.schemaNames[0].Start }) {
		if err := a.Env.checkNotBefore("the array", slices.Concat(written, a.schemaNames)); err != nil {
			return nil, err
		}
	}
	return newChange(a, a.Env.after(append(a.commits.names(), a.schemaNames...))), nil
}

// adopt makes s the schema, with these enumerations added or in place of those of their names.
func (c *Change) adopt(s *schema.Schema, enums []*schema.Enumeration, file string) {
	for _, enum := range enums {
		entry := schema.EnumFile{Name: enum.Name, File: "__" + fragment.UUID() + "_0"}
		if i := slices.IndexFunc(s.Enums, func(e schema.EnumFile) bool { return e.Name == enum.Name }); i >= 0 {
			delete(c.enums, s.Enums[i].File)
			s.Enums[i] = entry
		} else {
			s.Enums = append(s.Enums, entry)
		}
		c.enums[entry.File] = enum
	}
	s.File, c.Schema = file, s
}

// Evolve replaces the schema by s, a changed clone of it, with these enumerations
// added or in place of those of their names. Fragments that are written from now
// on, and in a new array all of them, come under it.
func (c *Change) Evolve(s *schema.Schema, enums []*schema.Enumeration) error {
	if err := s.CheckEvolved(); err != nil {
		return err
	}
	file := c.Schema.File
	if !c.fresh && c.Schema == c.Base.Schema {
		var err error
		if file, err = c.nextSchemaName(); err != nil {
			return err
		}
	}
	c.adopt(s, enums, file)
	for w := range c.writers {
		w.Schema = s
	}
	return nil
}

// schemaName pads a time to the digits that a clock's has, because libtiledb orders schemas as text.
func schemaName(time uint64, rest string) string {
	return fmt.Sprintf("__%013d_%013[1]d%s", time, rest)
}

// nextSchemaName names a pending schema that follows all of Base's, in time and as text.
func (c *Change) nextSchemaName() (string, error) {
	rest := pendingMark + fragment.UUID()[len(pendingMark)-1:]
	file := schemaName(c.Time, rest)
	if slices.ContainsFunc(c.Base.schemaNames, func(old fragment.Name) bool { return old.Text > file }) {
		file = fmt.Sprintf("__%d_%[1]d%s", c.Time, rest) // libtiledb pads no name, so only such a one can follow its own
	}
	for _, old := range slices.Backward(c.Base.schemaNames) {
		if old.End >= c.Time {
			return "", fmt.Errorf("the schema cannot change at time %d: it last did at %d", c.Time, old.End)
		} else if old.Text > file {
			return "", format.Unsupportedf("the schema cannot change at time %d: libtiledb would go on using that of time %d, "+
				"whose name sorts later; copy the array first", c.Time, old.End)
		}
	}
	return file, nil
}

// NewFragment starts a fragment at the change's time. Give it to Finish or Drop.
//
// Fragments of one time are applied by name. The stem keeps those of a change
// together, so that two changes with one time do not interleave.
func (c *Change) NewFragment(ctx context.Context) (*fragment.Writer, error) {
	name := fragment.NewName(c.Time, c.Time, c.Schema.Version)
	end := strings.LastIndex(name.Text, "_")
	uuid := name.Text[end-32 : end]
	own := uuid[:16] // it rises within a process
	if c.tag != "" {
		own = uuid[16:] // it is random, so no other process has it
	}
	name.Text = name.Text[:end-32] + c.stem + own + name.Text[end:]
	return c.start(ctx, name, fragment.Layout{}, nil)
}

// NewMerged starts a fragment that replaces some of the array's. A sparse one has
// TimeSlot; if marked it has the delete slots too, for all of the array's deletes.
func (c *Change) NewMerged(ctx context.Context, replaces []*fragment.Fragment, marked bool) (*fragment.Writer, error) {
	start, end := uint64(math.MaxUint64), uint64(0)
	for _, f := range replaces {
		start, end = min(start, f.Name.Start), max(end, f.Name.End)
	}
	layout := fragment.Layout{Timed: c.Schema.Sparse, Marked: marked}
	w, err := c.start(ctx, fragment.NewName(start, end, c.Schema.Version), layout, replaces)
	for i := 0; err == nil && marked && i < len(c.Base.Deletes); i++ {
		w.Conditions = append(w.Conditions, c.Base.Deletes[i].Marker)
	}
	return w, err
}

// croppedMark starts the UUID of a fragment that [Change.NewCropped] made.
const croppedMark = "_6e6463726f70"

// NewCropped starts a fragment that replaces some, of the array's or of the change's own,
// from the change's time on.
func (c *Change) NewCropped(ctx context.Context, sources []*fragment.Fragment) (*fragment.Writer, error) {
	start := c.Time
	var replaces []*fragment.Fragment
	for _, f := range sources {
		start = min(start, f.Name.Start)
		if i := slices.IndexFunc(c.parts, func(p Part) bool { return p.Name == f.Name.Text }); i < 0 {
			replaces = append(replaces, f)
		} else {
			replaces = append(replaces, c.parts[i].replaces...)
			c.dropped = append(c.dropped, f.Dir)
			c.parts = slices.Delete(c.parts, i, i+1)
		}
	}
	name := fragment.NewName(start, c.Time, c.Schema.Version)
	name.Text = fmt.Sprintf("__%d_%d%s%s_%d", start, c.Time, croppedMark, fragment.UUID()[len(croppedMark)-1:], c.Schema.Version)
	return c.start(ctx, name, fragment.Layout{}, replaces)
}

// RemoveDropped removes the change's own fragments that later ones have replaced.
func (c *Change) RemoveDropped(ctx context.Context) error {
	for ; len(c.dropped) > 0; c.dropped = c.dropped[1:] {
		if err := c.Base.Env.Store.Remove(ctx, c.dropped[0]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Change) start(ctx context.Context, name fragment.Name, layout fragment.Layout, replaces []*fragment.Fragment) (*fragment.Writer, error) {
	layout.Schema = c.Schema
	dir := c.fragmentDir(name.Text)
	// A guest's drafts must lie in the fragment's folder, or Sweep would miss those of one that is killed.
	if folders, ok := c.Base.Env.Store.(storage.Renamer); ok && c.tag != "" {
		if err := folders.MakeDir(ctx, dir); err != nil {
			return nil, err
		}
	}
	w, err := fragment.Create(ctx, &c.Base.source, dir, name, layout)
	if err == nil {
		c.writers[w] = replaces
	}
	return w, err
}

func (c *Change) fragmentDir(name string) string { return c.Base.Dir + "/" + fragmentsDir + "/" + name }

// Drop discards a fragment that is not finished.
func (c *Change) Drop(w *fragment.Writer) {
	w.Abort()
	delete(c.writers, w)
}

// Finish makes a fragment durable, after every write, and adds it to the change.
// domain is the box that a dense one covers.
func (c *Change) Finish(ctx context.Context, w *fragment.Writer, domain []schema.Range) (*fragment.Fragment, error) {
	f, err := w.Finish(ctx, domain, c.Base.Env.Each)
	if err != nil {
		return nil, err
	}
	c.parts = append(c.parts, Part{Name: f.Name.Text, Files: w.Files(), Schema: f.Schema.File, Box: domain, replaces: c.writers[w]})
	if f.Dense {
		c.boxes = append(c.boxes, domain)
	}
	delete(c.writers, w)
	return f, nil
}

// Delete adds a delete, given the encoded condition of the cells that it keeps.
func (c *Change) Delete(keep []byte) error {
	sealed, err := filter.Seal(keep, c.Schema.Version, c.Base.Env.Key)
	marker := commitsDir + "/" + fragment.NewName(c.Time, c.Time, c.Schema.Version).Text + ".del"
	c.deletes = append(c.deletes, Delete{c.Time, marker, sealed})
	return err
}

// Abort removes what the change wrote. After a Commit that succeeded it does nothing.
// What cannot be removed is left for vacuum.
func (c *Change) Abort() {
	if c.done {
		return
	}
	c.done = true
	ctx, store := context.Background(), c.Base.Env.Store
	_ = c.RemoveDropped(ctx)
	for w := range c.writers {
		w.Abort()
		_ = store.Remove(ctx, c.fragmentDir(w.Name().Text))
	}
	// A write that reported failure may still have happened, and a commit must never outlive its fragments.
	for _, file := range slices.Backward(c.undo) {
		if store.Remove(ctx, file) != nil {
			return
		}
	}
	for _, p := range c.parts {
		if !p.foreign {
			_ = store.Remove(ctx, c.fragmentDir(p.Name))
		}
	}
}

// vacuumList is the content of the .vac file of a fragment that replaces others.
func (c *Change) vacuumList(p Part) []byte {
	var list []byte
	for _, f := range p.replaces {
		line := strings.TrimPrefix(f.Dir, c.Base.Dir)
		list = append(append(list, line...), '\n')
	}
	return list
}

// Stages reports whether an entry of an array's folder is where fragments wait for their commits.
func Stages(entry string) bool { return entry == fragmentsDir }
