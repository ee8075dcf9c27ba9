package hdf5

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/ref"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// reference gives the text of a stored reference; see package ref.
func (f *file) reference(r *datatype.Reader, t *datatype.Type, cell []byte) (string, error) {
	to, addr, err := f.parseReference(r, t, cell)
	if err != nil || addr <= 0 {
		return "", err
	}
	owner := f
	if to.File != "" {
		owner, err = f.linked(r.Context, to.File)
	}
	if err == nil {
		to.Path, err = owner.pathOf(r.Context, addr)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if to.Path == "" {
		to.Path = "#" + strconv.FormatInt(addr, 10)
	}
	return to.String(), err
}

// parseReference gives all of a reference but its path, and the address of its object.
//
//	object: address
//	region: a heap ID, of an address and a selection
//	1.12:   kind, flags, then the rest for an object in this file, or else its size (4) and a heap ID
//	rest:   address size, address, [file], and a region's size (4), rank (4) and selection, or an attribute
func (f *file) parseReference(r *datatype.Reader, t *datatype.Type, cell []byte) (to ref.Ref, addr int64, err error) {
	const what, external = "a reference", 1
	c := f.source.Cursor(what, cell)
	kind, flags := t.Ref, uint8(0)
	if kind >= datatype.Object2 {
		if kind, flags = datatype.RefKind(c.U8()), c.U8(); kind == 0 {
			return to, 0, c.Err()
		}
	}
	if kind != datatype.Object && (kind != datatype.Object2 || flags&external != 0) {
		if t.Ref >= datatype.Object2 {
			c.Skip(4)
		}
		data, err := r.Object(c.Bytes(c.Len()))
		if data == nil {
			return to, 0, err
		}
		c = f.source.Cursor(what, data)
	}
	if kind >= datatype.Object2 {
		c.Offset = int(c.U8())
	}
	addr = c.Addr()
	if flags&external != 0 {
		to.File = string(c.Bytes(c.U16()))
	}
	switch kind {
	case datatype.Object, datatype.Object2:
	case datatype.Attribute2:
		to.Attr = string(c.Bytes(c.U16()))
	case datatype.Region, datatype.Region2:
		if kind == datatype.Region2 {
			c.Skip(8)
		}
		to.Region = new(message.ParseSelection(c))
	default:
		c.Failf("kind %d is unknown", kind)
	}
	return to, addr, c.Err()
}

// walkFromAddress follows a path such as "#800/member". If no object starts at that address, it fails with fs.ErrNotExist.
func (f *file) walkFromAddress(ctx context.Context, path string) (object, error) {
	digits, rest, _ := strings.Cut(path[1:], "/")
	addr, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return object{}, fmt.Errorf("%w: %q", format.ErrNoObject, path)
	}
	o, err := f.object(ctx, addr)
	if format.IsDamage(err) || err == nil && !o.isGroup() && o.header.Find(header.Datatype) == nil {
		return object{}, format.Markf(fs.ErrNotExist, "there is no object at address %d", addr)
	} else if err != nil {
		return object{}, err
	}
	return new(resolver).walk(ctx, o, rest)
}

// pathIndex names objects by address. It searches breadth first, so each has one
// of its shortest paths, and goes only as far as the addresses asked for need.
type pathIndex struct {
	sync.RWMutex
	names  map[int64]pathName
	queue  []int64 // the objects whose members are not yet named
	damage error   // why some group could not be searched
}

type pathName struct {
	parent int64
	name   string
}

// pathOf is a path of hard links to the object at addr, or empty if it has none.
func (f *file) pathOf(ctx context.Context, addr int64) (string, error) {
	x := &f.paths
	x.RLock()
	path := x.path(addr)
	x.RUnlock()
	if path != "" {
		return path, nil
	}
	x.Lock()
	defer x.Unlock()
	if x.names == nil {
		x.names, x.queue = map[int64]pathName{f.super.Root: {parent: wire.Undefined}}, []int64{f.super.Root}
	}
	for ; x.path(addr) == "" && len(x.queue) > 0; x.queue = x.queue[1:] {
		err := f.nameMembers(ctx, x.queue[0])
		if format.IsDamage(err) {
			x.damage = err
		} else if err != nil {
			return "", err
		}
	}
	if path = x.path(addr); path == "" && x.damage != nil {
		return "", fmt.Errorf("finding the target of a reference: %w", x.damage)
	}
	return path, nil
}

func (f *file) nameMembers(ctx context.Context, addr int64) error {
	o, err := f.object(ctx, addr)
	if err != nil || !o.isGroup() {
		return err
	}
	links, err := o.members(ctx)
	x := &f.paths
	for _, l := range links {
		if _, named := x.names[l.Addr]; l.Kind == message.HardLink && l.Addr >= 0 && !named {
			x.names[l.Addr], x.queue = pathName{addr, l.Name}, append(x.queue, l.Addr)
		}
	}
	return err
}

func (x *pathIndex) path(addr int64) string {
	n, ok := x.names[addr]
	if !ok {
		return ""
	}
	var parts []string
	for ; n.parent != wire.Undefined; n = x.names[n.parent] {
		parts = append(parts, n.name)
	}
	slices.Reverse(parts)
	return "/" + strings.Join(parts, "/")
}
