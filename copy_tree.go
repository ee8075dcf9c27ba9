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
	"github.com/ndslab/ndslab/storage"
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

	chunked, converted bool // some array has taken the spec's chunks, or type
	inPlace            bool // the source's container is the destination's

	mu   sync.Mutex
	lost map[string]Damage
}

// copied is a declared object.
type copied struct {
	from  Object
	to    string
	cells func(context.Context, *engine.Job) error // nil if it has none
	cell  nd.Type                                  // of a dense array's copy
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
	if group, ok := c.source.(*Group); ok && (c.spec.Chunks != nil && !c.chunked || c.spec.Type.Kind != nd.Invalid && !c.converted) {
		return group.fail(errors.New("no array here has as many axes as the chunks, or the kind of type, that was asked for; copy one array by itself to change it anyway"))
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
	if link.Kind == ExternalLink && c.replacesTarget(ctx, link) {
		return g.fail(fmt.Errorf("its member %q leads to %s, which the copy would replace; write to another name", link.Name, link.File))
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

// replacesTarget reports whether the copy overwrites what an external link leads to.
func (c *copier) replacesTarget(ctx context.Context, link format.Link) bool {
	from, to := c.source.base().container.target.Place, c.tx.target
	if _, replaced := beneath(path.Join("/", link.Target), to.Path); !replaced || !to.Exists || !c.tx.options.Overwrite {
		return false
	}
	file := link.File
	if !path.IsAbs(file) {
		file = path.Dir(from.Name) + "/" + file
	}
	same, _ := storage.Within(ctx, from.Store, file, to.Place.Store, to.Place.Name) // a file that cannot be found is not it
	return same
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

// lose notes damage if the copy salvages, and else returns its error.
func (c *copier) lose(ctx context.Context, d Damage) error {
	if !c.spec.Salvage || !format.IsDamage(d.Err) || ctx.Err() != nil {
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
