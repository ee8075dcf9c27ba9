package directory

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
)

// CheckTime fails if the array was opened at a time of which it keeps no state.
func (a *Array) CheckTime() error {
	if !a.Env.Dated {
		return nil
	}
	var all, whole []fragment.Name
	for _, f := range a.commits.fragments {
		all = append(all, f.Name)
		if f.Start == f.End || !a.visible(f.Name) || f.End <= a.Env.Until { // the others have a time for each cell
			whole = append(whole, f.Name)
		}
	}
	if err := a.Env.checkBegun("array", slices.Concat(all, a.schemaNames, a.Metadata.dated())); err != nil {
		return err
	}
	return a.Env.checkKept("the array's cells", whole)
}

// CheckTime fails if the group was opened at a time of which it keeps no state.
func (g *Group) CheckTime() error {
	e := g.log.env
	if !e.Dated {
		return nil
	}
	if err := e.checkBegun("group", slices.Concat(g.log.names, g.Metadata.dated())); err != nil {
		return err
	}
	return e.checkKept("the group's members", g.log.names)
}

// dated is the log's files, less those that hold at every time.
func (l *Log) dated() []fragment.Name {
	return slices.DeleteFunc(slices.Clone(l.names), func(n fragment.Name) bool { return n.Start == 0 })
}

// checkBegun fails if all of an object's files are later than e's time.
func (e *Env) checkBegun(kind string, names []fragment.Name) error {
	if len(names) == 0 {
		return nil
	}
	first, last := names[0].Start, names[0].End
	for _, n := range names {
		first, last = min(first, n.Start), max(last, n.End)
	}
	if e.Until >= first {
		return nil
	}
	return format.Markf(fs.ErrInvalid, "time %d (%s) is before the %s; its times, in milliseconds since 1970, run from %d (%s) to %d (%s)",
		e.Until, date(e.Until), kind, first, date(first), last, date(last))
}

// checkNotBefore refuses a write that is dated before all of some files, which would hide it.
func (e *Env) checkNotBefore(what string, names []fragment.Name) error {
	if !e.Dated || len(names) == 0 {
		return nil
	}
	first := slices.MinFunc(names, func(a, b fragment.Name) int { return cmp.Compare(a.Start, b.Start) }).Start
	if e.At >= first {
		return nil
	}
	return format.Markf(fs.ErrInvalid, "time %d (%s) is before %s, so later writes would hide this one; times are milliseconds since 1970, and its first is %d (%s)",
		e.At, date(e.At), what, first, date(first))
}

// checkShows refuses metadata that is dated before all the log's, and has a key that the log has.
func (l *Log) checkShows(ctx context.Context, entries []Entry) error {
	early := l.env.checkNotBefore("the metadata", l.dated())
	if early == nil {
		return nil
	}
	stored, err := l.Entries(ctx)
	for _, e := range entries {
		if slices.ContainsFunc(stored, func(old Entry) bool { return old.Key == e.Key }) {
			return early
		}
	}
	return err
}

// checkKept fails if e's time lies within that of a merged file whose parts have been vacuumed.
func (e *Env) checkKept(what string, names []fragment.Name) error {
	for _, merged := range names {
		isFirstPart := func(n fragment.Name) bool { return n.Start == merged.Start && n.End <= e.Until }
		if merged.Start <= e.Until && e.Until < merged.End && !slices.ContainsFunc(names, isFirstPart) {
			return format.Markf(fs.ErrInvalid, "time %d (%s) has been vacuumed from %s, like all from %d; the next time that is kept is %d (%s)",
				e.Until, date(e.Until), what, merged.Start, merged.End, date(merged.End))
		}
	}
	return nil
}

func date(t uint64) string { return time.UnixMilli(int64(t)).UTC().Format("2006-01-02T15:04:05.000Z") }
