package object

import (
	"context"

	"github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// SparseChange is a write to one sparse array of a transaction.
type SparseChange struct {
	tx   *Tx
	path string
}

// Sparse starts a write to the sparse array at the Tx's location.
func (tx *Tx) Sparse() SparseChange { return SparseChange{tx, tx.Target.Path} }

// Create makes the array, and starts its first fragment.
func (c SparseChange) Create(ctx context.Context, s *format.Schema) (format.TileWriter, error) {
	created, err := c.tx.Declare(ctx, c.path, format.Draft{Kind: format.SparseKind, Schema: s})
	return created.Tiles, err
}

// Edit opens the array, with all that was ever written to it.
func (c SparseChange) Edit(ctx context.Context) (editor *sparse.Editor, err error) {
	err = c.tx.Fill(ctx, c.path, func(store format.Tx, n format.Node) error {
		to, err := store.EditSparse(ctx, n)
		if err == nil {
			editor, err = sparse.Edit(ctx, to)
		}
		return err
	})
	return editor, err
}

// Run runs work on the array, and gives its error the array's place.
func (c SparseChange) Run(ctx context.Context, work func(*exec.Job) error) error {
	return Guard(c.tx.Target.File, c.path, func() error {
		if !c.tx.Target.Format.Capabilities().Sparse {
			return format.ErrNoSparse
		}
		return work(c.tx.Job(ctx).Job)
	})
}

// Held is a sparse array whose container stays open until Release.
type Held struct {
	*sparse.Array
	Job    *exec.Job
	handle *Handle
}

// Hold keeps the array open, for a query that outlasts the call that starts it.
func (s *Sparse) Hold(ctx context.Context) (Held, error) {
	a, err := s.Load(ctx)
	if err != nil {
		return Held{}, err
	}
	return Ask(s.Handle, func() (Held, error) {
		s.Container.retain()
		return Held{a, s.Job(ctx).Job, s.Handle}, nil
	})
}

// Guard runs work, and gives its error, or panic, the array's location.
func (h Held) Guard(work func() error) error {
	return Guard(h.handle.Container.Target.File, h.handle.Name, work)
}

// Release lets the container close.
func (h Held) Release() { _ = h.handle.Container.release() } // it was only read
