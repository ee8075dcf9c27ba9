package hdf5

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// linkStore is one of the three ways in which a group keeps its links.
type linkStore interface {
	all(ctx context.Context) ([]message.Link, error)
	// find gives nil if no link has the name.
	find(ctx context.Context, name string) (*message.Link, error)
}

func (o object) linkStore(ctx context.Context) (linkStore, error) {
	s := o.file.source
	m := o.header.Find(header.LinkInfo)
	if m == nil {
		table, err := message.ParseSymbolTable(s.Sizes, o.header.Find(header.SymbolTable).Data)
		if err != nil {
			return nil, err
		}
		names, err := heap.ReadLocal(ctx, s, table.Heap)
		return &symbolLinks{btree.Tree1{Source: s, Root: table.Tree, Kind: btree.GroupNodes, KeySize: s.Length}, names}, err
	}
	info, err := message.ParseLinkInfo(s.Sizes, m.Data)
	if err != nil || info.Heap == wire.Undefined {
		return compactLinks(o), err
	}
	dense, err := o.file.openDense(ctx, info, btree.LinksByName, linkHashSize+1)
	return denseLinks{dense, s}, err
}

func allowLink(a *wire.Allowance, s *wire.Source, l *message.Link) error {
	return a.Take(s, "the links of a group", len(l.Name)+len(l.Target)+len(l.File))
}

// compactLinks are messages in the group's own header.
type compactLinks object

func (c compactLinks) all(context.Context) ([]message.Link, error) {
	var links []message.Link
	for _, m := range c.header.Messages {
		if m.Type == header.Link {
			l, err := message.ParseLink(c.file.source.Sizes, m.Data)
			if err != nil {
				return nil, err
			}
			links = append(links, l)
		}
	}
	return links, nil
}

func (c compactLinks) find(_ context.Context, name string) (_ *message.Link, damage error) {
	for _, m := range c.header.Messages {
		if m.Type == header.Link {
			l, err := message.ParseLink(c.file.source.Sizes, m.Data)
			if err == nil && l.Name == name {
				found := l
				return &found, nil
			}
			damage = cmp.Or(damage, err)
		}
	}
	return nil, damage
}

// dense is links or attributes in a fractal heap, with a B-tree of them by the hashes of their names.
type dense struct {
	heap *heap.Fractal
	tree *btree.Tree2
}

func (f *file) openDense(ctx context.Context, info message.Dense, kind uint8, recordSize int) (d dense, err error) {
	if d.heap, err = f.fractal(ctx, info.Heap); err != nil {
		return d, err
	}
	if d.tree, err = btree.ReadTree2(ctx, f.source, info.ByName); err != nil {
		return d, err
	}
	return d, d.tree.Expect(kind, recordSize)
}

// denseLinks has records of a hash and a heap ID.
type denseLinks struct {
	dense
	source *wire.Source
}

const linkHashSize = 4

func (d denseLinks) link(ctx context.Context, id []byte) (message.Link, error) {
	data, err := d.heap.Get(ctx, id)
	if err != nil {
		return message.Link{}, err
	}
	return message.ParseLink(d.source.Sizes, data)
}

func (d denseLinks) all(ctx context.Context) ([]message.Link, error) {
	var ids [][]byte
	err := d.tree.Walk(ctx, func(record []byte) error {
		ids = append(ids, record[linkHashSize:])
		return nil
	})
	// Hashes are in no order of place. In the heap's order each block is read once, however small the cache.
	d.heap.Sort(ids)
	links := make([]message.Link, len(ids))
	var allowance wire.Allowance
	for i := 0; i < len(ids) && err == nil; i++ {
		if links[i], err = d.link(ctx, ids[i]); err == nil {
			err = allowLink(&allowance, d.source, &links[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return links, nil
}

func (d denseLinks) find(ctx context.Context, name string) (*message.Link, error) {
	hash := wire.Checksum([]byte(name))
	var link message.Link
	var damage error
	record, err := d.tree.Finder().Find(ctx, func(record []byte) int {
		if other := binary.LittleEndian.Uint32(record); other != hash {
			return cmp.Compare(other, hash)
		}
		if link, damage = d.link(ctx, record[linkHashSize:]); damage != nil {
			return 0
		}
		return strings.Compare(link.Name, name)
	})
	if err = cmp.Or(err, damage); err != nil || record == nil {
		return nil, err
	}
	return &link, nil
}

// symbolLinks is an old-style group: a B-tree of symbol nodes, with names in a
// local heap. A child holds the names after its left key, up to its right one.
type symbolLinks struct {
	tree  btree.Tree1
	names *heap.Local
}

func (s *symbolLinks) link(ctx context.Context, symbol wire.Symbol) (message.Link, error) {
	name, err := s.names.Name(ctx, symbol.Name)
	l := message.Link{Name: string(name), Addr: symbol.Header}
	if symbol.Caches == wire.CachesLink && err == nil {
		name, err = s.names.Name(ctx, int64(binary.LittleEndian.Uint32(symbol.Scratch)))
		l.Kind, l.Target = message.SoftLink, string(name)
	}
	return l, err
}

// listing is a group's links in order. Whoever lists a group mostly opens its members next.
type listing []message.Link

func (s *symbolLinks) all(ctx context.Context) ([]message.Link, error) {
	var links []message.Link
	kept, err := wire.Cached(s.tree.Source, s.tree.Root, func() (_ *listing, size int, err error) {
		links, err = s.list(ctx)
		for _, l := range links {
			size += int(unsafe.Sizeof(l)) + len(l.Name) + len(l.Target)
		}
		return new(listing(links)), size, err
	})
	if err != nil {
		return links, err
	}
	return slices.Clone(*kept), nil
}

func (s *symbolLinks) list(ctx context.Context) (links []message.Link, err error) {
	var allowance wire.Allowance
	err = s.tree.Walk(ctx, func(leaf *btree.Node1) error {
		for i := range leaf.Count {
			symbols, err := btree.ReadSymbols(ctx, s.tree.Source, leaf.Child(i))
			if err != nil {
				return err
			}
			for _, symbol := range symbols {
				l, err := s.link(ctx, symbol)
				if err = cmp.Or(err, allowLink(&allowance, s.tree.Source, &l)); err != nil {
					return err
				}
				if len(links) > 0 && links[len(links)-1].Name >= l.Name {
					return wire.At(leaf.Child(i), format.Corruptf("the members of a group are out of order at %q", l.Name))
				}
				links = append(links, l)
			}
		}
		return nil
	})
	return links, err
}

func (s *symbolLinks) find(ctx context.Context, name string) (*message.Link, error) {
	kept := wire.Peek[listing](s.tree.Source, s.tree.Root)
	if kept == nil {
		return s.search(ctx, name)
	}
	i := sort.Search(len(*kept), func(i int) bool { return (*kept)[i].Name >= name })
	if i == len(*kept) || (*kept)[i].Name != name {
		return nil, nil
	}
	return new((*kept)[i]), nil
}

func (s *symbolLinks) search(ctx context.Context, name string) (*message.Link, error) {
	var damage error
	notBefore := func(offset int64) bool {
		other, err := s.names.Name(ctx, offset)
		damage = cmp.Or(damage, err)
		return string(other) >= name
	}
	leaf, i, err := s.tree.Finder().Find(ctx, func(key []byte) bool { return notBefore(int64(wire.Uint(key))) })
	if err = cmp.Or(err, damage); err != nil || i < 0 {
		return nil, err
	}
	symbols, err := btree.ReadSymbols(ctx, s.tree.Source, leaf.Child(i))
	i = sort.Search(len(symbols), func(i int) bool { return notBefore(symbols[i].Name) })
	if err = cmp.Or(err, damage); err != nil || i == len(symbols) {
		return nil, err
	}
	l, err := s.link(ctx, symbols[i])
	if err != nil || l.Name != name {
		return nil, err
	}
	return &l, nil
}
