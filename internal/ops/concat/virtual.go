package concat

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/copy"
)

// Virtual writes a join whose arrays take their cells from the files. Only what no mapping
// can give is stored: scalars, text, and times that count from different epochs.
func Virtual(ctx context.Context, files []string, dst string, spec Spec, opts *object.Options) error {
	o, err := locate.Settle(opts)
	if err != nil {
		return err
	}
	target, err := locate.Destination(ctx, dst, o)
	if err != nil {
		return err
	}
	if !target.Format.Capabilities().Virtual || o.Decode {
		return format.Unsupportedf("%s: only HDF5 and netCDF-4 have virtual arrays, which give cells as they are stored", target.File)
	}
	joined, err := Open(ctx, files, spec, opts)
	if err != nil {
		return err
	}
	defer joined.Close()
	c := joined.Base().Container.Container.(*container)
	mappings := map[string][]format.Mapping{}
	for _, key := range c.first.keys {
		if a, ok := c.objects[key].(*array); ok {
			if mappings[key], err = a.mappings(target); err != nil {
				return err
			}
		}
	}
	_, err = copy.From(ctx, joined, dst, copy.Spec{Virtual: func(key string, draft *format.Spec) {
		// The others cannot grow either, since they may share its dimensions.
		draft.MaxShape = draft.Shape
		if draft.Virtual = mappings[key]; draft.Virtual != nil {
			draft.Settings = c.first.members[key].info.Settings
		}
	}}, o)
	return err
}

// mappings leads to each file's cells, or is nil if the array is to be stored.
func (a *array) mappings(dst locate.Target) (mappings []format.Mapping, err error) {
	if len(a.info.Shape) == 0 || a.info.Type.HasSpans() {
		return nil, nil
	}
	for _, p := range a.pieces {
		if p.conversion != nil && p.meaning.IsTime() {
			return nil, nil
		}
	}
	for _, p := range a.pieces {
		if err := p.checkMappable(a.pieces[0], dst); err != nil {
			return nil, p.blame(format.Unsupportedf("%w, so it cannot be a part of a virtual array; join the files into a copy", err))
		}
		if !p.box.Empty() {
			mappings = append(mappings, format.Mapping{Box: p.box, Source: format.Source{File: p.file.target.Place.Name, Path: p.path}})
		}
	}
	return mappings, nil
}

// checkMappable fails unless other programs would find a piece's cells, as they are meant, at its path.
func (p *piece) checkMappable(first *piece, dst locate.Target) error {
	switch source := p.file.target; {
	case source.Format.Name() != dst.Format.Name():
		return fmt.Errorf("it is %s and not %s", source.Format.Name(), dst.Format.Name())
	case source.Place.Store.Traits().Root != dst.Place.Store.Traits().Root:
		return errors.New("it lies in another store than the result")
	case p.conversion != nil:
		return errors.New("the files are not all packed alike")
	case !maps.Equal(p.info.Settings, first.info.Settings):
		return fmt.Errorf("its type is stored in another way than in %s", first.file.name)
	case p.apart:
		return errors.New("netCDF stores it under another name, or with fewer cells than its dimensions have")
	}
	return nil
}
