package hdf5

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// Begin implements format.Format. The file is made, or locked, by the first step.
func (Format) Begin(_ context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return &tx{at: at, opts: opts, existing: map[int64]*node{}, types: map[typeKey]*node{}, referred: map[int64]bool{}}, nil
}

// tx is a change to one file. Cells go to free space as they come. The objects
// that are made or changed are nodes in memory until the commit.
type tx struct {
	format.NoSparse
	at   format.Place
	opts format.Options

	// Starting sets these, and one of draft and edit.
	sink    *wire.Sink
	draft   *draft
	edit    *edit
	chunkK  int
	claimed bool // it is in creating
	classic bool // write only what HDF5 1.8 reads

	entangled bool // its changes to objects make sense only together

	mu       sync.Mutex // guards the addresses of nodes, which workers ask for to store references
	root     *node
	nodes    []*node
	existing map[int64]*node   // by address
	types    map[typeKey]*node // the copies of named types
	referred map[int64]bool    // the addresses that new references hold

	values garbage // the variable-length values that the change has done away with

	heapMu sync.Mutex
	heap   heap.Collector // for attributes, and chunks with too few values to fill a collection
}

// draft is a new file, which its store publishes whole.
type draft struct {
	storage.Writer
	when   storage.Condition
	merges bool // nobody asked for a new file, only for an object in it
}

// Member implements format.Tx.
func (t *tx) Member(ctx context.Context, at format.Slot) (format.Link, format.Node, error) {
	if at.Group == nil {
		if err := t.openRoot(ctx); err != nil {
			return format.Link{}, nil, err
		}
		return format.Link{}, t.root, nil
	}
	l, err := at.Group.(*node).base.member(ctx, at.Name)
	if l == nil {
		return format.Link{}, nil, cmp.Or(err, format.ErrNoObject)
	}
	link := format.Link{Name: l.Name, Kind: format.External, Target: l.Target, File: l.File, Tag: l}
	if l.Kind == message.SoftLink {
		link.Kind = format.Soft
	}
	if l.Kind != message.HardLink {
		return link, nil, nil
	}
	n, err := t.nodeAt(ctx, l.Addr)
	return format.Link{Name: l.Name}, n, err
}

// openRoot starts to edit the file, unless there is none, or it is empty, as programs make a temporary one.
func (t *tx) openRoot(ctx context.Context) error {
	info, err := t.at.Store.Stat(ctx, t.at.Name)
	if storage.MayBeMissing(err) || err == nil && info.Size == 0 && !info.Dir {
		return format.ErrNoObject
	} else if err != nil {
		return err
	}
	return t.startEdit(ctx)
}

// createRoot starts a new file.
func (t *tx) createRoot(ctx context.Context, d format.Draft) (*node, error) {
	switch {
	case d.Kind != format.GroupKind:
		return nil, errors.New("the root of an HDF5 file is always a group; add a name to the location, as in FILE.h5/data")
	case t.sink != nil:
		return nil, format.Markf(fs.ErrExist, "the root group can be replaced only by the first step of a change")
	}
	when := storage.Condition{Overwrite: d.Clash == format.Replace}
	if !when.Overwrite { // the commit decides; this spares the work
		data, version, err := storage.ReadVersion(ctx, t.at.Store, t.at.Name, 1)
		switch {
		case storage.MayBeMissing(err) && !errors.Is(err, storage.ErrDangling):
		case err != nil && !errors.Is(err, storage.ErrTooLarge):
			return nil, err
		case d.Clash == format.Refuse:
			return nil, format.ErrExists
		case err != nil || len(data) > 0:
			return nil, errMadeMeanwhile
		}
		when.Version = version
	}
	if d.Clash == format.Merge && !creating.claim(t) {
		return nil, format.Markf(storage.ErrLocked, "another write in this process is creating the file; commit that first, or make both in one transaction")
	}
	var userBlock *file
	if like, ok := d.Like.(*group); ok && like.header.Addr == like.file.super.Root && like.file.source.Base > 0 {
		userBlock = like.file
	}
	err := t.startDraft(ctx, when, userBlock)
	if err != nil {
		t.Abort()
		return nil, err
	}
	t.draft.merges = d.Clash == format.Merge
	return t.root, nil
}

var errMadeMeanwhile = format.Changedf("another writer has created the file meanwhile; nothing was written, so try again")

// startDraft starts a new file, with the user block of another unless that is nil.
func (t *tx) startDraft(ctx context.Context, when storage.Condition, userBlock *file) error {
	w, err := t.at.Store.Create(ctx, t.at.Name)
	if err != nil {
		return err
	}
	t.draft, t.chunkK = &draft{Writer: w, when: when}, wire.DefaultChunkK
	var base int64
	if userBlock != nil {
		// It belongs to a program, such as MATLAB, whose libhdf5 may be as old as the file.
		base, t.classic = userBlock.source.Base, userBlock.super.Version < 3
		err = copyBytes(ctx, w, 0, userBlock.reader, 0, base)
	}
	sizes := wire.Sizes{Offset: 8, Length: 8}
	t.sink = wire.NewSink(w, sizes, base, sizes.SuperblockSize())
	t.heap.Sink = t.sink
	t.root = t.newNode(format.GroupKind)
	t.root.count = 1
	return err
}

// copyBytes copies n bytes from one file to another.
func copyBytes(ctx context.Context, dst wire.File, to int64, src format.ReaderAt, from, n int64) error {
	buffer := make([]byte, min(n, 256<<10))
	for done := int64(0); done < n; done += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), n-done)]
		if err := src.ReadAt(ctx, buffer, from+done); err != nil {
			return err
		}
		if err := dst.WriteAt(ctx, buffer, to+done); err != nil {
			return err
		}
	}
	return nil
}

func isRoot(path string) bool { return strings.Trim(path, "/") == "" }

// Create implements format.Tx.
func (t *tx) Create(ctx context.Context, d format.Draft) (created format.Created, err error) {
	var n *node
	switch {
	case d.Kind == format.SparseKind:
		return created, format.ErrNoSparse
	case d.At.Group == nil:
		n, err = t.createRoot(ctx, d)
	default:
		n, err = t.createMember(d)
	}
	if err != nil {
		return created, err
	}
	created.Node = n
	switch own, _ := d.Like.(*group); {
	case d.Kind == format.ArrayKind && d.Spec.Virtual != nil:
		created.Array, err = t.createVirtual(ctx, n, d.Spec)
	case d.Kind == format.ArrayKind:
		err = t.createArray(ctx, n, d.Spec)
		created.Array = n.array
	case d.Kind == format.TypeKind:
		err = t.createType(n, d.Like.(format.NamedType))
	case own != nil:
		n.imitate(own.object)
		err = n.imitateGroup(ctx, own.object)
	}
	if err != nil {
		t.Discard(n)
		return format.Created{}, err
	}
	return created, nil
}

func checkName(name string) error {
	if strings.Contains(name, "\x00") {
		return errors.New("a name in HDF5 cannot have a NUL")
	}
	return nil
}

// createMember makes an empty object. One that replaces another of its kind takes over
// its header, so that other links, and references, lead to the new one. A named
// type does not, since datasets and attributes still need the old.
func (t *tx) createMember(d format.Draft) (*node, error) {
	if err := checkName(d.At.Name); err != nil {
		return nil, err
	}
	n := t.newNode(d.Kind)
	n.inherit(d.At.Group.(*node))
	if old, ok := d.Replaces.(*node); ok {
		n.heir = old.holder()
	}
	return n, nil
}

func (t *tx) createType(n *node, like format.NamedType) error {
	var model *typeModel
	if own, ok := like.(*namedType); ok {
		model = &typeModel{own.file, own.stored}
		t.types[typeKey{own.file, own.header.Addr}] = n
		n.imitate(own.object)
	}
	typ, err := t.typeFor(like.Type(), model, 0)
	if err == nil {
		n.messages = append(n.messages, header.Message{Type: header.Datatype, Flags: header.Constant | header.NeverShared, Data: typ.Stored.Raw})
	}
	return err
}

// Discard implements format.Tx. A node that is never put is left out at the commit.
func (t *tx) Discard(n format.Node) {
	if n == format.Node(t.root) {
		t.Abort()
		t.sink, t.draft, t.root, t.nodes, t.heap = nil, nil, nil, nil, heap.Collector{}
	}
}

// Prepare implements format.Tx.
func (t *tx) Prepare(ctx context.Context, c *format.Change) (err error) {
	if n, ok := c.Node.(*node); ok && n.damage != nil && c.Op != format.Remove && c.Op != format.Move {
		return n.damage
	}
	switch {
	case c.Op == format.SetAttrs:
		c.Tag, err = t.encodeAttrs(ctx, c.Attrs)
	case c.Op != format.Put && c.Op != format.Move:
	case c.Node == nil:
		c.Tag, err = linkFor(c.Link)
	}
	return cmp.Or(err, checkName(c.To.Name))
}

// linkFor is how a link that is not hard is stored, but for its name.
func linkFor(l format.Link) (message.Link, error) {
	stored := message.Link{Kind: message.SoftLink, Target: l.Target, File: l.File}
	own, _ := l.Tag.(*message.Link)
	switch {
	case own != nil && own.Kind > message.ExternalLink: // what its program put in it is kept as it is
		return message.Link{Kind: own.Kind, Target: own.Target}, nil
	case l.Target == "" || strings.Contains(l.File+l.Target, "\x00") || (l.File != "") != (l.Kind == format.External):
		return stored, fmt.Errorf("a link needs a target with no NUL, and a file only if it is external; this has %.200q in %.200q", l.Target, l.File)
	case l.Kind == format.External:
		stored.Kind = message.ExternalLink
	}
	return stored, stored.Check()
}

// Commit implements format.Tx.
func (t *tx) Commit(ctx context.Context, list []format.Change) error {
	defer t.Abort()
	if n := len(list); n > 0 && list[n-1].Op == format.Remove && list[n-1].From.Group == nil {
		return t.removeFile(ctx)
	} else if t.sink == nil {
		return nil
	}
	for _, c := range list {
		if err := t.apply(ctx, c); err != nil {
			return err
		}
	}
	var changes phases
	if err := t.store(ctx, &changes); err != nil {
		return err
	}
	if t.edit != nil {
		return t.edit.commit(ctx, t.sink, &changes, t.root.changed)
	}
	version := uint8(3)
	if t.classic {
		version = 2
	}
	t.sink.Write(ctx, 0, t.sink.Superblock(version, t.sink.Base, t.sink.End(), t.root.addr))
	if err := t.sink.Flush(ctx); err != nil {
		return err
	}
	err := t.draft.Commit(ctx, t.draft.when)
	if t.draft.merges && errors.Is(err, fs.ErrExist) {
		return errMadeMeanwhile
	}
	return err
}

// removeFile takes the file's lock first, where it can, so that no writer loses its work unawares.
func (t *tx) removeFile(ctx context.Context) error {
	if editor, ok := t.at.Store.(storage.Editor); ok && t.edit == nil {
		f, err := editor.Edit(ctx, t.at.Name)
		if err != nil {
			return err
		}
		defer f.Close()
	}
	return t.at.Store.Remove(ctx, t.at.Name)
}

// Abort implements format.Tx.
func (t *tx) Abort() {
	creating.release(t)
	if t.draft != nil {
		t.draft.Abort()
	}
	if t.edit != nil {
		t.edit.close()
	}
}
