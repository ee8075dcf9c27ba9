package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/sources"
	"github.com/ndslab/ndslab/nd"
)

// Save writes the stack as a new array, within the memory budget. With no chunks
// given, a chunk lies within one file. It fails, and writes nothing, if every file is bad.
func (s *Stack) Save(ctx context.Context, location string, spec object.Spec) (Report, error) {
	// Half the budget is for reading, and half for writing.
	reader, opts := *s, object.Options(s.options)
	reader.options.Memory /= 2
	opts.Memory, opts.At = opts.Memory/2, time.Time{}
	if s.spec.Decrypt {
		opts.Key = nil
	}
	var bad []BadFile
	err := object.Transact(ctx, location, &opts, func(tx *object.Tx) error {
		if err := s.spare(ctx, tx.Target); err != nil {
			return err
		}
		if spec.Type.Kind == nd.Invalid {
			spec.Type = s.cell
		}
		spec.ByRow, spec.Whole = true, true
		w, err := tx.Create(ctx, tx.Target.Path, s.Shape(), spec)
		if err == nil {
			bad, err = reader.writeTo(ctx, w)
		}
		if err == nil && len(bad) == len(s.files) {
			err = fmt.Errorf("none of the %d files can be read; the first: %w", len(bad), &bad[0])
		}
		return err
	})
	return s.report(bad), err
}

// spare refuses a destination that would replace what is read from one of the files.
func (s *Stack) spare(ctx context.Context, dst locate.Target) error {
	if !s.options.Overwrite {
		return nil
	}
	guard := sources.NewGuard(ctx, dst, s.options)
	for _, file := range s.files {
		src, err := locate.Find(ctx, file, s.options)
		if err != nil { // it is a bad file, reported as one
			continue
		}
		src.Path = path.Join(src.Path, s.dataset)
		if err := guard.SpareAt(ctx, src, s.options); err != nil {
			return err
		}
	}
	return nil
}

// writeTo reads as many files at a time as fit, and writes them.
func (s *Stack) writeTo(ctx context.Context, w *object.Writer) (bad []BadFile, err error) {
	j, quiet := s.job(ctx), exec.WithProgress(ctx, nil)
	j.Expect(s.Shape().Bytes(s.cell.Size))
	slot, room := max(s.slot.Bytes(s.cell.Size), 1), min(j.Limit()/2, int64(j.Workers())*16<<20)
	if slot > room {
		return s.writeLarge(ctx, j, w)
	}
	sel := s.Shape().All()
	batch := min(room/slot, sel[0].Count)
	buffer, err := exec.Alloc(s.cell, append(nd.Shape{batch}, s.slot...))
	if err != nil {
		return nil, err
	}
	_, j = j.Split(batch * slot)
	for first := int64(0); first < int64(len(s.files)); first += batch {
		sel[0] = nd.Between(first, min(first+batch, int64(len(s.files))))
		cells := nd.Wrap(s.cell, sel.Shape(), buffer.Data)
		failed, err := s.readFiles(ctx, j, int(first), cells)
		if bad = append(bad, failed...); err == nil {
			err = w.Write(quiet, sel, cells)
		}
		if err != nil {
			return bad, err
		}
	}
	return bad, nil
}

// writeLarge streams files that are too large to hold, one after another.
func (s *Stack) writeLarge(ctx context.Context, j *dense.Job, w *object.Writer) (bad []BadFile, err error) {
	quiet := exec.WithProgress(ctx, nil)
	for i := range s.files {
		var writeErr error
		put := func(sel nd.Selection, cells nd.Array) error {
			writeErr = w.Write(quiet, append(nd.Selection{nd.Between(int64(i), int64(i)+1)}, sel...), cells)
			return writeErr
		}
		margins := []nd.Box{s.slot.Box()}
		err := s.with(ctx, i, func(a *object.Array) error {
			cropped, box, err := s.crop(a)
			if err != nil {
				return err
			}
			err = j.Stream(ctx, cropped, s.cell, func(part nd.Box, cells nd.Array) error {
				return put(box.Selection().Then(alignAxes(part.Selection(), cropped.Info().Shape, box.Shape())), cells)
			})
			if err == nil {
				margins = s.slot.Box().Subtract(box)
			}
			return err
		})
		if writeErr != nil || err != nil && !s.skips(ctx, err) {
			return bad, cmp.Or(writeErr, err)
		}
		if failed := (*BadFile)(nil); errors.As(err, &failed) {
			bad = append(bad, *failed)
		}
		for _, margin := range margins {
			if err := put(margin.Selection(), nd.New(s.cell, nil)); err != nil {
				return bad, err
			}
		}
	}
	return bad, nil
}

// alignAxes carries a selection over to a shape that differs by axes of length 1.
func alignAxes(sel nd.Selection, from, to nd.Shape) nd.Selection {
	aligned, next := to.All(), 0
	for i, n := range to {
		if n != 1 {
			next += slices.IndexFunc(from[next:], func(n int64) bool { return n != 1 })
			aligned[i] = sel[next]
			next++
		}
	}
	return aligned
}
