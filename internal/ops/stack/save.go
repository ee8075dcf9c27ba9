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
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/internal/ops/sources"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// badAttr lists the slots of a saved stack whose files were bad.
const badAttr = "NDSLAB_BAD"

// Save writes the stack as a new array, within the memory budget. With no chunks
// given, a chunk lies within one file. It fails, and writes nothing, if every file is bad.
func (s *Stack) Save(ctx context.Context, location string, spec object.Spec) (Report, error) {
	reports, err := save(ctx, []*Stack{s}, []string{""}, location, spec)
	return reports[0], err
}

// SaveAll writes several stacks of the same files in one pass and one commit, as members of
// a group that are named as their datasets. Of spec, all but the first take the codec and settings alone.
func SaveAll(ctx context.Context, stacks []*Stack, location string, spec object.Spec) ([]Report, error) {
	var names []string
	for _, s := range stacks {
		name := path.Base(path.Join("/", s.dataset))
		if name == "/" || slices.Contains(names, name) {
			return nil, fmt.Errorf("stacks that are saved together need paths with different last names, and %q has none of its own", s.dataset)
		}
		names = append(names, name)
	}
	if err := checkTogether(stacks); err != nil {
		return nil, err
	}
	return save(ctx, stacks, names, location, spec)
}

func save(ctx context.Context, stacks []*Stack, names []string, location string, spec object.Spec) ([]Report, error) {
	// Half the budget is for reading, and half for writing.
	parts := make([]*part, len(stacks))
	for i, s := range stacks {
		reader := *s
		reader.options.Memory /= 2
		parts[i] = &part{Stack: &reader}
	}
	opts := parts[0].options
	if opts.At = (time.Time{}); stacks[0].spec.Decrypt {
		opts.Key = nil
	}
	opts.Overwrite = opts.Overwrite || spec.Overwrite
	err := object.Transact(ctx, location, &opts, func(tx *object.Tx) error {
		own := spec
		for i, p := range parts {
			if err := p.create(ctx, tx, tx.Path(names[i]), own, parts); err != nil {
				return err
			}
			own = object.Spec{Codec: spec.Codec, Settings: spec.Settings}
		}
		if err := write(ctx, parts); err != nil {
			return err
		}
		for _, p := range parts {
			if err := p.finish(ctx); err != nil {
				return err
			}
		}
		if len(spec.Attrs) == 0 {
			return nil
		}
		return parts[0].writer.SetAttrs(ctx, spec.Attrs) // the caller's come before the files'
	})
	reports := make([]Report, len(parts))
	for i, p := range parts {
		reports[i] = p.report()
	}
	return reports, err
}

// create makes the part's array, in the place of nothing that any part reads.
func (p *part) create(ctx context.Context, tx *object.Tx, where string, spec object.Spec, all []*part) (err error) {
	dst := tx.Target
	dst.Path = where
	for _, other := range all {
		if err := other.spare(ctx, dst, tx.Options); err != nil {
			return err
		}
	}
	if spec.Type.Kind == nd.Invalid {
		spec.Type = p.cell
	}
	spec.ByRow, spec.Whole = true, true
	named := spec
	if named.Dims == nil {
		named.Dims = p.Dims()
	}
	if p.writer, err = tx.Create(ctx, where, p.Shape(), named); errors.Is(err, errors.ErrUnsupported) && len(named.Dims) > len(spec.Dims) {
		p.writer, err = tx.Create(ctx, where, p.Shape(), spec) // the format has no place for the names
	}
	if err != nil {
		return err
	}
	// Cells must not be stored without their packing, and it is best to learn that now.
	attrs, err := p.storedAttrs()
	if err != nil || p.model.Meaning.Packing == "" {
		return err
	}
	err = tx.SetAttrs(ctx, where, slices.DeleteFunc(attrs, func(a format.Attr) bool { return !view.IsCoding(a.Name) }))
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%w; the cells would lose their packing (%s), so ask to decode", err, p.model.Meaning.Packing)
	}
	return err
}

// storedAttrs is [Stack.Attrs] for the type that the cells are stored as.
func (p *part) storedAttrs() ([]format.Attr, error) {
	stored := *p.Stack
	stored.cell = p.writer.Info().Type.Native()
	return stored.attrs()
}

// finish stores what the files share and where they went, as far as the format can hold that.
func (p *part) finish(ctx context.Context) error {
	bad := p.report().Bad
	if len(bad) == len(p.files) {
		return fmt.Errorf("none of the %d files can be read; the first: %w", len(bad), &bad[0])
	}
	attrs, err := p.storedAttrs()
	if err != nil {
		return err
	}
	if attrs = append(attrs, join.Record(p.files)); len(bad) > 0 {
		slots := make([]int64, len(bad))
		for i, b := range bad {
			slots[i] = int64(b.Index)
		}
		attrs = append(attrs, format.Attr{Name: badAttr, Value: nd.From(slots)})
	}
	for _, a := range attrs {
		if err := p.writer.Tx().SetAttrs(ctx, p.writer.Path(), []format.Attr{a}); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}

// spare refuses a destination that would replace what is read from one of the files.
func (s *Stack) spare(ctx context.Context, dst locate.Target, writing locate.Options) error {
	if !writing.Overwrite {
		return nil
	}
	o := s.options
	o.Overwrite = true
	guard := sources.NewGuard(ctx, dst, o)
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

// write reads as many files at a time as fit, and writes them.
func write(ctx context.Context, parts []*part) error {
	j := parts[0].job(ctx)
	room := min(j.Limit()/2, int64(j.Workers())*16<<20)
	var small []*part
	var size int64 // of one file's slots in those
	for _, p := range parts {
		j.Expect(p.Shape().Bytes(p.cell.Size))
		if slot := max(p.slot.Bytes(p.cell.Size), 1); slot <= room-size {
			small, size = append(small, p), size+slot
		} else if err := p.writeLarge(ctx, j); err != nil {
			return err
		}
	}
	if small == nil {
		return nil
	}
	batch := min(room/size, int64(len(parts[0].files)))
	_, j = j.Split(batch * size)
	return writeBatches(ctx, j, small, batch)
}

func writeBatches(ctx context.Context, j *dense.Job, parts []*part, batch int64) (err error) {
	quiet, count := exec.WithProgress(ctx, nil), int64(len(parts[0].files))
	for _, p := range parts {
		if p.cells, err = exec.Alloc(p.cell, append(nd.Shape{batch}, p.slot...)); err != nil {
			return err
		}
	}
	for first := int64(0); first < count; first += batch {
		files := nd.Between(first, min(first+batch, count))
		for _, p := range parts {
			p.cells = nd.Wrap(p.cell, append(nd.Shape{files.Count}, p.slot...), p.cells.Data)
		}
		if err := readFiles(ctx, j, parts, int(first)); err != nil {
			return err
		}
		for _, p := range parts {
			if err := p.writer.Write(quiet, append(nd.Selection{files}, p.slot.All()...), p.cells); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeLarge streams files that are too large to hold, one after another.
func (p *part) writeLarge(ctx context.Context, j *dense.Job) error {
	quiet := exec.WithProgress(ctx, nil)
	for i := range p.files {
		var writeErr error
		put := func(sel nd.Selection, cells nd.Array) error {
			writeErr = p.writer.Write(quiet, append(nd.Selection{nd.Between(int64(i), int64(i)+1)}, sel...), cells)
			return writeErr
		}
		margins := []nd.Box{p.slot.Box()}
		err := p.with(ctx, i, nil, func(f *file) error {
			cropped, box, err := p.crop(f)
			if err != nil {
				return err
			}
			err = j.Stream(ctx, cropped, p.cell, func(part nd.Box, cells nd.Array) error {
				return put(box.Selection().Then(alignAxes(part.Selection(), cropped.Info().Shape, box.Shape())), cells)
			})
			if err == nil {
				margins = p.slot.Box().Subtract(box)
				p.shared.Narrow(f.attrs)
			}
			return err
		})
		if writeErr != nil || err != nil && !p.skips(ctx, err) {
			return cmp.Or(writeErr, err)
		}
		if failed, ok := errors.AsType[*BadFile](err); ok {
			p.bad = append(p.bad, *failed)
		}
		for _, margin := range margins {
			if err := put(margin.Selection(), p.padding()); err != nil {
				return err
			}
		}
	}
	return nil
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
