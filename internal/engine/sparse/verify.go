package sparse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// Verify decodes every tile, and checks its cells against the bounds and
// statistics that queries trust. It reports each fault, with the cells that it covers,
// and [dense.ErrUnchecked] for each field of a tile that has no checksum.
func (a *Array) Verify(ctx context.Context, job *exec.Job, report func(covers string, err error) error) error {
	fields := AllFields(a.Schema)
	s := newScan(a, Query{Fields: fields, history: true})
	s.tested, fields = fields, append(fields, format.Written, format.Deleted)
	s.added = s.tested
	fragments := s.liveFragments()
	s.divide(job, fragments)
	for _, f := range fragments {
		opened := false
		err := s.withOpen(ctx, []*fragment{f}, fields, func() error {
			opened = true
			return s.verifyTiles(ctx, f, fields, report)
		})
		if err != nil && !opened && format.IsDamage(err) {
			err = report(s.covers(f.Bounds, 0), err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) covers(bounds []column.Column, number int) string {
	parts := make([]string, len(bounds))
	for d, f := range s.Schema.Fields[:len(bounds)] {
		parts[d] = fmt.Sprintf("%s=%s:%s", f.Name, predicate.Show(&bounds[d], 2*number, f.Type), predicate.Show(&bounds[d], 2*number+1, f.Type))
	}
	return strings.Join(parts, ", ")
}

func (s *scan) verifyTiles(ctx context.Context, f *fragment, fields []int, report func(string, error) error) error {
	fields = slices.DeleteFunc(slices.Clone(fields), func(field int) bool { return !f.has(field) })
	unchecked := watchTiles(f, fields)
	return s.job.InOrder(ctx, s.job.Budget, func(ctx context.Context, steps *exec.Ordered) error {
		for i := range f.tiles {
			t := &f.tiles[i]
			size, err := s.sizeOf(t, fields)
			if err != nil && !format.IsDamage(err) {
				return err
			}
			s.job.Expect(size.total)
			add := steps.Add(size.largest+size.passing, func(ctx context.Context) (func() error, error) {
				faults := []error{err}
				for i := 0; i < len(fields) && err == nil; i++ {
					fault := s.verifyField(ctx, t, fields[i])
					if _, found := unchecked.LoadAndDelete(tileField{t.number, fields[i]}); found && fault == nil {
						fault = dense.ErrUnchecked
					}
					faults = append(faults, fault)
				}
				return func() error {
					s.job.Advance(size.total)
					for _, fault := range faults {
						if fault == nil {
							continue
						}
						if !format.IsDamage(fault) && !errors.Is(fault, dense.ErrUnchecked) {
							return fault
						}
						if err := report(s.covers(t.bounds, t.number), fault); err != nil {
							return err
						}
					}
					return nil
				}, context.Cause(ctx)
			})
			if add != nil {
				return add
			}
		}
		return nil
	})
}

type tileField struct{ tile, field int }

// watchTiles makes decoding note each tileField of an open fragment that has no checksum.
func watchTiles(f *fragment, fields []int) *sync.Map {
	unchecked := new(sync.Map)
	for _, field := range fields {
		locate := f.places[field]
		f.places[field] = func(tile int) (format.Stored, error) {
			stored, err := locate(tile)
			stored.Parts = dense.Watch(stored.Parts, func() { unchecked.Store(tileField{tile, field}, true) })
			return stored, err
		}
	}
	return unchecked
}

func (s *scan) verifyField(ctx context.Context, t *tile, field int) error {
	var held buffers
	defer held.free()
	col, err := s.decode(ctx, t, field, nil, nil, &held)
	if err != nil || field < 0 {
		return err
	}
	f, summary := &s.Schema.Fields[field], (&summaries{s, t}).Summary(field)
	coding := column.CodingOf(f.Type)
	for row := 0; summary.Known && row < col.Len(); row++ {
		cell := col.Cell(row)
		key := coding.Key(cell)
		if !col.Null(row) && (key < summary.Lo || key > summary.Hi ||
			coding.Size == 0 && (string(cell) < string(summary.LoText) || string(cell) > string(summary.HiText))) {
			return t.fail(s.fieldName(field), format.Corruptf("cell %d is %s, outside the tile's stated bounds", row, predicate.Show(&col, row, f.Type)))
		}
	}
	if stated, ok := (&summaries{s, t}).sum(field); ok && !addsUpTo(&col, coding, stated) {
		return t.fail(s.fieldName(field), format.Corruptf("its cells do not add up to the tile's stated sum"))
	}
	return nil
}

// addsUpTo reports whether a sum from the statistics is that of some cells. Floats may have been added in any order.
func addsUpTo(col *column.Column, coding column.Coding, stated uint64) bool {
	var whole uint64
	var sum, size float64
	for row := range col.Len() {
		if !col.Null(row) {
			key := coding.Key(col.Cell(row))
			number := coding.Number(key)
			whole, sum, size = whole+key-coding.Zero(), sum+number, size+math.Abs(number)
		}
	}
	if !coding.Float() {
		return whole == stated
	}
	return math.IsInf(size, 0) || math.Abs(sum-math.Float64frombits(stated)) <= size*1e-6
}
