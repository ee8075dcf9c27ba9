package rows

import (
	"cmp"
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// ofGroup reads anndata's layout: the arrays indptr, indices and data, with the shape in an attribute.
func (m *Matrix) ofGroup(ctx context.Context, g *object.Group) error {
	if err := m.readShape(ctx, g); err != nil {
		return err
	}
	var parts [3]*object.Array
	for i, name := range []string{"indptr", "indices", "data"} {
		a, err := object.As[*object.Array](g.Open(ctx, name))
		if err != nil {
			return err
		}
		parts[i] = lasting(a.Handle, a.Data)
		_ = a.Close() // the group keeps the container open
		if t := a.Type(); len(a.Shape()) != 1 || !t.IsNumber() || i < 2 && t.Kind != nd.Int && t.Kind != nd.Uint {
			return notMatrix("its %s is %v with shape %v", name, t, a.Shape())
		}
	}
	pointers, indices, data := parts[0], parts[1], parts[2]
	all, err := pointers.ReadAs(ctx, nd.Int64, nil)
	if err != nil {
		return err
	}
	starts := recast.Slice[int64](all.Data)
	if int64(len(starts))-1 != m.Shape[0] || !slices.IsSorted(starts) || starts[0] < 0 || starts[len(starts)-1] > min(indices.Shape()[0], data.Shape()[0]) {
		return format.Corruptf("its indptr does not mark off %d rows within its indices and data", m.Shape[0])
	}
	m.Type = data.Type()
	m.read = func(ctx context.Context, rows []int64) (CSR, error) {
		csr, runs, err := m.layOut(rows, func(row int64) (int64, int64) { return starts[row], starts[row+1] })
		if err != nil {
			return csr, err
		}
		job := m.Job(ctx).Job
		return csr, job.Run(exec.WithProgress(ctx, nil), func(_ context.Context, tasks *exec.Group) error {
			if err := gather(job, tasks, indices, runs, csr.Columns); err != nil {
				return err
			}
			return gather(job, tasks, data, runs, csr.Values)
		})
	}
	return nil
}

func (m *Matrix) readShape(ctx context.Context, g *object.Group) error {
	attrs, err := g.Attrs(ctx)
	if err != nil {
		return err
	}
	var encoding any
	var shape []int64
	for _, a := range attrs {
		switch a.Name {
		case "encoding-type", "h5sparse_format":
			if a.Err != nil {
				return a.Err
			}
			if text, err := a.Value.Convert(nd.Text); err == nil && text.Shape.Cells() == 1 {
				encoding = text.Value(text.Data)
			}
		case "shape", "h5sparse_shape":
			if a.Err != nil {
				return a.Err
			}
			if lengths, err := a.Value.Convert(nd.Int64); err == nil {
				shape = recast.Slice[int64](lengths.Data)
			}
		}
	}
	switch {
	case encoding == nil:
		return notMatrix("it is a group with no encoding-type")
	case encoding != "csr_matrix" && encoding != "csr":
		return notMatrix("it is encoded as %.40q", encoding)
	case len(shape) != 2 || shape[0] < 0 || shape[1] < 0:
		return format.Corruptf("its shape is not two lengths")
	}
	m.Shape = [2]int64(shape)
	return nil
}

// gather starts a task for each chunk of src that holds some of the runs.
func gather(job *exec.Job, tasks *exec.Group, src *object.Array, runs []run, dst nd.Array) error {
	const stretch = 1 << 18 // cells of an array with no chunks that one task may take
	size, chunks := int64(dst.Type.Size), src.Data.Info().Chunks
	length := int64(stretch)
	if chunks != nil {
		length = chunks[0]
	}
	var pieces []run
	for _, r := range runs {
		for r.count > 0 {
			n := min(r.count, length-r.from%length)
			pieces, r = append(pieces, run{r.from, r.to, n}), run{r.from + n, r.to + n, r.count - n}
		}
	}
	slices.SortFunc(pieces, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	gap := max(job.Traits().Gap, 16<<10) / size
	for len(pieces) > 0 {
		n, first, end := 1, pieces[0].from, pieces[0].from+pieces[0].count
		for ; n < len(pieces) && pieces[n].from/length == first/length && (chunks != nil || pieces[n].from-end <= gap); n++ {
			end = max(end, pieces[n].from+pieces[n].count)
		}
		near, sel, need := pieces[:n], nd.Selection{nd.Between(first, end)}, (end-first)*size
		pieces = pieces[n:]
		err := tasks.Go(func(ctx context.Context) error {
			if err := job.Reserve(ctx, need); err != nil {
				return err
			}
			defer job.Release(need)
			buffer := exec.NewBuffer(need)
			defer buffer.Free()
			if err := src.ReadInto(ctx, nd.Wrap(dst.Type, sel.Shape(), buffer.B), sel); err != nil {
				return err
			}
			place(dst, buffer.B, first, near)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
