package folder

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// Stage holds the folders of one transaction. It is for one goroutine.
type Stage struct {
	store   storage.Store
	renamer storage.Renamer // nil on an object store
	layout  Layout
	opts    format.Options
	root    string

	outside Folder   // stands for the group of the root
	stored  []Object // those that the transaction has met
	drafts  []Object
	above   map[string]bool // whether each folder above an object is a group
}

// NewStage starts a transaction on the container at a place.
func NewStage(at format.Place, opts format.Options, layout Layout) *Stage {
	s := &Stage{store: at.Store, layout: layout, opts: opts, root: strings.TrimSuffix(at.Name, "/"), above: map[string]bool{}}
	s.renamer, _ = at.Store.(storage.Renamer)
	return s
}

// Open gives o, a stored object, its folder. group is nil for the root.
func (s *Stage) Open(ctx context.Context, o Object, group *Folder, dir string) error {
	f := o.Folder()
	f.name = dir
	if group != nil {
		if rest, ok := strings.CutPrefix(dir, group.Dir()+"/"); ok {
			f.in, f.name = group, rest
		}
	}
	var err error
	if f.id, err = s.identify(ctx, dir); err == nil {
		s.stored = append(s.stored, o)
	}
	return err
}

// identify names a folder in a way that one which takes its place does not share, where the store can.
func (s *Stage) identify(ctx context.Context, dir string) (string, error) {
	if s.store.Traits().Requests > 0 {
		return "", nil
	}
	info, err := s.store.Stat(ctx, dir)
	return info.ID, unlessMissing(err)
}

func (s *Stage) groupOf(at format.Slot) *Folder {
	if at.Group == nil {
		return &s.outside
	}
	return at.Group.(Object).Folder()
}

// dirIn is the store's name for a name in a group's folder.
func (s *Stage) dirIn(group *Folder, name string) string {
	if group == &s.outside {
		return s.root
	}
	return group.Dir() + "/" + name
}

func (s *Stage) place(f, group *Folder, name string) {
	f.in, f.name = group, name
	if group == &s.outside {
		f.in, f.name = nil, s.root
	}
}

var errNoRename = format.Unsupportedf("this store cannot rename a folder, so it cannot replace or move an array or a group; remove it first, or use a new name")

// Draft chooses where to build a new object, whose folder is to have a name in its group's.
func (s *Stage) Draft(ctx context.Context, o Object, d format.Draft, name string) (err error) {
	f, group := o.Folder(), s.groupOf(d.At)
	*f = Folder{home: name, fresh: true, clash: d.Clash}
	s.place(f, group, name)
	if f.final = s.root; group != &s.outside {
		f.final = group.Home() + "/" + name
	}
	again := group.take(name)
	switch {
	case again && s.renamer == nil:
		err = errNoRename
	case group.hidden && !again && (!d.Shared || s.renamer == nil):
		f.hidden, f.inPlace = true, group.inPlace
	case group.hidden || again:
		err = s.stageAside(ctx, f, d.Shared)
	default:
		err = s.prepare(ctx, f, d)
	}
	s.drafts = append(s.drafts, o)
	if err != nil {
		s.Discard(o)
		group.taken[name] = again
	}
	return err
}

// prepare chooses the place of an object at the top of what is new, by what is there now.
func (s *Stage) prepare(ctx context.Context, f *Folder, d format.Draft) error {
	dir := f.Dir()
	info, err := s.store.Stat(ctx, dir)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing || errors.Is(err, storage.ErrDangling) && s.onTheWay(ctx, dir, d) {
		return err
	}
	kind := format.NoKind
	if info.Dir {
		if kind, err = s.layout.Classify(ctx, s.store, dir); err != nil {
			return err
		}
	}
	taken := !missing && (!info.Dir || kind != format.NoKind)
	merges := d.Clash == format.Merge && kind == format.GroupKind
	switch {
	case taken && !merges && d.Clash != format.Replace:
		return format.ErrExists
	case taken && !merges && s.renamer == nil:
		return errNoRename
	case (taken || missing) && s.renamer != nil:
		return s.stageAside(ctx, f, d.Shared)
	}
	f.inPlace = true
	if d.Implied || merges { // others may be making it too, and an empty group harms nobody
		return nil
	}
	err = s.claim(ctx, f)
	f.hidden = f.marker != "" // without a marker the folder is somebody else's, and must not be cleared
	return err
}

// onTheWay says that a link which leads nowhere is not where an object was asked for, but above that.
func (s *Stage) onTheWay(ctx context.Context, dir string, d format.Draft) bool {
	_, err := s.store.Stat(ctx, path.Dir(dir))
	return d.Implied || errors.Is(err, storage.ErrDangling)
}

// stageAside builds an object under a temporary name. One that guests write lies
// within no other draft, since those end with this transaction.
func (s *Stage) stageAside(ctx context.Context, f *Folder, shared bool) (err error) {
	if f.in != nil && !shared {
		f.name = storage.TempName(f.name)
	} else if f.name, err = s.TempNear(ctx, f); err != nil {
		return err
	} else {
		f.in = nil
	}
	f.hidden = true
	return s.mark(ctx, f)
}

// TempNear is a temporary name beside a folder or, so that an abort leaves nothing, in the
// nearest above it that is visible.
func (s *Stage) TempNear(ctx context.Context, f *Folder) (string, error) {
	for f.in != nil && f.in.fresh {
		f = f.in
	}
	name := f.Dir()
	if f.in == nil && f.fresh {
		name = s.root
	}
	dir, base := path.Split(name)
	for s.renamer != nil && strings.Trim(dir, "/") != "" {
		if _, err := s.store.Stat(ctx, dir); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		dir, _ = path.Split(strings.TrimRight(dir, "/"))
	}
	return storage.TempName(dir + base), nil
}

// Lease is a draft's folder, for a later transaction to take up.
type Lease struct {
	Dir, Marker string
	InPlace     bool
}

// Keep lets a draft that was made Shared outlast the transaction.
func (s *Stage) Keep(o Object) Lease {
	f := o.Folder()
	f.kept = true
	return Lease{f.Dir(), f.marker, f.inPlace}
}

// Resume is [Stage.Draft] for a folder that was kept.
func (s *Stage) Resume(o Object, d format.Draft, name string, l Lease) {
	f := o.Folder()
	*f = Folder{name: l.Dir, home: name, fresh: true, clash: d.Clash, hidden: true, inPlace: l.InPlace, marker: l.Marker, kept: true}
	s.groupOf(d.At).take(name)
	s.drafts = append(s.drafts, o)
}

// Release removes a folder that was kept, unless it has been published.
func (s *Stage) Release(ctx context.Context, l Lease) error {
	return s.clear(ctx, &Folder{name: l.Dir, marker: l.Marker, inPlace: l.InPlace})
}

// Discard drops the newest draft. What it cannot remove is left for vacuum.
func (s *Stage) Discard(o Object) {
	s.drafts = s.drafts[:len(s.drafts)-1]
	f, ctx := o.Folder(), context.Background()
	var err error
	switch {
	case f.kept:
	case f.marker != "":
		err = s.clear(ctx, f)
	case f.hidden:
		err = s.store.Remove(ctx, f.Dir())
	}
	if group := cmp.Or(f.in, &s.outside); err == nil && f.Dir() == s.dirIn(group, f.home) {
		delete(group.taken, f.home)
	}
}

// Prepare checks a Move or a Remove. name is that of a moved folder in its new group's.
func (s *Stage) Prepare(c *format.Change, name string) error {
	if c.Op == format.Move && s.renamer == nil {
		return errNoRename
	}
	if c.Op == format.Move {
		s.groupOf(c.To).take(name)
		c.Tag = name
	}
	if group := s.groupOf(c.From); c.Node != nil {
		group.take(path.Base(c.Node.(Object).Folder().name))
	} else if group == &s.outside {
		group.take("")
	}
	return nil
}

// Abort removes the drafts that were not published. What it cannot remove is left for vacuum.
func (s *Stage) Abort() {
	for _, o := range slices.Backward(s.drafts) {
		if f := o.Folder(); !f.kept {
			_ = s.clear(context.Background(), f)
		}
	}
	s.drafts = nil
}
