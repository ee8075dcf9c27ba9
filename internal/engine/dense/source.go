package dense

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Source is a dataset that is to be read whole, a box at a time.
type Source struct {
	format.Dataset
	// Damaged, if set, is told of each chunk that cannot be read, from many workers
	// and perhaps more than once. The chunk then reads as the fill value.
	Damaged func(cells nd.Box, err error) error
	// Blame, if set, marks an error as the source's, not the destination's.
	Blame func(error) error
	// Weight is what [Job.Weigh] gives, if the caller has asked already.
	Weight int64
	// Revise, if set, may change the cells of each box that is read.
	Revise func(cells nd.Array) error
}

func (s Source) read(ctx context.Context, j *Job, box nd.Box, dst nd.Array) error {
	read := func(part nd.Box) error {
		return j.Read(ctx, s.Dataset, part.Selection(), dst.Slice(part.Within(box.Lo)))
	}
	var err error
	if s.Damaged == nil {
		err = read(box)
	} else {
		err = isolate(ctx, j.grain(s.Dataset), box, read, func(part, chunk nd.Box, cause error) error {
			if err := s.Damaged(chunk, cause); err != nil {
				return err
			}
			return fillWith(dst.Slice(part.Within(box.Lo)), s.Info().Fill)
		})
	}
	if err == nil && s.Revise != nil {
		err = s.Revise(dst)
	}
	return s.blame(err)
}

func (s Source) blame(err error) error {
	if err == nil || s.Blame == nil {
		return err
	}
	return s.Blame(err)
}
