package hdf5

import (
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

// Begin implements format.Format. The file is made, or locked, by the first change.
func (Format) Begin(_ context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return &tx{at: at, opts: opts, existing: map[int64]*node{}, types: map[typeKey]*node{}, referred: map[int64]bool{}}, nil
}

// tx is a change to one file. Cells go to the file's end as they come. The objects
// that are made or changed are nodes in memory until the commit.
type tx struct {
	at   format.Place
	opts format.Options

	// Starting sets these, and one of draft and edit.
	sink    *wire.Sink
	draft   *draft
	edit    *edit
	chunkK  int
	classic bool // write only what HDF5 1.8 reads

	mu       sync.Mutex // guards the nodes, which workers search for the targets of references
	root     *node
	nodes    []*node
	existing map[int64]*node   // by address
	types    map[typeKey]*node // the copies of named types
	referred map[int64]bool    // the addresses that new references hold

	heapMu sync.Mutex
	heap   heap.Collector // for attributes, and chunks with too few values to fill a collection
}

// draft is a new file, which its store publishes whole.
type draft struct {
	storage.Writer
	when storage.Condition
}

var errExists = format.Markf(fs.ErrExist, "it already exists")

// start opens the file for a change, or makes it.
func (t *tx) start(ctx context.Context) error {
	if t.sink != nil {
		return nil
	}
	info, err := t.at.Store.Stat(ctx, t.at.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t.startDraft(ctx, storage.Condition{}, nil)
	case err != nil:
		return err
	case info.Size == 0 && !info.Dir: // as programs make a temporary file
		data, version, err := storage.ReadVersion(ctx, t.at.Store, t.at.Name, 1)
		if err != nil || len(data) > 0 {
			return errors.Join(err, storage.ErrChanged)
		}
		return t.startDraft(ctx, storage.Condition{Version: version}, nil)
	}
	return t.startEdit(ctx)
}

// startOver starts a file that takes the place of any other. like is what its root copies, or nil.
func (t *tx) startOver(ctx context.Context, like *group) error {
	if !t.opts.Overwrite { // the commit decides; this spares the work
		if _, err := t.at.Store.Stat(ctx, t.at.Name); err == nil {
			return errExists
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	var userBlock *file
	if like != nil && like.header.Addr == like.file.super.Root && like.file.source.Base > 0 {
		userBlock = like.file
	}
	return t.startDraft(ctx, storage.Condition{Overwrite: t.opts.Overwrite}, userBlock)
}

// startDraft starts a new file, with the user block of another unless that is nil.
func (t *tx) startDraft(ctx context.Context, when storage.Condition, userBlock *file) error {
	w, err := t.at.Store.Create(ctx, t.at.Name)
	if err != nil {
		return err
	}
	t.draft, t.chunkK = &draft{w, when}, wire.DefaultChunkK
	var base int64
	if userBlock != nil {
		// It belongs to a program, such as MATLAB, whose libhdf5 may be as old as the file.
		base, t.classic = userBlock.source.Base, userBlock.super.Version < 3
		err = copyBytes(ctx, w, 0, userBlock.reader, 0, base)
	}
	sizes := wire.Sizes{Offset: 8, Length: 8}
	t.sink = wire.NewSink(w, sizes, base, sizes.SuperblockSize())
	t.heap.Sink = t.sink
	t.root = t.newNode(groupNode)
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

// CreateGroup implements format.Tx.
func (t *tx) CreateGroup(ctx context.Context, path string, like format.Group) (err error) {
	own, _ := like.(*group)
	var n *node
	if isRoot(path) && t.sink == nil {
		err = t.startOver(ctx, own)
		n = t.root
	} else {
		n, err = t.create(ctx, path, groupNode)
	}
	if err != nil || own == nil {
		return err
	}
	n.imitate(own.object)
	return n.imitateGroup(ctx, own.object)
}

// CreateType implements format.Tx.
func (t *tx) CreateType(ctx context.Context, path string, like format.NamedType) error {
	n, err := t.create(ctx, path, typeNode)
	if err != nil {
		return err
	}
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

// linkFor is how a link is stored, but for its name and a hard one's target.
func linkFor(l format.Link) (message.Link, error) {
	stored := message.Link{Kind: message.SoftLink, Target: l.Target, File: l.File}
	own, _ := l.Tag.(*message.Link)
	switch {
	case own != nil && own.Kind > message.ExternalLink: // what its program put in it is kept as it is
		return message.Link{Kind: own.Kind, Target: own.Target}, nil
	case own != nil && l.Kind == format.Hard && l.Target == "":
		return stored, format.Unsupportedf("a hard link needs a target")
	case l.Target == "" || strings.Contains(l.File+l.Target, "\x00") || (l.File != "") != (l.Kind == format.External):
		return stored, fmt.Errorf("a link needs a target with no NUL, and a file only if it is external; this has %.200q in %.200q", l.Target, l.File)
	case l.Kind == format.Hard:
		stored = message.Link{Kind: message.HardLink}
	case l.Kind == format.External:
		stored.Kind = message.ExternalLink
	}
	return stored, stored.Check()
}

// CreateLink implements format.Tx.
func (t *tx) CreateLink(ctx context.Context, path string, l format.Link) error {
	stored, err := linkFor(l)
	if err != nil {
		return err
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	added := &link{Link: stored}
	if stored.Kind == message.HardLink {
		if added.to, err = t.find(ctx, l.Target); err != nil {
			return fmt.Errorf("the link's target %q: %w", l.Target, err)
		}
	}
	at, err := t.vacancy(ctx, path)
	if err != nil {
		return err
	}
	return t.attach(ctx, at, added)
}

// Commit implements format.Tx.
func (t *tx) Commit(ctx context.Context) error {
	defer t.Abort()
	if t.sink == nil {
		return nil
	}
	var changes phases
	if err := t.settle(ctx, &changes); err != nil {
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
	return t.draft.Commit(ctx, t.draft.when)
}

// Abort implements format.Tx.
func (t *tx) Abort() {
	if t.draft != nil {
		t.draft.Abort()
	}
	if t.edit != nil {
		t.edit.close()
	}
}
