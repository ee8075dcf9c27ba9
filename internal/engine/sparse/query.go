// Package sparse reads and writes sparse arrays, whatever their format.
//
// A query goes from coarse to fine. It drops fragments by their bounds, and
// tiles by their bounds and statistics. In each tile that is left it evaluates
// the condition, drops the cells that a newer one hides, and only then decodes
// the other columns. Tiles are independent tasks; only an order needs a sort.
package sparse

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// Array is an open sparse array.
type Array struct {
	format.Sparse
	Schema  *format.Schema
	History *format.History
}

// Open reads what every use of an array needs.
func Open(ctx context.Context, s format.Sparse) (*Array, error) {
	schema, err := s.Schema(ctx)
	if err != nil {
		return nil, err
	}
	history, err := s.History(ctx)
	return &Array{s, schema, history}, err
}

// AllFields lists the positions of a schema's fields.
func AllFields(s *format.Schema) []int { return firstFields(len(s.Fields)) }

func firstFields(n int) []int {
	fields := make([]int, n)
	for i := range fields {
		fields[i] = i
	}
	return fields
}

// Bounds is the lowest and highest coordinate ever written on each dimension, or nil if none was.
func (a *Array) Bounds() column.Batch {
	if len(a.History.Fragments) == 0 {
		return nil
	}
	bounds := column.NewBatch(a.Schema.Fields[:a.Schema.Rank])
	for d, coding := range codings(a.Schema) {
		first := &a.History.Fragments[0].Bounds[d]
		lo, hi := first.Cell(0), first.Cell(1)
		for _, f := range a.History.Fragments {
			if cell := f.Bounds[d].Cell(0); coding.Compare(cell, lo) < 0 {
				lo = cell
			}
			if cell := f.Bounds[d].Cell(1); coding.Compare(cell, hi) > 0 {
				hi = cell
			}
		}
		bounds[d].Add(lo)
		bounds[d].Add(hi)
	}
	return bounds
}

func codings(s *format.Schema) column.Codings {
	cs := make(column.Codings, s.Rank)
	for d := range cs {
		cs[d] = column.CodingOf(s.Fields[d].Type)
	}
	return cs
}

// Query chooses cells. The zero Conds choose all.
type Query struct {
	Ranges format.Cond // on dimensions alone
	Where  format.Cond
	Fields []int       // at least one
	Order  order.Order // nil for any; its columns are the dimensions, and then the other Fields
	Stats  *Stats      // may be nil
	Limit  *int64      // the most rows to give; nil for all
	Group  *Grouping   // if set, the rows are its groups, and Fields and Order play no part

	again bool // Stats has already counted the fragments and tiles

	history bool       // every version of each cell, the deleted too
	deletes []deletion // beyond those of the array
	// lose, if set, is told of each tile that cannot be read, on any goroutine. If it returns nil, the tile is left out.
	lose func(covers string, err error) error
}

// Stats counts a query's work. It may be read while the query runs.
type Stats struct {
	Fragments, FragmentsOpened atomic.Int64
	Tiles, TilesRead           atomic.Int64 // TilesRead were searched for matches
	BytesRead, BytesDecoded    atomic.Int64 // of tiles, not of metadata
	BytesSpilled               atomic.Int64
	Cells                      atomic.Int64
}

// Emit takes some cells, which are its to keep. There is at least one.
type Emit = func(column.Batch) error

// Query emits the cells that q chooses, on the calling goroutine.
func (a *Array) Query(ctx context.Context, job *exec.Job, q Query, emit Emit) error {
	switch {
	case q.Limit != nil:
		return a.limited(ctx, job, q, emit)
	case q.Group != nil:
		return a.aggregate(ctx, job, q, emit)
	}
	s := newScan(a, q)
	live := s.liveFragments()
	counted := func(b column.Batch) error {
		s.stats.Cells.Add(int64(b.Len()))
		picked := make(column.Batch, len(q.Fields))
		for i, field := range q.Fields {
			picked[i] = b[slices.Index(s.fields, field)]
		}
		return emit(picked)
	}
	groups, sorted := s.group(live)
	if q.Order == nil || sorted {
		s.divide(job, live)
		tangled, err := s.scanGroups(ctx, groups, counted)
		if err != nil {
			return err
		}
		return s.untangle(ctx, s.spare, tangled, counted)
	}
	sortJob, scanJob := Halves(job)
	s.divide(scanJob, live)
	sorter := order.NewSorter(sortJob, q.Order)
	defer s.close(sorter)
	for _, f := range live {
		if s.filter.Judge(box{s, f.Bounds, 0}) == predicate.All {
			sorter.Expected += int(f.Cells)
		}
	}
	added := false
	add := func(b column.Batch) error {
		added = true
		return sorter.Add(ctx, b)
	}
	tangled, err := s.scanGroups(ctx, groups, add)
	if err != nil {
		return err
	}
	if !added { // then one sort can both find the newest cells and order them
		return s.untangle(ctx, sortJob, tangled, counted)
	}
	if err := s.untangle(ctx, s.spare, tangled, add); err != nil {
		return err
	}
	return sorter.Drain(ctx, counted)
}

// Halves is two jobs that share a job's workers, and have half of its budget each.
func Halves(job *exec.Job) (a, b *exec.Job) {
	return split(job, job.Limit()/2)
}

func split(job *exec.Job, n int64) (part, rest *exec.Job) {
	_, part = job.Split(job.Limit() - n)
	_, rest = job.Split(n)
	return part, rest
}

// scan is one run of a query.
type scan struct {
	*Array
	query   Query
	stats   *Stats
	codings column.Codings
	stored  order.Order // the order of the cells in a fragment, if every writer agrees on it
	fields  []int       // of the batches that tiles give
	filter  *predicate.Filter
	ranges  *predicate.Filter
	deletes []deletion
	tested  []int    // the fields that the filter and the deletes read
	added   []int    // the fields whose sums are read from the statistics
	summing *summing // nil unless the cells are aggregated
	cramped bool     // the budget has no room to fetch tiles ahead

	job   *exec.Job    // its budget is for tiles being read, and their results
	index *exec.Budget // for open fragments
	spare *exec.Job    // for coordinates that several tiles need, or for a sort in their place
}

type deletion struct {
	format.Delete
	keep  *predicate.Filter
	exact bool // it is never stored, so need not work as TileDB's do
}

func newScan(a *Array, q Query) *scan {
	s := &scan{Array: a, query: q, stats: q.Stats, codings: codings(a.Schema), fields: q.Fields}
	if s.stats == nil {
		s.stats = new(Stats)
	}
	if q.Order != nil {
		s.fields = s.withDimensions(q.Fields)
	}
	// Versions and machines have differed over text, the shortest integers and the rounding of floats.
	if a.Schema.CellOrder != format.Hilbert && !slices.ContainsFunc(s.codings, func(c column.Coding) bool { return c.Size < 4 || c.Float() }) {
		s.stored = order.Global(a.Schema)
	}
	s.ranges = predicate.Compile(q.Ranges, a.Schema)
	s.filter = predicate.Both(predicate.Compile(q.Where, a.Schema), s.ranges)
	s.tested = s.filter.Fields(nil)
	for _, d := range a.History.Deletes {
		s.deletes = append(s.deletes, deletion{Delete: d, keep: predicate.Compile(d.Keep, a.Schema)})
	}
	s.deletes = append(s.deletes, q.deletes...)
	for _, d := range s.deletes {
		s.tested = d.keep.Fields(s.tested)
	}
	return s
}

// withDimensions is the dimensions, and then the other fields of a list.
func (s *scan) withDimensions(fields []int) []int {
	return append(firstFields(s.Schema.Rank), slices.DeleteFunc(slices.Clone(fields), s.isDimension)...)
}

func (s *scan) isDimension(field int) bool { return field >= 0 && field < s.Schema.Rank }

// divide shares out a job's budget. Metadata gets more than its quarter if one fragment needs it.
func (s *scan) divide(job *exec.Job, fragments []*fragment) {
	index := job.Limit() / 4
	for _, f := range fragments {
		index = max(index, min(s.indexBytes(f), job.Limit()*2/3))
	}
	s.index, job = job.Split(index)
	spare := job.Limit() / 2
	if !s.hides() || len(fragments) == 1 && !fragments[0].Timed {
		spare = 0
	}
	s.spare, s.job = split(job, spare)
}

// hides reports whether newer cells hide older ones.
func (s *scan) hides() bool { return !s.Schema.Duplicates && !s.query.history }

func (s *scan) close(sorter *order.Sorter) {
	s.stats.BytesSpilled.Add(sorter.Spilled)
	sorter.Close()
}
