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

	choice *choice
	job    *engine.Job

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

	mu   sync.Mutex
	lost map[string]Damage
}

// placement is the path under which an object was met, and that of its copy.
type placement struct{ from, to string }

// copied is a declared object.
type copied struct {
	from    Object
	to      string
	cells   func(context.Context, *engine.Job) error // nil if it has none
	cell    nd.Type                                  // of a dense array's copy
	bytes   int64
	records []format.Attr // of what its format cannot say
	masks   bool          // a dense array's copy takes its fill value as the mark of missing cells
	refs    bool          // its cells hold references
}

func newCopier(tx *Tx, source Object, spec CopySpec) *copier {
	return &copier{
		tx: tx, source: source, spec: spec, placed: map[string]placement{}, parents: map[string]bool{}, lost: map[string]Damage{},
		recorded: map[string]map[string]format.Link{}, records: map[string][]format.Link{},
	}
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
	c.job = j
	if err := c.declare(ctx, c.source, c.tx.target.Path); err != nil {
		return err
	}
	for i := 0; i < len(c.restores); i++ { // a stale one may add more
		if err := c.restores[i](); err != nil {
			return err
		}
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
	// References go first, since one may yet be refused.
	for _, refs := range []bool{true, false} {
		for _, object := range c.copies {
			if object.cells == nil || object.refs != refs {
				continue
			}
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
	if !c.standingIn {
		c.placed[id] = cmp.Or(c.placed[id], placement{from.Path(), to})
	}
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
	if err != nil {
		return err
	} else if !ok {
		return c.copyFiles(ctx, from.base(), to, nil)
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
	if err := c.copyFiles(ctx, group.object, to, links); err != nil {
		return err
	}
	recorded, err := ask(group.object, func() (map[string]format.Link, error) { return recordedLinks(ctx, group.stored) })
	if err != nil {
		return err
	}
	c.recorded[group.path] = recorded
	for _, link := range links {
		was, ok := recorded[link.Name]
		switch to := memberPath(to, link.Name); {
		case c.choice.skips(memberPath(group.path, link.Name)):
		case ok && link.Kind == HardLink && !c.standingIn:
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
func (c *copier) declareMember(ctx context.Context, g *Group, link format.Link, to string) error {
	if link.Name == "" || link.Name == "." || link.Name == ".." || path.Base(link.Name) != link.Name {
		return c.lose(ctx, Damage{Path: g.path, Err: g.fail(format.Unsupportedf("a member named %q cannot be copied, as that is a path", link.Name))})
	}
	kept, isLink := c.keptLink(ctx, g, link)
	if isLink {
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
	if first, seen := c.placed[id]; seen && !isLink && (c.parents[id] || c.choice.omits(first.from) == c.choice.omits(member.Path())) {
		kept, isLink = format.Link{Name: link.Name, Kind: HardLink, Target: first.to}, true
		if linked, err := c.tryLink(ctx, to, kept); linked || err != nil {
			return errors.Join(err, member.Close())
		}
	}
	if c.parents[id] {
		err := member.base().fail(format.Unsupportedf("it leads back to a group above it, and %s has no links", c.tx.target.Format.Name()))
		return errors.Join(err, member.Close())
	}
	if isLink {
		return c.standIn(g, kept, func() error { return c.declare(ctx, member, to) })
	}
	return c.declare(ctx, member, to)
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
