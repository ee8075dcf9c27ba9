package directory

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// Group is a group as it was when it was opened.
type Group struct {
	Members  []Member // sorted by name
	Former   []Member // those that it has had, or will have, at other times
	Metadata *Log

	log *Log // of its members
}

// Member is one member of a group.
type Member struct {
	Name     string // empty if it has none
	URI      string
	Relative bool
	Kind     Kind
	Deleted  bool // in a change to the group: it is to go
}

func (m Member) key() string {
	if m.Name == "" {
		return m.URI
	}
	return m.Name
}

const groupVersion = 2

// OpenGroup reads a group's members. A file of version 1 lists them all, and one of version 2 changes:
//
//	u32 version, u64 count, then for each:
//	u32 version, u8 kind, u8 relative, u64 + URI, u8 named, u64 + name if so, u8 deleted (version 2)
func OpenGroup(ctx context.Context, e *Env, dir string) (*Group, error) {
	log, err := e.openLog(ctx, dir+"/"+groupDir)
	if err != nil {
		return nil, err
	}
	g, members := &Group{log: log}, map[string]Member{}
	log.lenient = true
	err = log.replay(ctx, log.names, func(name fragment.Name, r *wire.Reader) {
		version, past := r.U32(), name.End <= e.Until
		if version > groupVersion {
			r.Fail(format.Unsupportedf("the group has format version %d; ndslab reads 1 and 2", version))
		} else if version == 1 && past {
			clear(members)
		}
		for range r.Count(8, 15) {
			m, deleted := readMember(r)
			if g.Former = append(g.Former, m); past && deleted {
				delete(members, m.key())
			} else if past {
				members[m.key()] = m
			}
		}
	})
	if err != nil {
		return nil, err
	}
	g.Members = slices.SortedFunc(maps.Values(members), func(a, b Member) int { return strings.Compare(a.key(), b.key()) })
	if g.Metadata, err = e.OpenMetadata(ctx, dir); err == nil {
		g.Metadata.lenient = true
	}
	if err == nil && !e.Writing {
		err = g.CheckTime()
	}
	return g, err
}

func readMember(r *wire.Reader) (m Member, deleted bool) {
	version := r.U32()
	m.Kind, m.Relative, m.URI = Kind(r.U8()), r.Bool(), r.Text(8)
	if r.Bool() {
		m.Name = r.Text(8)
	}
	return m, version >= 2 && r.Bool()
}

// CreateGroup makes dir a group of these members. What makes it one is written last.
func (e *Env) CreateGroup(ctx context.Context, dir string, members []Member) error {
	if len(members) > 0 {
		log := Log{env: e, dir: dir + "/" + groupDir}
		if err := log.append(ctx, encodeMembers(members), groupVersion, e.Key); err != nil {
			return err
		}
	}
	return e.write(ctx, dir+"/"+groupFile, nil)
}

// ErrBlank says that a group holds no members and no metadata, so that it has no key yet.
var ErrBlank = errors.New("the group is blank")

// GroupKey is the key of the group in dir: e's, or nil if what it holds is in the clear.
func (e *Env) GroupKey(ctx context.Context, dir string) (*filter.Key, error) {
	for _, sub := range []string{groupDir, metadataDir} {
		log, err := e.openLog(ctx, dir+"/"+sub)
		if err != nil {
			return nil, err
		}
		if len(log.names) > 0 {
			if _, err = e.unseal(ctx, log.dir+"/"+log.names[0].Text, e.Key); errors.Is(err, filter.ErrInTheClear) {
				return nil, nil
			}
			return e.Key, err
		}
	}
	return nil, ErrBlank
}

// CheckKey fails unless e's key, or its lack of one, is that of the object in dir.
func (e *Env) CheckKey(ctx context.Context, dir string, kind Kind) error {
	if kind == IsGroup {
		switch key, err := e.GroupKey(ctx, dir); {
		case errors.Is(err, ErrBlank):
			return nil
		case err == nil && key != e.Key:
			return filter.ErrInTheClear
		default:
			return err
		}
	}
	a := newArray(e, dir)
	schemas, err := e.listNamed(ctx, dir+"/"+schemaDir)
	if a.schemaNames = schemas[""]; err == nil {
		_, err = a.loadSchema(ctx, a.schemaFiles()[0])
	}
	return err
}

// ChangeMembers adds members to the group in dir, or replaces or deletes those of the same names.
func (e *Env) ChangeMembers(ctx context.Context, dir string, members []Member, key *filter.Key) error {
	log, err := e.openLog(ctx, dir+"/"+groupDir)
	if err != nil {
		return err
	}
	return log.append(ctx, encodeMembers(members), groupVersion, key)
}

// CanChangeMembers refuses a group whose members are listed in version 1, which libtiledb cannot mix with version 2.
func (e *Env) CanChangeMembers(ctx context.Context, dir string) error {
	log, err := e.openLog(ctx, dir+"/"+groupDir)
	if slices.ContainsFunc(log.names, func(n fragment.Name) bool { return n.Version != groupVersion }) {
		return format.Unsupportedf("the group has format version 1, and ndslab changes members only in version 2; copy the group first")
	}
	return err
}

func encodeMembers(members []Member) (w wire.Writer) {
	w.U32(groupVersion)
	w.Len(8, len(members))
	for _, m := range members {
		w.U32(groupVersion)
		w.U8(uint8(m.Kind))
		w.Bool(m.Relative)
		w.Text(8, m.URI)
		w.Bool(m.Name != "")
		if m.Name != "" {
			w.Text(8, m.Name)
		}
		w.Bool(m.Deleted)
	}
	return w
}
