package ndslab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// copier copies in three passes: it declares every object, then sets attributes,
// and then writes cells. So refusals come early, and references find their targets.
type copier struct {
	tx     *Tx
	source Object
	spec   CopySpec

	copies  []copied
	placed  map[string]string // where each object went, by its ID
	parents map[string]bool   // the IDs of the groups being declared

	mu   sync.Mutex
	lost map[string]Damage
}

// copied is a declared object.
type copied struct {
	from  Object
	to    string
	cells func(context.Context, *engine.Job) error // nil if it has none
	bytes int64
}

func newCopier(tx *Tx, source Object, spec CopySpec) *copier {
	return &copier{tx: tx, source: source, spec: spec, placed: map[string]string{}, parents: map[string]bool{}, lost: map[string]Damage{}}
}

func (c *copier) close() {
	for _, object := range c.copies {
		if object.from != c.source {
			_ = object.from.Close() // it was only read
		}
	}
}

func (c *copier) run(ctx context.Context, j *engine.Job) error {
	if _, ok := c.source.(*Array); !ok && (c.spec.Slice != "" || c.spec.Field != "") {
		return c.source.base().fail(fmt.Errorf("a slice or a field needs one dense array, and this is %s", kindOf(c.source)))
	}
	if err := c.declare(ctx, c.source, c.tx.target.Path); err != nil {
		return err
	}
	for _, object := range c.copies {
		if err := c.copyAttrs(ctx, object); err != nil {
			return err
		}
		j.Expect(object.bytes)
	}
	if len(c.spec.Attrs) > 0 {
		if err := c.tx.SetAttrs(ctx, "", c.spec.Attrs); err != nil {
			return err
		}
	}
	for _, object := range c.copies {
		if object.cells != nil {
			if err := c.tx.step(object.to, func() error { return object.cells(ctx, j) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// declare makes an empty copy of an object, which it takes over, and of all beneath it.
func (c *copier) declare(ctx context.Context, from Object, to string) error {
	c.copies = append(c.copies, copied{from: from, to: to})
	object, id := &c.copies[len(c.copies)-1], from.base().stored.ID()
	c.placed[id] = cmp.Or(c.placed[id], to)
	err := c.tx.step(to, func() (err error) {
		switch from := from.(type) {
		case *Array:
			return c.declareArray(ctx, from, object)
		case *Sparse:
			object.cells, err = from.declareCopy(ctx, c.tx.tx, to, c.spec, c.lose)
		case *NamedType:
			err = c.tx.tx.CreateType(ctx, to, from.named)
		case *Group:
			err = c.tx.tx.CreateGroup(ctx, to, from.group)
		}
		return cmp.Or(err, context.Cause(ctx))
	})
	group, ok := from.(*Group)
	if err != nil || !ok {
		return err
	}
	if len(c.parents) >= MaxDepth {
		return group.fail(errTooDeep)
	}
	c.parents[id] = true
	defer delete(c.parents, id)
	links, err := group.storedLinks(ctx)
	if err != nil {
		return c.lose(ctx, Damage{Path: group.path, Err: err})
	}
	for _, link := range links {
		if err := c.declareMember(ctx, group, link, memberPath(to, link.Name)); err != nil {
			return err
		}
	}
	return nil
}

// declareMember keeps a link as a link if the destination can, and else copies its target.
func (c *copier) declareMember(ctx context.Context, g *Group, link format.Link, to string) error {
	if link.Name == "" || link.Name == "." || link.Name == ".." || path.Base(link.Name) != link.Name {
		return c.lose(ctx, Damage{Path: g.path, Err: g.fail(format.Unsupportedf("a member named %q cannot be copied, as that is a path", link.Name))})
	}
	if kept, ok := c.keptLink(ctx, g, link); ok {
		if linked, err := c.tryLink(ctx, to, kept); linked || err != nil {
			return err
		}
	}
	member, err := g.follow(ctx, link)
	if errors.Is(err, errors.ErrUnsupported) && g.Format() == c.tx.target.Format.Name() {
		// A kind of link that cannot be followed can still be carried within its format.
		if linked, err := c.tryLink(ctx, to, link); linked || err != nil {
			return err
		}
	}
	if err != nil {
		return c.lose(ctx, Damage{Path: memberPath(g.path, link.Name), Err: err})
	}
	id := member.base().stored.ID()
	if first, seen := c.placed[id]; seen {
		linked, err := c.tryLink(ctx, to, format.Link{Name: link.Name, Kind: HardLink, Target: first})
		if !linked && err == nil && c.parents[id] {
			err = member.base().fail(format.Unsupportedf("it leads back to a group above it, and %s has no links", c.tx.target.Format.Name()))
		}
		if linked || err != nil {
			return errors.Join(err, member.Close())
		}
	}
	return c.declare(ctx, member, to)
}

// keptLink is the soft or external link that stands for one in the copy. A soft
// link to something outside the copied tree would dangle there, so it has none.
func (c *copier) keptLink(ctx context.Context, g *Group, link format.Link) (format.Link, bool) {
	if link.Kind != SoftLink {
		return link, link.Kind == ExternalLink
	}
	target := link.Target
	if !path.IsAbs(target) {
		target = path.Join(g.path, target)
	}
	rest, inside := beneath(target, c.source.Path())
	if inside && path.IsAbs(link.Target) && c.source.Path() != c.tx.target.Path {
		link.Target = c.tx.path(rest)
	}
	if inside {
		return link, true
	}
	_, err := g.group.Open(ctx, link)
	return link, errors.Is(err, ErrNoObject)
}

func (c *copier) tryLink(ctx context.Context, to string, link format.Link) (linked bool, err error) {
	err = c.tx.step(to, func() error {
		err := c.tx.tx.CreateLink(ctx, to, link)
		if linked = err == nil; errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	})
	return linked, err
}

func (c *copier) declareArray(ctx context.Context, whole *Array, object *copied) error {
	from, err := whole.Select(c.spec.Field, c.spec.Slice)
	if err != nil {
		return err
	}
	defer from.Close() // whole keeps the container open
	info := from.data.Info()
	spec, err := c.specFor(info, whole == c.source).resolve(info.Shape, c.tx.options.Memory)
	if err != nil {
		return err
	}
	spec.Like, spec.Null = from.data, info.Null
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
	src := engine.Source{Dataset: from.data, Blame: from.fail}
	if c.spec.Salvage {
		src.Damaged = func(cells nd.Box, err error) {
			_ = c.lose(ctx, Damage{Path: from.path, Cells: cells, Err: from.fail(err)})
		}
	}
	if hasRefs(info.Type) {
		src.Revise = func(cells nd.Array) error { return c.moveRefs(ctx, cells) }
	}
	object.bytes = info.Shape.Bytes(spec.Type.Size)
	object.cells = func(ctx context.Context, j *engine.Job) error { return j.Copy(ctx, w, src) }
	return nil
}

// specFor is what the copy's spec means for one array, which is alone or in a tree.
func (c *copier) specFor(info *format.Info, alone bool) Spec {
	spec := c.spec.Spec
	if !alone {
		spec.Chunks, spec.Shards = ofRank(spec.Chunks, info.Shape), ofRank(spec.Shards, info.Shape)
		spec.Origin, spec.Dims = ofRank(spec.Origin, info.Shape), ofRank(spec.Dims, info.Shape)
	}
	if spec.Type.Kind == nd.Invalid || !alone && (!info.Type.IsNumber() || info.Type.Kind == nd.Bool || info.Type.Labels != nil) {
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

func ofRank[S ~[]E, E any](perAxis S, shape nd.Shape) S {
	if len(perAxis) != len(shape) {
		return nil
	}
	return perAxis
}

func (c *copier) copyAttrs(ctx context.Context, object copied) error {
	if c.spec.NoAttrs {
		return nil
	}
	from := object.from.base()
	stored, err := ask(from, func() ([]format.Attr, error) { return from.stored.Attrs(ctx) })
	if err != nil {
		return c.lose(ctx, Damage{Path: from.path, Err: err})
	}
	var attrs []format.Attr
	for _, a := range stored {
		if a.Err == nil && hasRefs(a.Value.Type) {
			if a.Value, a.Err = a.Value.Convert(a.Value.Type); a.Err == nil {
				a.Err = c.moveRefs(ctx, a.Value)
			}
		}
		if a.Err == nil {
			attrs = append(attrs, a)
		} else if err := c.lose(ctx, Damage{Path: from.path, Err: from.fail(withoutAttrsHint(fmt.Errorf("attribute %q: %w", a.Name, a.Err)))}); err != nil {
			return err
		}
	}
	if len(attrs) == 0 {
		return nil
	}
	return c.tx.step(object.to, func() error { return withoutAttrsHint(c.tx.tx.SetAttrs(ctx, object.to, attrs)) })
}

func withoutAttrsHint(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%w; a copy without attributes (--no-attrs) would leave it out", err)
	}
	return err
}

// lose notes damage if the copy salvages, and else returns its error.
func (c *copier) lose(ctx context.Context, d Damage) error {
	if !c.spec.Salvage || !isFault(ctx, d.Err) {
		return d.Err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := d.String()
	if d.Cells.Lo != nil { // the cause is worded a little differently each time
		key = d.Path + d.Cells.String()
	}
	c.lost[key] = d
	return nil
}

func (c *copier) losses() []Damage {
	return slices.SortedFunc(maps.Values(c.lost), func(a, b Damage) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), slices.Compare(a.Cells.Lo, b.Cells.Lo), cmp.Compare(a.String(), b.String()))
	})
}
