// Package folder builds and publishes the objects of formats in which each is a
// folder: Zarr and TileDB.
//
// A new object is built out of sight. Where folders can be renamed, that is under a
// temporary name. On an object store, or in an empty folder that is already there, it is
// built in place, and what makes it an object is written last. Either way its folder
// holds a marker meanwhile. That tells a later attempt that the files are leftovers, and
// its loss tells this attempt that they have been cleared away.
//
// Commits to one container take turns. Each takes the container's lock, checks that no
// other writer has got in its way, and only then changes what readers see.
package folder

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// Object is an array or a group in a transaction, as its format knows it.
type Object interface {
	format.Node
	Folder() *Folder
	// Finish writes what makes a new object one, and lists a group's [Folder.Members].
	// It may be repeated after a failure.
	Finish(ctx context.Context) error
	// Check fails with storage.ErrChanged if another writer has done to a stored
	// object what Update would lose, or what would lose the update.
	Check(ctx context.Context) error
	// Update stores the changes to a stored object's cells and attributes.
	Update(ctx context.Context) error
	// List tells a visible group where some of its members now lie.
	List(ctx context.Context, members []Member) error
	// Unlist tells it that a member is about to go, or only to be replaced.
	Unlist(ctx context.Context, m Member, replaced bool) error
}

// Member is an object, and its name in a group.
type Member struct {
	Name   string
	Object Object // nil if it lies outside the container
}

// Layout is how a format tells its objects from other folders.
type Layout interface {
	// Classify gives format.NoKind for a folder that is missing, or is no object.
	Classify(ctx context.Context, store storage.Store, dir string) (format.Kind, error)
	// Defines reports whether an entry of a folder is among those that make it an object.
	Defines(entry string) bool
	// Stages reports whether an entry is where edits put cells before their commit. An edit
	// of an object that has just been removed makes that anew, in a folder that is no object.
	Stages(entry string) bool
}

// Folder is where an object's files lie.
type Folder struct {
	// It lies at name in the folder in, so that it follows when that is renamed. With no in, name is all of it.
	in   *Folder
	name string

	home  string // its name in its group's folder, once it has been put there
	final string // the store's name for that, as things stood when it was drafted
	id    string // the store's, of a stored one
	fresh bool   // the object is new
	clash format.Clash

	hidden  bool   // readers cannot see it yet
	inPlace bool   // it is built where it will stay
	marker  string // the name of the marker in it, while it is the top of what is hidden
	kept    bool   // guests write in it, so it outlasts the transaction
	gone    bool   // it has been removed or replaced
	late    bool   // its changes must wait for visible ones

	members map[string]Member // of a hidden group
	taken   map[string]bool   // the names in it that the transaction has used
}

// Dir is the folder's name in the store. It changes only during the commit.
func (f *Folder) Dir() string {
	if f.in == nil {
		return f.name
	}
	return f.in.Dir() + "/" + f.name
}

// Fresh reports whether the object is new.
func (f *Folder) Fresh() bool { return f.fresh }

// Hidden reports whether the object is new, and still out of sight.
func (f *Folder) Hidden() bool { return f.hidden }

// Temporary reports whether the folder has, or lies under, a temporary name until the commit.
func (f *Folder) Temporary() bool { return f.hidden && !f.inPlace }

// Members lists those of a new group, by name.
func (f *Folder) Members() []Member {
	return slices.SortedFunc(maps.Values(f.members), func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
}

// Holds reports whether another folder lies beneath this one.
func (f *Folder) Holds(other *Folder) bool { return strings.HasPrefix(other.Dir(), f.Dir()+"/") }

// take notes that the transaction uses a name in the folder, and reports whether it already did.
func (f *Folder) take(name string) (again bool) {
	if f.taken == nil {
		f.taken = map[string]bool{}
	}
	again = f.taken[name]
	f.taken[name] = true
	return again
}

func (f *Folder) removed() bool { return f != nil && (f.gone || f.in.removed()) }

// The files that this package keeps in a container are no storage.TempName, since a
// vacuum must not remove them as it does drafts.
const (
	ownPrefix    = ".ndslab-"
	markerPrefix = ownPrefix + "unfinished-"
	lockFile     = ownPrefix + "lock"
	journalFile  = ownPrefix + "replacing"
	asidePrefix  = ownPrefix + "replaced-"
)

// IsOwn reports whether an entry of a folder is a part of a write, and so no member or file of a user's.
func IsOwn(name string) bool { return strings.HasPrefix(name, ownPrefix) || storage.IsTemp(name) }

// IsMarker reports whether an entry marks its folder as unfinished.
func IsMarker(e storage.Info) bool {
	return strings.HasPrefix(e.Name, markerPrefix) || storage.IsTempOf(e.Name, "unfinished") // as TileDB's once were
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Home is where the folder will lie, unless the transaction moves it or a group above it.
func (f *Folder) Home() string {
	if f.fresh {
		return f.final
	}
	return f.Dir()
}
