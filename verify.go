package ndslab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Damage is something that cannot be read.
type Damage struct {
	Path  string // of the object, inside the container
	Cells nd.Box // those of a damaged chunk; with a nil Lo, the damage is not to a chunk
	Err   error
}

func (d Damage) String() string {
	if d.Cells.Lo == nil {
		return d.Err.Error()
	}
	return fmt.Sprintf("%v (cells %v)", d.Err, d.Cells)
}

// Verify decodes every attribute and cell of an object and of all beneath it,
// checks every checksum, and yields what is damaged. It follows soft and external
// links, and checks each object once. An error means that the check itself could not be done.
func Verify(ctx context.Context, location string, opts *Options) iter.Seq2[Damage, error] {
	return sequence(func(yield func(Damage) error) error {
		v := verifier{yield: yield}
		return v.run(ctx, location, opts)
	})
}

// Report is what [Check] found.
type Report struct {
	Damage []Damage
	// Unchecked counts the chunks that decode but have no checksum, so that damage to
	// them need not show. In a sparse array, each field of a tile is a chunk.
	Unchecked int64
	// Doubts are what may or may not be damage, such as a fragment whose write may still be running.
	Doubts []Damage
}

// Check is [Verify], and also tells what it could not judge.
func Check(ctx context.Context, location string, opts *Options) (Report, error) {
	var v verifier
	v.yield = func(d Damage) error {
		v.Damage = append(v.Damage, d)
		return nil
	}
	err := v.run(ctx, location, opts)
	return v.Report, err
}

type verifier struct {
	Report
	job   *engine.Job
	yield func(Damage) error
	seen  map[string]bool // by ID
	links []member        // soft and external ones, still to follow
}

// member is a link, and the group that has it.
type member struct {
	group *Group
	link  format.Link
	depth int
}

func (v *verifier) run(ctx context.Context, location string, opts *Options) error {
	root, err := Open(ctx, location, opts)
	if placed := (*Error)(nil); errors.Is(err, ErrCorrupt) && errors.As(err, &placed) {
		return v.yield(Damage{Path: placed.Object, Err: err})
	} else if err != nil {
		return err
	}
	defer root.Close()
	v.job, v.seen = root.base().job(ctx), map[string]bool{}
	err = v.visit(ctx, root, 0)
	// These come last, so that damage is named by an object's own path if it has one here.
	for ; err == nil && len(v.links) > 0; v.links = v.links[1:] {
		err = v.follow(ctx, v.links[0])
	}
	return err
}

func (v *verifier) follow(ctx context.Context, m member) error {
	obj, err := m.group.follow(ctx, m.link)
	if err == nil {
		defer obj.Close()
		return v.visit(ctx, obj, m.depth)
	}
	d := Damage{Path: memberPath(m.group.path, m.link.Name), Err: err}
	if m.link.Kind != HardLink && errors.Is(err, errors.ErrUnsupported) { // its target may be sound
		v.Doubts = append(v.Doubts, d)
		return nil
	}
	return v.report(ctx, d)
}

// visit checks an object and what its hard links lead to, unless it has done so before.
func (v *verifier) visit(ctx context.Context, obj Object, depth int) error {
	id := obj.base().stored.ID()
	if v.seen[id] {
		return nil
	}
	v.seen[id] = true
	group, ok := obj.(*Group)
	if err := v.check(ctx, obj); err != nil || !ok {
		return err
	}
	links, err := group.storedLinks(ctx)
	if depth >= MaxDepth {
		links, err = nil, group.fail(errTooDeep)
	}
	err = v.report(ctx, Damage{Path: group.path, Err: err})
	for i := 0; i < len(links) && err == nil; i++ {
		if m := (member{group, links[i], depth + 1}); m.link.Kind == HardLink {
			err = v.follow(ctx, m)
		} else {
			v.links = append(v.links, m)
		}
	}
	return err
}

// report yields damage, passes on an error of the job's own, and does nothing with none.
func (v *verifier) report(ctx context.Context, d Damage) error {
	if !format.IsDamage(d.Err) || ctx.Err() != nil {
		return cmp.Or(d.Err, context.Cause(ctx))
	}
	return v.yield(d)
}

func (v *verifier) check(ctx context.Context, obj Object) error {
	o := obj.base()
	attrs, err := obj.Attrs(ctx)
	for _, a := range append(attrs, Attr{Err: err}) {
		if err := v.report(ctx, Damage{Path: o.path, Err: a.Err}); err != nil {
			return err
		}
	}
	err = o.use(func() error {
		switch obj := obj.(type) {
		case *Array:
			return v.checkDense(ctx, obj)
		case *Sparse:
			return v.checkSparse(ctx, obj)
		}
		return nil
	})
	if err := v.report(ctx, Damage{Path: o.path, Err: err}); err != nil {
		return err
	}
	return v.audit(ctx, o)
}

func (v *verifier) checkDense(ctx context.Context, a *Array) error {
	var tally engine.Tally
	v.job.Expect(a.Shape().Bytes(a.Type().Size))
	err := v.job.VerifyCounting(ctx, a.data, &tally, func(cells nd.Box, cause error) error {
		if errors.Is(cause, errors.ErrUnsupported) { // true of the whole array, so say it once
			return cause
		}
		return v.report(ctx, Damage{Path: a.path, Cells: cells, Err: a.fail(cause)})
	})
	v.Unchecked += tally.Unchecked()
	return err
}

func (v *verifier) checkSparse(ctx context.Context, s *Sparse) error {
	return s.verify(ctx, v.job, func(where string, cause error) error {
		if errors.Is(cause, engine.ErrUnchecked) {
			v.Unchecked++
			return nil
		}
		return v.report(ctx, Damage{Path: s.path, Err: s.fail(fmt.Errorf("%s: %w", where, cause))})
	})
}

// audit reports what no read would meet.
func (v *verifier) audit(ctx context.Context, o *object) error {
	found, err := ask(o, func() ([]error, error) { return o.container.Audit(ctx, o.path) })
	for _, cause := range found {
		if d := (Damage{Path: o.path, Err: o.fail(cause)}); !format.IsDamage(cause) {
			v.Doubts = append(v.Doubts, d)
		} else if err := v.report(ctx, d); err != nil {
			return err
		}
	}
	return v.report(ctx, Damage{Path: o.path, Err: err})
}
