package copy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/nd"
)

// copier copies in three passes: it declares every object, then sets attributes,
// and then writes cells. So refusals come early, and references find their targets.
type copier struct {
	tx     *object.Tx
	source object.Object
	spec   Spec

	choice *choice
	axes   *byName
	job    *dense.Job

	copies  []copied
	placed  map[string]placement // by the ID of each object
	parents map[string]bool      // the IDs of the groups being declared

	recorded   map[string]map[string]format.Link // the links that members of the source stand in for, by group and name
	records    map[string][]format.Link          // those that members of the copy do, by the source's group
	restores   []func() error                    // of recorded links, which wait until their targets are declared
	standingIn bool                              // what is being declared is, or lies in, a stand-in for a link
	heldBytes  int64                             // of the files that are kept in attributes

	chunked, converted bool // some array has taken the spec's chunks, or type
	inPlace            bool // the source's container is the destination's
	netCDF             bool // the source is netCDF, and a new type is asked for

	named map[string]bool // whether the arrays of each group that has a scalar name their axes

	unnamed unnamed

	mu   sync.Mutex
	lost map[string]object.Damage
}

// placement is the path under which an object was met, and that of its copy.
type placement struct{ from, to string }

// copied is a declared object.
type copied struct {
	from    object.Object
	to      string
	cells   func(context.Context, *dense.Job) error // nil if it has none
	cell    nd.Type                                 // of a dense array's copy
	bytes   int64
	records []format.Attr // of what its format cannot say
	masks   bool          // a dense array's copy takes its fill value as the mark of missing cells
	sliced  bool          // it is a part of a dense array
	refs    bool          // its cells hold references
}

func newCopier(tx *object.Tx, source object.Object, spec Spec) *copier {
	return &copier{
		tx: tx, source: source, spec: spec, placed: map[string]placement{}, parents: map[string]bool{}, lost: map[string]object.Damage{},
		recorded: map[string]map[string]format.Link{}, records: map[string][]format.Link{}, named: map[string]bool{},
		unnamed: unnamed{paths: map[string]string{}},
	}
}

func (c *copier) close() {
	for _, item := range c.copies {
		if item.from != c.source {
			_ = item.from.Close() // it was only read
		}
	}
}

func (c *copier) run(ctx context.Context, j *dense.Job) error {
	if _, ok := c.source.(*object.Array); !ok && (c.spec.Slice != "" || c.spec.Field != "") {
		return c.source.Base().Fail(fmt.Errorf("a slice or a field needs one dense array, and this is %s", object.KindOf(c.source)))
	}
	c.job = j
	if err := c.declare(ctx, c.source, c.tx.Target.Path); err != nil {
		return err
	}
	if err := c.declareUnnamed(ctx); err != nil {
		return err
	}
	if err := c.axes.checkMet(); err != nil {
		return c.source.Base().Fail(err)
	}
	if group, ok := c.source.(*object.Group); ok && (c.spec.Chunks != nil && !c.chunked || c.spec.Type.Kind != nd.Invalid && !c.converted) {
		return group.Fail(errors.New("no array here has as many axes as the chunks, or the kind of type, that was asked for; copy one array by itself to change it anyway"))
	}
	for i := 0; i < len(c.copies); i++ { // a reference may add more
		if err := c.copyAttrs(ctx, c.copies[i]); err != nil {
			return err
		}
		j.Expect(c.copies[i].bytes)
	}
	c.unnamed.closed = true
	if len(c.spec.Attrs) > 0 {
		if err := c.tx.CopyAttrs(ctx, c.tx.Target.Path, c.spec.Attrs); err != nil {
			return err
		}
	}
	// References go first, since one may yet be refused.
	for _, refs := range []bool{true, false} {
		for _, item := range c.copies {
			if item.cells == nil || item.refs != refs {
				continue
			}
			if err := c.tx.Fill(ctx, item.to, func(format.Tx, format.Node) error { return item.cells(ctx, j) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// declare makes an empty copy of an object, which it takes over, and of all beneath it.
func (c *copier) declare(ctx context.Context, from object.Object, to string) error {
	c.copies = append(c.copies, copied{from: from, to: to})
	item, id := &c.copies[len(c.copies)-1], from.Base().Stored.ID()
	if !c.standingIn {
		c.placed[id] = cmp.Or(c.placed[id], placement{from.Path(), to})
	}
	err := object.Guard(c.tx.Target.File, to, func() (err error) {
		switch from := from.(type) {
		case *object.Array:
			return c.declareArray(ctx, from, item)
		case *object.Sparse:
			item.cells, err = declareSparse(ctx, from, c.tx, to, c.spec, c.lose)
		case *object.NamedType:
			_, err = c.tx.Declare(ctx, to, format.Draft{Kind: format.TypeKind, Like: from.Named})
		case *object.Group:
			_, err = c.tx.Declare(ctx, to, format.Draft{Kind: format.GroupKind, Like: from.Listing})
		}
		return cmp.Or(err, context.Cause(ctx))
	})
	group, ok := from.(*object.Group)
	if err != nil {
		return err
	} else if !ok {
		if err := c.audit(ctx, from.Base()); err != nil {
			return err
		}
		return c.copyFiles(ctx, from.Base(), to, nil)
	}
	if len(c.parents) >= object.MaxDepth {
		return group.Fail(object.ErrTooDeep)
	}
	c.parents[id] = true
	defer delete(c.parents, id)
	links, err := group.StoredLinks(ctx)
	if err != nil {
		return c.lose(ctx, object.Damage{Path: group.Name, Err: err})
	}
	if err := c.copyFiles(ctx, group.Handle, to, links); err != nil {
		return err
	}
	recorded, err := object.Ask(group.Handle, func() (map[string]format.Link, error) { return convention.RecordedLinks(ctx, group.Stored) })
	if err != nil {
		return err
	}
	c.recorded[group.Name] = recorded
	for _, link := range convention.DanglingLinks(recorded, links) {
		if !c.choice.skips(object.MemberPath(group.Name, link.Name)) {
			if err := c.keepDangling(ctx, group, c.moved(link), object.MemberPath(to, link.Name)); err != nil {
				return err
			}
		}
	}
	for _, link := range links {
		was, ok := recorded[link.Name]
		switch to := object.MemberPath(to, link.Name); {
		case c.choice.skips(object.MemberPath(group.Name, link.Name)):
		case ok && link.Kind == object.HardLink && !c.standingIn:
			c.restores = append(c.restores, func() error { return c.restoreLink(ctx, group, link, was, to) })
		default:
			if err := c.declareMember(ctx, group, link, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// declareMember keeps a link as a link if the destination can, and else copies its target.
func (c *copier) declareMember(ctx context.Context, g *object.Group, link format.Link, to string) error {
	if link.Name == "" || link.Name == "." || link.Name == ".." || path.Base(link.Name) != link.Name {
		return c.lose(ctx, object.Damage{Path: g.Name, Err: g.Fail(format.Unsupportedf("a member named %q cannot be copied, as that is a path", link.Name))})
	}
	kept, isLink := c.keptLink(ctx, g, link)
	if isLink {
		if err := c.checkExternal(ctx, g, link); err != nil {
			return err
		}
		if linked, err := c.tryLink(ctx, to, kept); linked || err != nil {
			return err
		}
	}
	member, err := g.Follow(ctx, link)
	if errors.Is(err, errors.ErrUnsupported) && g.Format() == c.tx.Target.Format.Name() {
		// A kind of link that cannot be followed can still be carried within its format.
		if linked, err := c.tryLink(ctx, to, link); linked || err != nil {
			return err
		}
	}
	if isLink && errors.Is(err, object.ErrNoObject) {
		return c.keepDangling(ctx, g, kept, to)
	} else if err != nil {
		return c.lose(ctx, object.Damage{Path: object.MemberPath(g.Name, link.Name), Err: err})
	}
	id := member.Base().Stored.ID()
	if first, seen := c.placed[id]; seen && !isLink && (c.parents[id] || c.choice.omits(first.from) == c.choice.omits(member.Path())) {
		kept, isLink = format.Link{Name: link.Name, Kind: object.HardLink, Target: first.to}, true
		if linked, err := c.tryLink(ctx, to, kept); linked || err != nil {
			return errors.Join(err, member.Close())
		}
	}
	if c.parents[id] {
		err := member.Base().Fail(format.Unsupportedf("it leads back to a group above it, and %s has no links", c.tx.Target.Format.Name()))
		return errors.Join(err, member.Close())
	}
	if isLink {
		return c.standIn(g, kept, func() error { return c.declare(ctx, member, to) })
	}
	return c.declare(ctx, member, to)
}

// audit finds cells that an array has lost in a way that no read would show.
func (c *copier) audit(ctx context.Context, o *object.Handle) error {
	found, err := object.Ask(o, func() ([]error, error) { return o.Container.Audit(ctx, o.Name) })
	err = format.UnlessDamage(err)
	for _, cause := range found {
		if err == nil && format.IsDamage(cause) {
			err = c.lose(ctx, object.Damage{Path: o.Name, Err: o.Fail(cause)})
		}
	}
	return err
}

// lose notes damage if the copy salvages, and else returns its error.
func (c *copier) lose(ctx context.Context, d object.Damage) error {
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

func (c *copier) losses() []object.Damage {
	return slices.SortedFunc(maps.Values(c.lost), func(a, b object.Damage) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), slices.Compare(a.Cells.Lo, b.Cells.Lo), cmp.Compare(a.String(), b.String()))
	})
}
