package hdf5

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

const (
	// maxCompact is how many links, or attributes, lie in the header, as in libhdf5.
	maxCompact = 8
	// maxRewritten is the size of the largest heap that a change writes anew, rather than add to.
	maxRewritten = 8 << 10
	// denseNodeSize is that of the B-trees over such a heap, as in libhdf5.
	denseNodeSize = 512
)

// entry is a link or an attribute, as a message.
type entry struct {
	name  string
	order int64
	data  []byte // nil if the member is to be removed

	hash int64
	id   []byte // in the heap
}

func isRemoval(e entry) bool { return e.data == nil }

// field is where a number lies in a record.
type field struct{ at, size int }

func (f field) of(record []byte) int64 { return int64(wire.Uint(record[f.at:][:f.size])) }

// denseIndex is the layout of the records of one of the B-trees over a heap.
type denseIndex struct {
	kind        uint8
	size, idAt  int
	hash, order field // either may be absent
}

func (x denseIndex) record(e *entry) []byte {
	record := make([]byte, x.size)
	copy(record[x.idAt:], e.id)
	wire.Put(record[x.hash.at:][:x.hash.size], e.hash)
	wire.Put(record[x.order.at:][:x.order.size], e.order)
	return record
}

// memberKind is what differs between storing links and storing attributes.
type memberKind struct {
	message, info   header.Type
	encodeInfo      func(message.Dense, wire.Sizes) []byte
	idLength        int
	byName, byOrder denseIndex
	// all reads an object's members, and nameOf the name in a record of its index by name.
	all    func(ctx context.Context, o *object) ([]entry, error)
	nameOf func(ctx context.Context, f *file, d dense, record []byte) (string, error)
}

var linkKind = memberKind{
	message: header.Link, info: header.LinkInfo, encodeInfo: message.Dense.LinkInfo, idLength: 7,
	byName:  denseIndex{kind: btree.LinksByName, size: 11, idAt: 4, hash: field{0, 4}},
	byOrder: denseIndex{kind: btree.LinksByOrder, size: 15, idAt: 8, order: field{0, 8}},
	all: func(ctx context.Context, o *object) ([]entry, error) {
		links, err := o.members(ctx)
		entries := make([]entry, len(links))
		for i, l := range links {
			entries[i], err = entry{name: l.Name, order: l.Order, data: l.Encode(o.file.source.Sizes)}, cmp.Or(err, l.Check())
		}
		return entries, err
	},
	nameOf: func(ctx context.Context, f *file, d dense, record []byte) (string, error) {
		l, err := denseLinks{d, f.source}.link(ctx, record[linkHashSize:])
		return l.Name, err
	},
}

var attrKind = memberKind{
	message: header.Attribute, info: header.AttributeInfo, encodeInfo: message.Dense.AttributeInfo, idLength: 8,
	byName:  denseIndex{kind: btree.AttrsByName, size: attrRecordSize, order: field{attrOrderAt, 4}, hash: field{attrHashAt, 4}},
	byOrder: denseIndex{kind: btree.AttrsByOrder, size: attrHashAt, order: field{attrOrderAt, 4}},
	all: func(ctx context.Context, o *object) ([]entry, error) {
		attrs, err := o.attributes(ctx)
		entries := make([]entry, len(attrs))
		for i, a := range attrs {
			if a.err != nil {
				return nil, fmt.Errorf("attribute %q: %w", a.Name, a.err)
			}
			entries[i] = entry{name: a.Name, order: int64(a.order), data: a.raw}
		}
		return entries, err
	},
	nameOf: func(ctx context.Context, f *file, d dense, record []byte) (string, error) {
		a := f.denseAttribute(ctx, d, record)
		return a.Name, a.err
	},
}

// describeLinks replaces the messages that give a group's links. An old-style group
// becomes a new-style one, as in libhdf5 once it has a link that only those can hold.
func (t *tx) describeLinks(ctx context.Context, n *node, messages []header.Message, changes *phases) ([]header.Message, error) {
	entries := make([]entry, len(n.links.list))
	for i, l := range n.links.list {
		if l.gone {
			entries[i] = entry{name: l.Name}
			continue
		}
		if l.to != nil {
			if err := t.place(ctx, l.to, changes); err != nil {
				return nil, err
			}
			l.Addr = l.to.addr
		}
		entries[i] = entry{name: l.Name, order: l.Order, data: l.Encode(t.sink.Sizes)}
	}
	if n.base == nil || n.old.Find(header.GroupInfo) == nil {
		messages = append(messages, header.Message{Type: header.GroupInfo, Flags: header.Constant, Data: message.GroupInfo()})
	}
	w := memberWriter{&linkKind, t.sink, n.base, n.links.info, changes}
	return w.describe(ctx, header.Without(messages, header.SymbolTable), entries)
}

// memberWriter stores the links, or the attributes, of one object.
type memberWriter struct {
	*memberKind
	sink    *wire.Sink
	base    *object // what has the old ones, or nil
	where   message.Dense
	changes *phases
}

// describe replaces the messages of the old members by those of the old and the new.
func (w *memberWriter) describe(ctx context.Context, messages []header.Message, entries []entry) ([]header.Message, error) {
	messages = header.Without(messages, w.message, w.info)
	added, err := w.addToHeap(ctx, entries)
	if err == nil && !added {
		entries, err = w.withOld(ctx, entries)
		if err == nil && w.base != nil {
			err = format.UnlessDamage(w.freeDense(ctx, w.sink, w.base.file, w.where))
		}
		w.where.Heap, w.where.ByName, w.where.ByOrder = wire.Undefined, wire.Undefined, wire.Undefined
		if len(entries) > maxCompact || slices.ContainsFunc(entries, func(e entry) bool { return len(e.data) > header.MaxMessage }) {
			err = cmp.Or(err, w.writeHeap(ctx, entries))
		}
	}
	messages = append(messages, header.Message{Type: w.info, Data: w.encodeInfo(w.where, w.sink.Sizes)})
	for i := 0; i < len(entries) && w.where.Heap == wire.Undefined; i++ {
		messages = append(messages, header.Message{Type: w.message, Order: uint16(entries[i].order), Data: entries[i].data})
	}
	return messages, err
}

// withOld adds the old members that entries do not replace, in order of creation.
func (w *memberWriter) withOld(ctx context.Context, entries []entry) ([]entry, error) {
	if w.base != nil {
		old, err := w.all(ctx, w.base)
		if err != nil {
			return nil, err
		}
		replaced := make(map[string]bool, len(entries))
		for _, e := range entries {
			replaced[e.name] = true
		}
		entries = append(slices.DeleteFunc(old, func(e entry) bool { return replaced[e.name] }), entries...)
	}
	entries = slices.DeleteFunc(entries, isRemoval)
	if w.where.TracksOrder {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.order, b.order) })
	}
	return entries, nil
}

func objectsOf(entries []entry) [][]byte {
	objects := make([][]byte, len(entries))
	for i, e := range entries {
		objects[i] = e.data
	}
	return objects
}

func (w *memberWriter) writeHeap(ctx context.Context, entries []entry) error {
	addr, ids, err := heap.WriteFractal(ctx, w.sink, w.idLength, objectsOf(entries))
	if w.where.Heap = addr; err != nil {
		return err
	}
	return w.index(ctx, entries, ids, dense{})
}

// addToHeap adds entries to the heap that the object has, if that is less work than a new one.
func (w *memberWriter) addToHeap(ctx context.Context, entries []entry) (added bool, err error) {
	if w.where.Heap == wire.Undefined || slices.ContainsFunc(entries, isRemoval) {
		return false, nil
	}
	d, err := w.base.file.openDense(ctx, w.where, w.byName.kind, w.byName.size)
	if err != nil || d.heap.Pipeline != nil || d.heap.IDLength != w.idLength || d.tree.Total <= int64(len(entries)) {
		return false, err
	}
	if size, err := d.heap.Bytes(ctx); err != nil || size <= maxRewritten {
		return false, err
	}
	ids, patch, err := d.heap.Add(ctx, w.sink, objectsOf(entries))
	if err != nil {
		return false, err
	}
	w.changes.early = append(w.changes.early, patch)
	return true, w.index(ctx, entries, ids, d)
}

// index adds entries, which have the given IDs, to the B-trees of old, or to new ones.
func (w *memberWriter) index(ctx context.Context, entries []entry, ids [][]byte, old dense) (err error) {
	for i := range entries {
		entries[i].id, entries[i].hash = ids[i], int64(wire.Checksum([]byte(entries[i].name)))
	}
	var unread error
	slices.SortFunc(entries, func(a, b entry) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return strings.Compare(a.name, b.name)
	})
	w.where.ByName, err = w.update(ctx, w.byName, w.where.ByName, entries, func(record []byte, i int) int {
		if order := cmp.Compare(w.byName.hash.of(record), entries[i].hash); order != 0 {
			return order
		}
		name, err := w.nameOf(ctx, w.base.file, old, record)
		unread = cmp.Or(unread, err)
		return strings.Compare(name, entries[i].name)
	})
	if err = cmp.Or(err, unread); err != nil || !w.where.IndexesOrder {
		return err
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.order, b.order) })
	w.where.ByOrder, err = w.update(ctx, w.byOrder, w.where.ByOrder, entries, func(record []byte, i int) int {
		return cmp.Compare(w.byOrder.order.of(record), entries[i].order)
	})
	return err
}

func (w *memberWriter) update(ctx context.Context, x denseIndex, addr int64, entries []entry, compare func([]byte, int) int) (_ int64, err error) {
	tree := btree.NewTree2(x.kind, denseNodeSize, x.size)
	if addr != wire.Undefined {
		if tree, err = btree.ReadTree2(ctx, w.base.file.source, addr); err != nil {
			return 0, err
		}
	}
	if err := tree.ExpectExactly(x.kind, x.size); err != nil {
		return 0, err
	}
	records := make([][]byte, len(entries))
	for i := range entries {
		records[i] = x.record(&entries[i])
	}
	return tree.Update(ctx, w.sink, records, compare)
}
