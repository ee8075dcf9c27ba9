// Package verify looks for damage.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// verifyTiles decodes every tile, and tells damaged of each that cannot be read.
func verifyTiles(ctx context.Context, job *dense.Job, s *object.Sparse, damaged func(where string, cause error) error) error {
	a, err := s.Load(ctx)
	if err != nil {
		return err
	}
	return a.Verify(ctx, job.Job, func(covers string, cause error) error { return damaged(fmt.Sprintf("cells within %s", covers), cause) })
}

// Verify decodes every attribute and cell of an object and of all beneath it,
// checks every checksum, and yields what is damaged. It follows soft and external
// links, and checks each object once. An error means that the check itself could not be done.
func Verify(ctx context.Context, location string, opts *object.Options) iter.Seq2[object.Damage, error] {
	return object.Sequence(func(yield func(object.Damage) error) error {
		v := verifier{yield: yield}
		return v.run(ctx, location, opts)
	})
}

// Report is what [Check] found.
type Report struct {
	Damage []object.Damage
	// Unchecked counts the chunks that decode but have no checksum, so that damage to
	// them need not show. In a sparse array, each field of a tile is a chunk.
	Unchecked int64
	// Doubts are what may or may not be damage, such as a fragment whose write may still be running.
	Doubts []object.Damage
}

// Check is [Verify], and also tells what it could not judge.
func Check(ctx context.Context, location string, opts *object.Options) (Report, error) {
	var v verifier
	v.yield = func(d object.Damage) error {
		v.Damage = append(v.Damage, d)
		return nil
	}
	err := v.run(ctx, location, opts)
	return v.Report, err
}

type verifier struct {
	Report
	job   *dense.Job
	yield func(object.Damage) error
	seen  map[string]bool // by ID
	links []member        // soft and external ones, still to follow
}

// member is a link, and the group that has it.
type member struct {
	group *object.Group
	link  format.Link
	depth int
}

func (v *verifier) run(ctx context.Context, location string, opts *object.Options) error {
	root, err := object.Open(ctx, location, opts)
	if placed := (*object.Error)(nil); errors.Is(err, object.ErrCorrupt) && errors.As(err, &placed) {
		return v.yield(object.Damage{Path: placed.Object, Err: err})
	} else if err != nil {
		return err
	}
	defer root.Close()
	v.job, v.seen = root.Base().Job(ctx), map[string]bool{}
	err = v.visit(ctx, root, 0)
	// These come last, so that damage is named by an object's own path if it has one here.
	for ; err == nil && len(v.links) > 0; v.links = v.links[1:] {
		err = v.follow(ctx, v.links[0])
	}
	return err
}

func (v *verifier) follow(ctx context.Context, m member) error {
	obj, err := m.group.Follow(ctx, m.link)
	if err == nil {
		defer obj.Close()
		return v.visit(ctx, obj, m.depth)
	}
	d := object.Damage{Path: object.MemberPath(m.group.Name, m.link.Name), Err: err}
	if m.link.Kind != object.HardLink && errors.Is(err, errors.ErrUnsupported) { // its target may be sound
		v.Doubts = append(v.Doubts, d)
		return nil
	}
	return v.report(ctx, d)
}

// visit checks an object and what its hard links lead to, unless it has done so before.
func (v *verifier) visit(ctx context.Context, obj object.Object, depth int) error {
	id := obj.Base().Stored.ID()
	if v.seen[id] {
		return nil
	}
	v.seen[id] = true
	group, ok := obj.(*object.Group)
	if err := v.check(ctx, obj); err != nil || !ok {
		return err
	}
	links, err := group.StoredLinks(ctx)
	if depth >= object.MaxDepth {
		links, err = nil, group.Fail(object.ErrTooDeep)
	}
	err = v.report(ctx, object.Damage{Path: group.Name, Err: err})
	for i := 0; i < len(links) && err == nil; i++ {
		if m := (member{group, links[i], depth + 1}); m.link.Kind == object.HardLink {
			err = v.follow(ctx, m)
		} else {
			v.links = append(v.links, m)
		}
	}
	return err
}

// report yields damage, passes on an error of the job's own, and does nothing with none.
func (v *verifier) report(ctx context.Context, d object.Damage) error {
	if !format.IsDamage(d.Err) || ctx.Err() != nil {
		return cmp.Or(d.Err, context.Cause(ctx))
	}
	return v.yield(d)
}

func (v *verifier) check(ctx context.Context, obj object.Object) error {
	o := obj.Base()
	attrs, err := obj.Attrs(ctx)
	for _, a := range append(attrs, object.Attr{Err: err}) {
		if err := v.report(ctx, object.Damage{Path: o.Name, Err: a.Err}); err != nil {
			return err
		}
	}
	err = o.Use(func() error {
		switch obj := obj.(type) {
		case *object.Array:
			return v.checkDense(ctx, obj)
		case *object.Sparse:
			return v.checkSparse(ctx, obj)
		}
		return nil
	})
	if err := v.report(ctx, object.Damage{Path: o.Name, Err: err}); err != nil {
		return err
	}
	return v.audit(ctx, o)
}

func (v *verifier) checkDense(ctx context.Context, a *object.Array) error {
	var tally dense.Tally
	v.job.Expect(a.Shape().Bytes(a.Type().Size))
	err := v.job.VerifyCounting(ctx, a.Data, &tally, func(cells nd.Box, cause error) error {
		if errors.Is(cause, errors.ErrUnsupported) { // true of the whole array, so say it once
			return cause
		}
		return v.report(ctx, object.Damage{Path: a.Name, Cells: cells, Err: a.Fail(cause)})
	})
	v.Unchecked += tally.Unchecked()
	return err
}

func (v *verifier) checkSparse(ctx context.Context, s *object.Sparse) error {
	return verifyTiles(ctx, v.job, s, func(where string, cause error) error {
		if errors.Is(cause, dense.ErrUnchecked) {
			v.Unchecked++
			return nil
		}
		return v.report(ctx, object.Damage{Path: s.Name, Err: s.Fail(fmt.Errorf("%s: %w", where, cause))})
	})
}

// audit reports what no read would meet.
func (v *verifier) audit(ctx context.Context, o *object.Handle) error {
	found, err := object.Ask(o, func() ([]error, error) { return o.Container.Audit(ctx, o.Name) })
	for _, cause := range found {
		if d := (object.Damage{Path: o.Name, Err: o.Fail(cause)}); !format.IsDamage(cause) {
			v.Doubts = append(v.Doubts, d)
		} else if err := v.report(ctx, d); err != nil {
			return err
		}
	}
	return v.report(ctx, object.Damage{Path: o.Name, Err: err})
}
