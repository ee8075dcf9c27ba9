package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Read returns the stack.
func (s *Stack) Read(ctx context.Context) (nd.Array, Report, error) {
	dst, err := exec.Alloc(s.cell, s.Shape())
	if err != nil {
		return dst, Report{}, err
	}
	report, err := s.ReadInto(ctx, dst)
	return dst, report, err
}

// ReadInto fills every cell of dst, which has the stack's shape and type.
func (s *Stack) ReadInto(ctx context.Context, dst nd.Array) (Report, error) {
	reports, err := ReadAll(ctx, []*Stack{s}, []nd.Array{dst})
	return reports[0], err
}

// ReadAll is [Stack.ReadInto] for several stacks of the same files, and opens each file once.
func ReadAll(ctx context.Context, stacks []*Stack, dsts []nd.Array) ([]Report, error) {
	reports := make([]Report, len(stacks))
	if err := checkTogether(stacks); err != nil || len(dsts) != len(stacks) {
		return reports, cmp.Or(err, errors.New("each stack needs a result of its own"))
	}
	j, parts := stacks[0].job(ctx), make([]*part, len(stacks))
	for i, s := range stacks {
		dst, ok := dsts[i].Refit(s.Shape())
		if err := dst.Check(); err != nil || !ok {
			return reports, errors.Join(fmt.Errorf("the result must have shape %v", s.Shape()), err)
		}
		j.Expect(dst.Shape.Bytes(s.cell.Size))
		parts[i] = &part{Stack: s, cells: dst}
	}
	err := readFiles(ctx, j, parts, 0)
	for i, p := range parts {
		reports[i] = p.report()
	}
	return reports, err
}

func checkTogether(stacks []*Stack) error {
	if len(stacks) == 0 || slices.ContainsFunc(stacks, func(s *Stack) bool { return !slices.Equal(s.files, stacks[0].files) }) {
		return errors.New("stacks that are read together must be of the same files")
	}
	return nil
}

// part is one stack of those that are being read together.
type part struct {
	*Stack
	cells  nd.Array // for the files in hand
	bad    []BadFile
	writer *object.Writer // if it is being saved
}

func (p *part) report() Report {
	slices.SortFunc(p.bad, func(a, b BadFile) int { return a.Index - b.Index })
	return Report{Bad: p.bad, Bytes: p.Shape().Bytes(p.cell.Size), Elapsed: time.Since(p.started)}
}

// readFiles fills the parts' cells with as many files as they have slots, from the given one on.
func readFiles(ctx context.Context, j *dense.Job, parts []*part, first int) error {
	var mu sync.Mutex
	// A failure stops only later files, since an earlier one may yet fail too.
	var fatal *BadFile
	err := j.Each(ctx, int(parts[0].cells.Shape[0]), func(ctx context.Context, k int) error {
		mu.Lock()
		late := fatal != nil && fatal.Index < first+k
		mu.Unlock()
		if late {
			return nil
		}
		var open visit
		defer open.close()
		for _, p := range parts {
			one := p.cells.Shape.All()
			one[0] = nd.Between(int64(k), int64(k)+1)
			slot, _ := p.cells.Slice(one).Refit(p.slot)
			err := p.with(ctx, first+k, &open, func(f *file) error { return p.readFile(ctx, j, f, slot) })
			j.Advance(p.slot.Bytes(p.cell.Size))
			failed, ok := errors.AsType[*BadFile](err)
			if !ok {
				continue
			}
			mu.Lock()
			if p.skips(ctx, err) {
				p.bad = append(p.bad, *failed)
			} else if fatal == nil || failed.Index < fatal.Index {
				fatal = failed
			}
			mu.Unlock()
			if err := p.blank(slot); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && fatal != nil {
		err = fatal
	}
	return err
}

func (s *Stack) readFile(ctx context.Context, j *dense.Job, f *file, slot nd.Array) error {
	cropped, box, err := s.crop(f)
	if err != nil {
		return err
	}
	for _, margin := range s.slot.Box().Subtract(box) {
		if err := s.blank(slot.Slice(margin.Selection())); err != nil {
			return err
		}
	}
	if err := j.Inner().Read(ctx, cropped, cropped.Info().Shape.All(), slot.Slice(box.Selection())); err != nil {
		return err
	}
	s.shared.Narrow(f.attrs)
	return nil
}

// padding is the cell that stands where no file has one: that of a missing value, or else zero.
func (s *Stack) padding() nd.Array {
	if m := s.model.Meaning; len(m.Marker) == m.Type.Size && m.Marker != nil {
		if cell, err := nd.Wrap(m.Type, nil, m.Marker).Convert(s.cell); err == nil {
			return cell
		}
	}
	return nd.New(s.cell, nil)
}

func (s *Stack) blank(cells nd.Array) error {
	if s.model.Meaning.Marker == nil {
		cells.Zero()
		return nil
	}
	padding, err := s.padding().Broadcast(cells.Shape)
	if err != nil {
		return err
	}
	return nd.Copy(cells, padding)
}
