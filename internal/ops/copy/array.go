package copy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/nd"
)

func (c *copier) declareArray(ctx context.Context, whole *object.Array, item *copied) error {
	named := c.axes.slice(whole)
	item.sliced = named != "" || c.spec.Slice != ""
	from, err := whole.Select(c.spec.Field, cmp.Or(named, c.spec.Slice))
	if err != nil {
		return err
	}
	defer from.Close() // whole keeps the container open
	info := from.Data.Info()
	if info.Lost != nil && (item.sliced || !errors.Is(info.Lost, folder.ErrInFiles)) {
		return from.Fail(info.Lost)
	}
	asked := c.specFor(info, whole)
	if chunks := c.axes.rechunk(info); chunks != nil {
		asked.Chunks = chunks
	}
	if named != "" && asked.MaxShape == nil && c.tx.Target.Format.Capabilities().Scales {
		asked.MaxShape = limitsOf(info, whole.Data.Info())
	}
	if c.spec.Field == "" && asked.Type.Equal(info.Type) && !c.spec.Type.Equal(info.Type) && (info.Type.HasSpans() || convention.HasRunes(info.Type)) {
		if asked.Type, err = formerType(ctx, from); err != nil {
			return err
		}
	}
	if err := refuseUnsigned(ctx, from, asked.Type); err != nil {
		return err
	}
	if len(info.Shape) == 0 && asked.Dims == nil && whole != c.source && c.amongNamed(ctx, whole) {
		asked.Dims = []string{}
	}
	if asked.Codec == "" && c.losesAgain(whole, asked) {
		asked.Codec = losslessCodec
	}
	asked.Weight = from.Job(ctx).Weigh(ctx, from.Data)
	spec, err := asked.Resolve(info.Shape, c.tx.Options.Memory)
	if err != nil {
		return err
	}
	spec.Like, spec.Null, item.cell = from.Data, info.Null, spec.Type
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
		if convention.HasRefs(spec.Fill.Type) { // as in MATLAB's cell arrays
			if err := c.moveRefs(ctx, spec.Fill); err != nil {
				return from.Fail(err)
			}
		}
	}
	if _, err := nd.NewCopier(spec.Type, info.Type); err != nil {
		return from.Fail(err)
	}
	if c.spec.Virtual != nil {
		c.spec.Virtual(whole.Name, &spec)
	}
	created, err := c.tx.Declare(ctx, item.to, format.Draft{Kind: format.ArrayKind, Spec: spec})
	if errors.Is(err, errors.ErrUnsupported) && isRecordOfText(spec.Type) {
		created, err = c.declareFixed(ctx, from, item.to, spec)
	}
	if err != nil || spec.Virtual != nil {
		return err
	}
	w := created.Array
	src := dense.Source{Dataset: from.Data, Blame: from.Fail, Weight: asked.Weight}
	if c.spec.Salvage {
		src.Damaged = func(cells nd.Box, err error) error {
			if errors.Is(err, errors.ErrUnsupported) { // such as an unknown filter: the cells may be sound
				return err
			}
			return c.lose(ctx, object.Damage{Path: from.Name, Cells: cells, Err: from.Fail(err)})
		}
	}
	if convention.HasRefs(info.Type) {
		src.Revise = func(cells nd.Array) error { return c.moveRefs(ctx, cells) }
		if err := c.findUnnamed(ctx, from); err != nil {
			return err
		}
	}
	item.records = convention.RecordOfType(spec.Type, w.Info().Type)
	item.masks, item.refs = w.Info().Masks, convention.HasRefs(info.Type)
	item.bytes = info.Shape.Bytes(spec.Type.Size)
	item.cells = func(ctx context.Context, j *dense.Job) error { return j.Copy(ctx, w, src) }
	return nil
}

// specFor is what the copy's spec means for one array, which is alone or in a tree.
func (c *copier) specFor(info *format.Info, whole *object.Array) object.Spec {
	spec, alone := c.spec.Spec, whole == c.source
	spec.Whole = true
	if !alone {
		spec.Chunks, spec.Shards = ofRank(spec.Chunks, info.Shape), ofRank(spec.Shards, info.Shape)
		spec.MaxShape = ofRank(spec.MaxShape, info.Shape)
		spec.Origin, spec.Dims = ofRank(spec.Origin, info.Shape), ofRank(spec.Dims, info.Shape)
	}
	if spec.Type.Kind == nd.Invalid || !alone && (c.choice.coordinates[whole.Stored.ID()] || c.choice.exact[whole.Stored.ID()] || !takesType(info.Type, spec.Type)) {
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

// isUnsigned reports whether an attribute says that signed cells stand for unsigned ones.
func isUnsigned(a format.Attr) bool {
	return a.Name == convention.UnsignedAttr && strings.EqualFold(convention.TextOf(a), "true")
}

func refuseUnsigned(ctx context.Context, a *object.Array, to nd.Type) error {
	if own := a.Data.Info().Type; own.Kind != nd.Int || own.Native().Equal(to.Native()) {
		return nil
	}
	attrs, _ := a.Stored.Attrs(ctx) // copyAttrs reports a failure
	if !slices.ContainsFunc(attrs, isUnsigned) {
		return nil
	}
	return a.Fail(format.Unsupportedf("its attribute %s gives its cells a meaning that they would lose as %v", convention.UnsignedAttr, to))
}

// amongNamed reports whether the arrays beside a scalar name their axes. xarray then needs
// the scalar to say that it has none, where the names are JSON.
func (c *copier) amongNamed(ctx context.Context, scalar *object.Array) bool {
	at := path.Dir(scalar.Name)
	named, known := c.named[at]
	if known || !c.tx.Target.Format.Capabilities().JSONAttrs {
		return named
	}
	// What cannot be read here is reported when it is copied.
	if g, err := object.As[*object.Group](scalar.Container.Find(ctx, at)); err == nil {
		defer g.Close()
		links, _ := g.StoredLinks(ctx)
		for i := 0; i < len(links) && !known; i++ {
			if a, err := object.As[*object.Array](g.Follow(ctx, links[i])); err == nil {
				known, named = len(a.Shape()) > 0, len(a.Dims()) > 0
				_ = a.Close() // it was only read
			}
		}
	}
	c.named[at] = named
	return named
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

// formerType is the type that an array had before it was copied, if all its cells still fit that, or else its own.
func formerType(ctx context.Context, a *object.Array) (nd.Type, error) {
	own := a.Data.Info().Type
	attrs, _ := a.Stored.Attrs(ctx) // copyAttrs reports a failure
	for _, attr := range attrs {
		t, ok := convention.TypeIn(attr)
		if !ok || len(t.Fields) != len(own.Fields) {
			continue
		}
		for block, err := range a.Blocks(exec.WithProgress(ctx, nil), own.Native()) {
			if err != nil {
				return own, format.UnlessDamage(err)
			}
			if _, err := block.Cells.Convert(t); err != nil {
				return own, nil //nolint:nilerr // the record is stale
			}
		}
		return t, nil
	}
	return own, nil
}
