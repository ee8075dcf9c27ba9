package ndslab

import (
	"context"
	"maps"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

func (c *copier) declareArray(ctx context.Context, whole *Array, object *copied) error {
	from, err := whole.Select(c.spec.Field, c.spec.Slice)
	if err != nil {
		return err
	}
	defer from.Close() // whole keeps the container open
	if p, ok := from.data.(format.Particular); ok {
		if _, lost := p.Settings(); lost != nil {
			return from.fail(lost)
		}
	}
	info := from.data.Info()
	asked := c.specFor(info, whole)
	if c.spec.Field == "" && asked.Type.Equal(info.Type) && !c.spec.Type.Equal(info.Type) && info.Type.HasSpans() {
		if asked.Type, err = formerType(ctx, from); err != nil {
			return err
		}
	}
	asked.weight = from.job(ctx).Weigh(ctx, from.data)
	spec, err := asked.resolve(info.Shape, c.tx.options.Memory)
	if err != nil {
		return err
	}
	spec.Like, spec.Null, object.cell = from.data, info.Null, spec.Type
	if settings := c.settingsFor(ctx, from); settings != nil {
		maps.Copy(settings, spec.Settings)
		spec.Settings = settings
	}
	c.chunked, c.converted = c.chunked || spec.Chunks != nil, c.converted || spec.Type.Equal(c.spec.Type)
	if spec.Fill.Type.Kind == nd.Invalid && info.Fill.Type.Kind != nd.Invalid {
		// If it does not fit, a cell that has it will be refused.
		if fill, err := info.Fill.Convert(spec.Type); err == nil {
			spec.Fill = fill
		}
		if hasRefs(spec.Fill.Type) { // as in MATLAB's cell arrays
			if err := c.moveRefs(ctx, spec.Fill); err != nil {
				return from.fail(err)
			}
		}
	}
	if _, err := nd.NewCopier(spec.Type, info.Type); err != nil {
		return from.fail(err)
	}
	w, err := c.tx.tx.CreateArray(ctx, object.to, spec)
	if err != nil {
		return err
	}
	src := engine.Source{Dataset: from.data, Blame: from.fail, Weight: asked.weight}
	if c.spec.Salvage {
		src.Damaged = func(cells nd.Box, err error) error {
			return c.lose(ctx, Damage{Path: from.path, Cells: cells, Err: from.fail(err)})
		}
	}
	if hasRefs(info.Type) {
		src.Revise = func(cells nd.Array) error { return c.moveRefs(ctx, cells) }
	}
	object.records = recordOfType(spec.Type, w.Info().Type)
	object.masks, object.refs = w.Info().Masks, hasRefs(info.Type)
	object.bytes = info.Shape.Bytes(spec.Type.Size)
	object.cells = func(ctx context.Context, j *engine.Job) error { return j.Copy(ctx, w, src) }
	return nil
}

// specFor is what the copy's spec means for one array, which is alone or in a tree.
func (c *copier) specFor(info *format.Info, whole *Array) Spec {
	spec, alone := c.spec.Spec, whole == c.source
	if !alone {
		spec.Chunks, spec.Shards = ofRank(spec.Chunks, info.Shape), ofRank(spec.Shards, info.Shape)
		spec.Origin, spec.Dims = ofRank(spec.Origin, info.Shape), ofRank(spec.Dims, info.Shape)
	}
	if spec.Type.Kind == nd.Invalid || !alone && (c.choice.coordinates[whole.stored.ID()] || !takesType(info.Type, spec.Type)) {
		spec.Type = info.Type
	}
	if spec.Origin == nil {
		spec.Origin = info.Origin
	}
	if spec.Dims == nil {
		spec.Dims = info.Dims
	}
	return spec
}

// takesType reports whether the type asked for a tree is meant for one of its
// arrays: float32 is for the measurements, not for their int64 times.
func takesType(have, asked nd.Type) bool {
	integer := func(t nd.Type) bool { return t.Kind == nd.Int || t.Kind == nd.Uint }
	if have.Labels != nil {
		return false
	}
	return have.Kind == asked.Kind || integer(have) && (integer(asked) || asked.Kind == nd.Float && nd.Lossless(have, asked))
}

func ofRank[S ~[]E, E any](perAxis S, shape nd.Shape) S {
	if len(perAxis) != len(shape) {
		return nil
	}
	return perAxis
}
