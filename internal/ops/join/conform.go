package join

import (
	"context"
	"io/fs"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
)

// Conform views an array as the cells that mean the same in a writer's array, or fails if there are none.
func Conform(ctx context.Context, a *object.Array, w *object.Writer) (*object.Array, error) {
	target, err := object.As[*object.Array](w.Tx().Open(ctx, w.Path()))
	if err != nil {
		return nil, err
	}
	defer target.Close()
	to, _, err := MeaningOf(ctx, target)
	if err != nil {
		return nil, err
	}
	from, _, err := MeaningOf(ctx, a)
	if err != nil {
		return nil, err
	}
	// Cells that say nothing of their meaning are taken to have the other's, as those in memory are.
	if to.Units == "" || from.Units == "" {
		from.Units, from.Calendar = to.Units, to.Calendar
	}
	conversion, err := from.Repacking(&to)
	if err != nil {
		return nil, a.Fail(format.Markf(fs.ErrInvalid, "it and %s have %w; read it first to write its cells as they are", target, err))
	}
	view, err := a.Select("", "")
	if err == nil && conversion != nil {
		stored := &object.Array{Handle: view.Handle, Data: view.Data}
		view.Data = Converted(a.Data.Info(), conversion, to.Type, ReaderOf(stored), a.Fail)
	}
	return view, err
}
