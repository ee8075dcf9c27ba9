package stack

import (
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
	dst, ok := dst.Refit(s.Shape())
	if err := dst.Check(); err != nil || !ok {
		return Report{}, errors.Join(fmt.Errorf("the result must have shape %v", s.Shape()), err)
	}
	j := s.job(ctx)
	j.Expect(dst.Shape.Bytes(s.cell.Size))
	bad, err := s.readFiles(ctx, j, 0, dst)
	return s.report(bad), err
}

func (s *Stack) report(bad []BadFile) Report {
	return Report{Bad: bad, Bytes: s.Shape().Bytes(s.cell.Size), Elapsed: time.Since(s.started)}
}

// readFiles fills dst with as many files as it has slots, from the given one on.
func (s *Stack) readFiles(ctx context.Context, j *dense.Job, first int, dst nd.Array) ([]BadFile, error) {
	var mu sync.Mutex
	var bad []BadFile
	// A failure stops only later files, since an earlier one may yet fail too.
	var fatal *BadFile
	err := j.Each(ctx, int(dst.Shape[0]), func(ctx context.Context, k int) error {
		mu.Lock()
		late := fatal != nil && fatal.Index < first+k
		mu.Unlock()
		if late {
			return nil
		}
		one := dst.Shape.All()
		one[0] = nd.Between(int64(k), int64(k)+1)
		slot, _ := dst.Slice(one).Refit(s.slot)
		err := s.with(ctx, first+k, func(a *object.Array) error {
			cropped, box, err := s.crop(a)
			if err != nil {
				return err
			}
			for _, margin := range s.slot.Box().Subtract(box) {
				slot.Slice(margin.Selection()).Zero()
			}
			return j.Inner().Read(ctx, cropped, cropped.Info().Shape.All(), slot.Slice(box.Selection()))
		})
		j.Advance(s.slot.Bytes(s.cell.Size))
		var failed *BadFile
		if !errors.As(err, &failed) {
			return nil
		}
		slot.Zero()
		mu.Lock()
		defer mu.Unlock()
		if s.skips(ctx, err) {
			bad = append(bad, *failed)
		} else if fatal == nil || failed.Index < fatal.Index {
			fatal = failed
		}
		return nil
	})
	if err == nil && fatal != nil {
		err = fatal
	}
	slices.SortFunc(bad, func(a, b BadFile) int { return a.Index - b.Index })
	return bad, err
}
