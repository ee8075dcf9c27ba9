package format

import (
	"context"
	"time"
)

// Consolidator is a [Tx] of a format in which each write to a dense array is kept
// apart, so that reading grows slower with their number.
type Consolidator interface {
	// Consolidate merges the writes of the dense array at path, which reads as before
	// at every time until it is vacuumed. It moves the cells by calling transfer,
	// which writes all of from into to in one batch.
	Consolidate(ctx context.Context, path string, transfer func(ctx context.Context, to ArrayWriter, from Dataset) error) error
}

// Vacuumer is a [Format] that keeps files which nothing needs, beyond the drafts that storage.Vacuum removes.
type Vacuumer interface {
	// Vacuum removes, at and beneath path, what was merged, and what unfinished
	// writes last touched before a time. The container need not exist. It returns
	// the names of what it removed, even with an error.
	Vacuum(ctx context.Context, at Place, path string, opts Options, before time.Time) ([]string, error)
}
