// Package directory knows the folders of TileDB's arrays and groups: which of their
// files count at a given time, and in what order a change must add new ones.
package directory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/storage"
)

// What an array's or a group's folder holds.
const (
	schemaDir    = "__schema"
	enumDir      = "__schema/__enumerations"
	fragmentsDir = "__fragments"
	commitsDir   = "__commits"
	footersDir   = "__fragment_meta"
	metadataDir  = "__meta"
	groupDir     = "__group"
	groupFile    = "__tiledb_group.tdb"
)

// Env is how one container is read or written.
type Env struct {
	Store storage.Store
	Key   *filter.Key
	Until uint64 // what is later than this has not happened yet
	At    uint64 // the time that writes take, if Dated
	Dated bool
	// Writing says that At is for writes, and that no earlier state is asked for.
	Writing bool
	Each    func(ctx context.Context, n int, do func(ctx context.Context, i int) error) error
}

// NewEnv makes the Env for reading at the options' time.
func NewEnv(store storage.Store, opts format.Options) (*Env, error) {
	key, err := filter.NewKey(opts.Key)
	e := &Env{Store: store, Key: key, Until: now(), Dated: !opts.At.IsZero(), Each: opts.Each}
	if e.Dated {
		if opts.At.UnixMilli() < 0 {
			return nil, fmt.Errorf("TileDB has no time before 1970, such as %v", opts.At.UTC())
		}
		e.At = uint64(opts.At.UnixMilli())
		e.Until = e.At
	}
	if e.Each == nil {
		e.Each = inTurn
	}
	return e, err
}

// ForWriting is e, but sees all that has been written by now, whatever time its own writes take.
func (e *Env) ForWriting() *Env {
	w := *e
	w.Until, w.Writing = max(now(), e.At), true
	return &w
}

func inTurn(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	for i := range n {
		if err := do(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func now() uint64 { return uint64(time.Now().UnixMilli()) }

// maxSkew is how many milliseconds another writer's clock may be ahead. A later
// time was chosen on purpose, and new writes need not follow it.
const maxSkew = 10_000

// after is the time for a write that follows these names, and all that any reader has seen.
func (e *Env) after(names []fragment.Name) uint64 {
	if e.Dated {
		return e.At
	}
	present := now()
	latest := present
	for _, n := range names {
		if n.End <= present+maxSkew {
			latest = max(latest, n.End)
		}
	}
	return latest + 1
}

// await waits until readers can see what has time t. They hide the future.
func (e *Env) await(ctx context.Context, t uint64) error {
	if e.Dated || t <= now() {
		return nil
	}
	if t > now()+2*maxSkew {
		return fmt.Errorf("the write began on a machine whose clock is %d s ahead of this one; set the clocks", (t-now())/1000)
	}
	select {
	case <-time.After(time.Until(time.UnixMilli(int64(t)))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// list lists a folder, which TileDB leaves out if it is empty.
func (e *Env) list(ctx context.Context, dir string) ([]storage.Info, error) {
	entries, err := e.Store.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// named is a folder's entries that have times, by extension, oldest first.
type named map[string][]fragment.Name

func byExtension(entries []storage.Info) named {
	all := named{}
	for _, entry := range entries {
		ext := path.Ext(entry.Name)
		if name, ok := fragment.ParseName(strings.TrimSuffix(entry.Name, ext)); ok {
			all[ext] = append(all[ext], name)
		}
	}
	for _, names := range all {
		slices.SortFunc(names, fragment.Name.Compare)
	}
	return all
}

func (e *Env) listNamed(ctx context.Context, dir string) (named, error) {
	entries, err := e.list(ctx, dir)
	return byExtension(entries), err
}

func (e *Env) read(ctx context.Context, name string) ([]byte, error) {
	return storage.ReadFile(ctx, e.Store, name, filter.MaxGeneric)
}

// unseal reads a file that is one generic tile.
func (e *Env) unseal(ctx context.Context, name string, key *filter.Key) ([]byte, error) {
	sealed, err := e.read(ctx, name)
	if err != nil {
		return nil, err
	}
	content, err := filter.Unseal(sealed, key)
	return content, within(name, err)
}

// within names the file that an error is about, by its last two parts.
func within(name string, err error) error {
	if err == nil || errors.Is(err, format.ErrKey) {
		return err
	}
	return fmt.Errorf("%s/%s: %w", path.Base(path.Dir(name)), path.Base(name), err)
}

// write makes a file whose name says what it holds. If it is there already, an earlier attempt wrote the same.
func (e *Env) write(ctx context.Context, name string, data []byte) error {
	if err := storage.WriteFile(ctx, e.Store, name, data, storage.Condition{}); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// lines reads the names that a .vac or .ign file lists, without their folders.
func (e *Env) lines(ctx context.Context, name string, into map[string]bool) error {
	content, err := e.read(ctx, name)
	for line := range strings.Lines(string(content)) {
		into[path.Base(strings.TrimSpace(line))] = true
	}
	return err
}

// Kind is what a folder is.
type Kind uint8

// The kinds, with the codes that a group gives its members.
const (
	Neither Kind = iota
	IsGroup
	IsArray
)

// Detect tells what a folder is. One that is missing is Neither.
func Detect(ctx context.Context, store storage.Store, dir string) (Kind, error) {
	schemas, err := (&Env{Store: store}).listNamed(ctx, dir+"/"+schemaDir)
	if len(schemas[""]) > 0 {
		return IsArray, nil
	} else if errors.Is(err, errors.ErrUnsupported) { // nothing of TileDB can be read without listing
		return Neither, nil
	} else if err != nil {
		return Neither, err
	}
	for i, mark := range []string{fragment.LegacySchema, groupFile, groupDir} {
		switch _, err := store.Stat(ctx, dir+"/"+mark); {
		case err == nil && i == 0:
			return IsArray, nil
		case err == nil:
			return IsGroup, nil
		case !errors.Is(err, fs.ErrNotExist):
			return Neither, err
		}
	}
	return Neither, nil
}

// Defines reports whether an entry of a folder is among those that make it an array or a group.
func Defines(entry string) bool {
	return entry == schemaDir || entry == fragment.LegacySchema || entry == groupFile || entry == groupDir
}
