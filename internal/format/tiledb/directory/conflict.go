package directory

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
)

func errConflict(what string) error {
	return format.Changedf("another writer %s meanwhile; nothing was written, so try again", what)
}

// Extend notes that the change puts rows after the last that Base has on its first dimension.
func (c *Change) Extend() { c.extends = true }

// Exclusive notes that the change was worked out from all of Base's cells, so that any other write spoils it.
func (c *Change) Exclusive() { c.exclusive = true }

// Check fails if another writer has done to an existing array what would lose this change,
// or what this change would lose.
func (c *Change) Check(ctx context.Context) error {
	a := c.Base
	schemas, err := a.Env.listNamed(ctx, a.Dir+"/"+schemaDir)
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(schemas[""], func(n fragment.Name) bool { return n.Text == a.Schema.File }):
		return errConflict("replaced the array")
	case (c.evolved() || c.exclusive) && !slices.Equal(schemas[""], a.schemaNames):
		return errConflict("changed the array's schema")
	case len(c.parts)+len(c.deletes) == 0 && !c.evolved():
		return nil
	}
	latest, err := a.Env.loadCommits(ctx, a.Dir)
	if err != nil {
		return err
	}
	if c.tag != "" && latest.hasTag(c.tag) {
		return c.checkRepeat(latest)
	}
	for _, f := range latest.fragments {
		if a.commits.has(f.Name) && (!c.extends || a.visible(f.Name)) || f.Start > now()+maxSkew {
			continue
		}
		if err := c.checkAgainst(ctx, f); err != nil {
			return err
		}
	}
	for _, d := range latest.deletes {
		known := slices.ContainsFunc(a.commits.deletes, func(old Delete) bool { return old.Marker == d.Marker })
		// A delete was chosen for the cells that its writer saw, and might take others of these.
		if !known && (c.exclusive || d.Time >= c.began && !c.merges() && !a.Env.Dated) {
			return errConflict("deleted cells")
		}
	}
	return c.checkParts(ctx)
}

// checkAgainst fails if a fragment that has been committed since Base was opened is in the change's way.
func (c *Change) checkAgainst(ctx context.Context, f committed) error {
	a := c.Base
	var merged uint64
	for _, p := range c.parts {
		for _, old := range p.replaces {
			merged = max(merged, old.Name.End)
		}
	}
	switch {
	case c.exclusive:
		return errConflict("changed the array")
	case c.evolved() && a.Schema.File != a.schemaNames[len(a.schemaNames)-1].Text: // a later one was waiting for this fragment
		return errConflict("changed the array's schema")
	case c.merges() && f.Start <= merged: // a merged fragment has the time of its first source
		return errConflict("committed cells older than those being merged")
	case strings.Contains(f.Text, croppedMark) && f.End >= c.began-1:
		return errConflict("made the array smaller")
	case !a.Schema.Sparse && !c.merges() && f.Start < f.End && f.Start >= c.began && (c.tag == "" || !a.Env.Dated):
		// It has fill values where its sources had nothing, which would hide these cells.
		return errConflict("consolidated the array")
	}
	// The later time wins, and this change took its own when it began.
	later := f.Start >= c.began && len(c.boxes) > 0 && !c.merges() && !a.Env.Dated
	// A shared change has many fragments, and libtiledb applies those of one time in no fixed order.
	tied := c.tag != "" && f.Start == f.End && c.began <= f.Start && f.Start <= c.Time
	if !c.extends && !later && !tied {
		return nil
	}
	added, err := a.loadFragment(ctx, f, nil)
	if err != nil || added.Domain == nil {
		return err
	}
	last := func(f *fragment.Fragment) uint64 { return a.Schema.Dims[0].Index(f.Domain[0].Hi) }
	if c.extends && !slices.ContainsFunc(a.Fragments, func(old *fragment.Fragment) bool { return last(old) >= last(added) }) {
		return errConflict("appended to the array")
	}
	if tied && slices.ContainsFunc(c.parts, func(p Part) bool { return overlap(a.Schema, p.Box, added.Domain) }) {
		return errConflict("wrote these cells with the same time")
	}
	if later && slices.ContainsFunc(c.boxes, func(box []schema.Range) bool { return overlap(a.Schema, box, added.Domain) }) {
		return errConflict("wrote some of the same cells")
	}
	return nil
}

// overlap reports whether two boxes of a dense array have a cell in common.
func overlap(s *schema.Schema, a, b []schema.Range) bool {
	for i := range s.Dims {
		dim := &s.Dims[i]
		if dim.Index(a[i].Hi) < dim.Index(b[i].Lo) || dim.Index(b[i].Hi) < dim.Index(a[i].Lo) {
			return false
		}
	}
	return true
}

func (c *commits) hasTag(tag string) bool {
	return slices.ContainsFunc(c.fragments, func(f committed) bool { return strings.Contains(f.Text, tag) })
}

// checkRepeat is for a shared change that an earlier try has committed.
func (c *Change) checkRepeat(latest *commits) error {
	for _, p := range c.parts {
		if name, _ := fragment.ParseName(p.Name); !latest.has(name) { // and so it may have other cells
			return format.Markf(fs.ErrExist, "an earlier run of this write has made it")
		}
	}
	c.done = true
	return nil
}
