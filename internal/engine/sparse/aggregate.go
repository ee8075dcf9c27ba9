package sparse

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/group"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// Grouping is what a query sums up.
type Grouping struct {
	group.Plan
	Inputs []int          // the field of each key, and then of each measure that has one
	Result *format.Schema // of the rows
}

// summing is a scan's part in a Grouping. Each task sums up its own batch, so
// that the calling goroutine only joins small results.
type summing struct {
	*Grouping
	scan      *scan
	merger    *group.Merger
	inputs    []int // for each column of the plan, its field
	presence  map[int]*predicate.Filter
	skims     bool // statistics can answer every measure
	described []int
}

func (a *Array) aggregate(ctx context.Context, job *exec.Job, q Query, emit Emit) error {
	g := q.Group
	q.Order, q.Fields = nil, slices.Compact(slices.Sorted(slices.Values(g.Inputs)))
	if len(q.Fields) == 0 {
		q.Fields = []int{format.Written} // which seldom needs reading
	}
	s := newScan(a, q)
	share := job.Limit() / 2
	if len(g.Keys) == 0 {
		share = job.Limit() / 64
	}
	mergeJob, scanJob := split(job, share)
	merger := g.NewMerger(mergeJob)
	defer func() {
		s.stats.BytesSpilled.Add(merger.Sorter.Spilled)
		merger.Close()
	}()
	s.summing = newSumming(s, merger)

	live := s.liveFragments()
	groups, _ := s.group(live)
	s.divide(scanJob, live)
	tangled, err := s.scanGroups(ctx, groups, func(b column.Batch) error { return merger.Merge(ctx, b) })
	if err != nil {
		return err
	}
	err = s.untangle(ctx, s.spare, tangled, func(b column.Batch) error { return merger.Merge(ctx, s.summing.partial(b)) })
	if err != nil {
		return err
	}
	return merger.Drain(ctx, emit)
}

func newSumming(s *scan, merger *group.Merger) *summing {
	g := s.query.Group
	u := &summing{Grouping: g, scan: s, merger: merger, presence: map[int]*predicate.Filter{}, skims: len(g.Keys) == 0, described: s.tested}
	u.inputs = slices.Clone(g.Inputs)
	for i, m := range g.Measures {
		if m.Op == group.Cells { // any column has their number
			u.inputs = slices.Insert(u.inputs, len(g.Keys)+i, s.fields[0])
		}
		if m.Adds() {
			s.added = append(s.added, u.inputs[len(g.Keys)+i])
		}
		u.skims = u.skims && m.Op != group.Std
	}
	if !u.skims {
		s.added = nil
	}
	for _, field := range g.Inputs {
		u.presence[field] = predicate.Presence(field, s.Schema)
		if u.skims && !slices.Contains(u.described, field) {
			u.described = append(slices.Clip(u.described), field)
		}
	}
	return u
}

// sums reports whether tasks that read some fields give partial results, and not cells.
func (s *scan) sums(fields []int) bool { return s.summing != nil && !slices.Contains(fields, matched) }

// growth is the most memory that summing up some cells takes, beside their own.
func (u *summing) growth(size, cells int64) int64 {
	if len(u.Keys) == 0 {
		return 0
	}
	return size + cells*u.GroupBytes()
}

// partial sums up a batch of the scan's fields.
func (u *summing) partial(b column.Batch) column.Batch {
	u.scan.stats.Cells.Add(int64(b.Len()))
	for i, field := range u.scan.fields {
		if present := u.presence[field]; present != nil {
			present.Nullify(&b[i])
		}
	}
	cells := make(column.Batch, len(u.inputs))
	for i, field := range u.inputs {
		cells[i] = b[slices.Index(u.scan.fields, field)]
	}
	table := u.NewTable()
	table.Add(cells)
	return table.Partial()
}

// skim counts a tile from its statistics, if all its cells match and nothing can have removed one.
func (u *summing) skim(t *tile) bool {
	s := u.scan
	seen := &summaries{s, t}
	whole := len(t.deletes) == 0 && !t.Marked && (!t.Timed || t.Last <= s.History.Now) && (t.link == nil || len(t.link.rivals) == 0)
	if !u.skims || !whole || s.filter.Judge(seen) != predicate.All {
		return false
	}
	counts, keys := make([]int64, len(u.Measures)), make([]uint64, len(u.Measures))
	for i := range u.Measures {
		var ok bool
		if counts[i], keys[i], ok = u.known(seen, i); !ok {
			return false
		}
	}
	for i := range counts {
		u.merger.AddKnown(i, counts[i], keys[i])
	}
	s.stats.Cells.Add(int64(t.cells()))
	if t.link != nil {
		s.leave(t.link)
	}
	return true
}

// known is how many cells of a tile a measure counts, and their sum, or the key of their least or greatest.
func (u *summing) known(t *summaries, measure int) (n int64, key uint64, ok bool) {
	m, field, cells := u.Measures[measure], u.inputs[measure], int64(t.cells())
	if m.Op == group.Cells {
		return cells, 0, true
	}
	summary, coding := t.Summary(field), column.CodingOf(m.Of.Type)
	var nulls int64
	switch stats := t.stats[field].numbers; {
	case u.presence[field] != nil && u.presence[field].Judge(t) != predicate.All, m.SkipNaN && coding.Float() && !summary.Known:
		return 0, 0, false
	case stats != nil:
		if nulls = int64(stats[t.number].Nulls); nulls < 0 || nulls > cells {
			return 0, 0, false
		}
	case summary.Present != predicate.All:
		return 0, 0, false
	}
	switch m.Op {
	case group.Count:
		return cells - nulls, 0, true
	case group.NullCount:
		return nulls, 0, true
	case group.Sum, group.Mean:
		key, ok = t.sum(field)
		return cells - nulls, key, ok
	case group.Min:
		key = summary.Lo
	default:
		key = summary.Hi
	}
	return cells - nulls, key, summary.Known && coding.Size > 0
}
