package concat

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// Append adds files to the end of an earlier result, in one transaction. It refuses what that
// holds already, and cells that its type, packing or units cannot hold.
func Append(ctx context.Context, files []string, dst string, spec Spec, opts *object.Options) error {
	r, err := newRecipe(ctx, files, spec, opts)
	if err != nil {
		return err
	}
	// Half the budget is for reading, and half for writing.
	r.options.Memory /= 2
	c, err := r.survey(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	result := *r
	result.options.At = time.Time{}
	return object.Change(ctx, dst, &result.options, func(tx *object.Tx) error {
		held, err := result.surveyFile(exec.WithProgress(ctx, nil), dst, "", func(*file, *object.Handle) {})
		if err != nil {
			return err
		}
		if err := c.follows(held); err != nil {
			return err
		}
		if err := c.extendRecord(ctx, tx, held); err != nil {
			return err
		}
		if err := c.build(held); err != nil {
			return err
		}
		j := r.options.Job(ctx, r.near.Store)
		for _, key := range held.keys {
			if a, ok := c.objects[key].(*array); ok && a.axis >= 0 {
				if err := a.appendTo(ctx, j, tx, held.members[key]); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// follows checks that the files fit a result, and come after all that it holds.
func (c *container) follows(held *file) error {
	if m := held.members[outside+c.recipe.Dim]; m != nil {
		return fmt.Errorf("%s shares the coordinate %s with other arrays; append to the group that holds that", held.name, m.path)
	}
	inside := func(f file) *file { // a coordinate beyond the result is compared only if both have it
		f.keys = slices.DeleteFunc(slices.Clone(f.keys), func(key string) bool {
			return strings.HasPrefix(key, outside) && (held.members[key] == nil || c.first.members[key] == nil)
		})
		return &f
	}
	if err := agree(inside(*held), inside(*c.first)); err != nil || !c.holdsCoordinate() {
		return err
	}
	all := append([]*file{held}, c.all...)
	if err := sortFiles(all, c.coordinate); err != nil {
		return err
	}
	if all[0] != held && held.members[c.coordinate].info.Shape[0] > 0 {
		return fmt.Errorf("%s comes before %s, and so cannot be appended to it", all[0].name, held.name)
	}
	return nil
}

// extendRecord adds the files to those that a result with no coordinate lists, unless one is there.
func (c *container) extendRecord(ctx context.Context, tx *object.Tx, held *file) error {
	if c.holdsCoordinate() {
		return nil
	}
	top := held.members["/"]
	var names []string
	for _, a := range top.attrs {
		err := a.Err
		switch {
		case a.Name != join.FilesAttr && a.Name != lengthAttr:
			continue
		case err != nil:
		case a.Name == join.FilesAttr:
			names, err = nd.Values[string](a.Value)
		default:
			var length []int64
			if length, err = nd.Values[int64](a.Value); err == nil && !slices.Equal(length, []int64{held.length()}) {
				err = fmt.Errorf("it is %v and the length is %d, as after an append that was cut short; resize the result to match", length, held.length())
			}
		}
		if err != nil {
			return top.blame(fmt.Errorf("attribute %q: %w", a.Name, err))
		}
	}
	holds := map[string]bool{held.location: true}
	for _, name := range names {
		holds[name] = true
	}
	for i, name := range c.locations() {
		if holds[name] {
			return format.Markf(fs.ErrExist, "%s already holds %s", held.name, c.all[i].name)
		}
	}
	return tx.SetAttrs(ctx, top.path, c.record(names, held.length()))
}

func (a *array) appendTo(ctx context.Context, j *dense.Job, tx *object.Tx, held *member) error {
	w, err := tx.Edit(ctx, held.path)
	if err != nil {
		return err
	}
	shape := slices.Clone(w.Info().Shape)
	if short := !slices.Equal(shape, held.info.Shape); short && held.apart {
		return held.blame(format.Unsupportedf("it stores %v cells of the %v that its dimensions have; resize it to those, and append again", shape, held.info.Shape))
	} else if short {
		return held.blame(format.Changedf("its stored shape is %v, and it was read as %v", shape, held.info.Shape))
	}
	start, quiet := shape[a.axis], exec.WithProgress(ctx, nil)
	shape[a.axis] += a.info.Shape[a.axis]
	if err := w.Resize(quiet, shape); err != nil {
		return err
	}
	j.Expect(a.info.Shape.Bytes(a.info.Type.Size))
	return j.Stream(ctx, a, a.info.Type.Native(), func(box nd.Box, cells nd.Array) error {
		sel := box.Selection()
		sel[a.axis].Start += start
		return w.Write(quiet, sel, cells)
	})
}
