package formattest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/storage"
)

// Subject is a container to test.
type Subject struct {
	Location string
	Options  ndslab.Options
	Spec     ndslab.Spec
}

// Transact takes steps in one transaction.
func (c Subject) Transact(ctx context.Context, steps ...Step) error {
	tx, err := ndslab.Begin(ctx, c.Location, &c.Options)
	if err != nil {
		return err
	}
	defer tx.Abort()
	for _, s := range steps {
		if err := s.Do(ctx, tx, c.Spec); err != nil {
			return err
		}
	}
	return tx.Commit(ctx)
}

// Stored reads the container as a new reader sees it.
func (c Subject) Stored(ctx context.Context) (Model, error) {
	root, err := ndslab.Open(ctx, c.Location, &c.Options)
	if err != nil {
		return nil, err
	}
	return Read(ctx, root)
}

// Start makes the container, with the one array /a.
func (c Subject) Start(ctx context.Context) (Model, error) {
	first := NewStep(rand.New(rand.NewPCG(1, 1)), "save", []string{"/a"})
	m, _ := first.Apply(Model{})
	return m, c.Transact(ctx, first)
}

// refuses reports whether an error is a store's due refusal to rename a folder.
func (c Subject) refuses(err error) bool {
	_, renames := c.Options.Store.(storage.Renamer)
	return c.Options.Store != nil && !renames && errors.Is(err, errors.ErrUnsupported)
}

// Script runs seeded transactions. Each step must succeed or fail as in the model, the
// transaction must read its own writes, and others must see only what was committed.
func Script(ctx context.Context, c Subject, seed uint64, transactions int) error {
	committed, err := c.Start(ctx)
	run := script{Subject: c, random: rand.New(rand.NewPCG(seed, 0)), committed: committed}
	for i := 0; i < transactions && err == nil; i++ {
		err = run.transaction(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s\n%w", strings.Join(run.log[max(len(run.log)-16, 0):], "\n"), err)
	}
	report, err := ndslab.Check(ctx, c.Location, &c.Options)
	if err == nil && len(report.Damage)+len(report.Doubts) > 0 {
		return fmt.Errorf("the container is not sound: %v", report)
	}
	return err
}

type script struct {
	Subject
	random             *rand.Rand
	committed, pending Model
	log                []string
}

var scriptPaths = []string{"/a", "/b", "/g", "/g/a", "/g/h", "/g/h/a", "/a/b"}

func (s *script) transaction(ctx context.Context) error {
	tx, err := ndslab.Begin(ctx, s.Location, &s.Options)
	if err != nil {
		return err
	}
	defer tx.Abort()
	s.pending = s.committed
	for range 1 + s.random.IntN(7) {
		if err := s.step(ctx, tx); err != nil {
			return err
		}
		if s.random.IntN(8) == 0 {
			if err := s.commit(ctx, "flush", tx.Flush); err != nil {
				return err
			}
		}
	}
	if s.random.IntN(6) > 0 {
		return s.commit(ctx, "commit", tx.Commit)
	}
	tx.Abort()
	s.log = append(s.log, "abort")
	return same(s.committed)(s.Stored(ctx))
}

func (s *script) commit(ctx context.Context, name string, commit func(context.Context) error) error {
	if err := same(s.committed)(s.Stored(ctx)); err != nil {
		return fmt.Errorf("before the %s: %w", name, err)
	}
	s.log, s.committed = append(s.log, name), s.pending
	if err := commit(ctx); err != nil {
		return err
	}
	return same(s.committed)(s.Stored(ctx))
}

func (s *script) step(ctx context.Context, tx *ndslab.Tx) error {
	step := NewStep(s.random, Ops[max(s.random.IntN(len(Ops)+2)-2, 0)], scriptPaths)
	if present := slices.Sorted(maps.Keys(s.pending)); len(present) > 0 && s.random.IntN(3) > 0 {
		step.Path = present[s.random.IntN(len(present))]
	}
	after, valid := step.Apply(s.pending)
	err := step.Do(ctx, tx, s.Spec)
	s.log = append(s.log, fmt.Sprint(step, " ", err))
	if (err == nil) != valid && !s.refuses(err) {
		return fmt.Errorf("the model has %v, and so disagrees", s.pending)
	} else if err == nil {
		s.pending = after
	}
	if s.random.IntN(3) > 0 {
		return nil
	}
	root, err := tx.Open(ctx, "")
	if err != nil {
		return err
	}
	return same(s.pending)(Read(ctx, root))
}

func same(want Model) func(Model, error) error {
	return func(got Model, err error) error {
		if err == nil && got.String() != want.String() {
			return fmt.Errorf("it holds\n%v, not\n%v", got, want)
		}
		return err
	}
}
