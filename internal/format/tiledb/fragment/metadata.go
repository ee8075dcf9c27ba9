package fragment

import (
	"slices"

	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// metadata makes the fragment's metadata file, and the footer that ends it; see Parse.
func (w *Writer) metadata(domain []schema.Range) (file, footer []byte, err error) {
	tree, root := w.rtree()
	tiles, lastCells := w.tiles, w.lastCells
	if w.Schema.Sparse {
		domain = root
	} else {
		tiles, lastCells = 0, (&Fragment{Layout: w.Layout, Dense: true}).Cells(0)
	}
	var f wire.Writer
	f.U32(w.Version)
	f.Text(8, w.Schema.File)
	f.Bool(!w.Schema.Sparse)
	f.Bool(false)
	w.Schema.WriteRanges(&f, domain)
	f.Len(8, tiles)
	f.Len(8, lastCells)
	f.Bool(w.Timed)
	f.Bool(w.Marked)

	slots := slices.Clone(w.slots)
	for i, s := range slots {
		if s == nil {
			slots[i] = &slotWriter{isDim: true}
		}
	}
	for kind := range fileKinds {
		for _, s := range slots {
			f.U64(s.sizes[kind])
		}
	}
	out := sealer{version: w.Version, key: w.source.Key}
	f.U64(out.add(tree))
	for kind := range listKinds {
		for _, s := range slots {
			f.U64(out.add(s.list(kind, w.tiles)))
		}
	}
	var totals, conditions wire.Writer
	for _, s := range slots {
		s.writeTotal(&totals)
	}
	f.U64(out.add(totals))
	conditions.Len(8, len(w.Conditions))
	for _, marker := range w.Conditions {
		conditions.Text(8, marker)
	}
	f.U64(out.add(conditions))
	if w.Version >= 23 {
		f.U32(0) // no optional sections
	}
	out.file.Bytes(f)
	out.file.Len(8, len(f))
	return out.file, f, out.err
}

// list is the content of one of the slot's lists. Minima and maxima are
//
//	u64 size of the values or their offsets, u64 size of the values if they vary, both
func (s *slotWriter) list(kind, tiles int) (w wire.Writer) {
	switch list := s.lists[kind]; {
	case kind == minima || kind == maxima:
		fixed, varying := s.ends[kind-minima], []byte(nil)
		if list != nil {
			fixed, varying = recast.Slice[byte](list), fixed
		}
		w.Len(8, len(fixed))
		w.Len(8, len(varying))
		w.Bytes(fixed)
		w.Bytes(varying)
	case list == nil && kind < minima:
		w.List(make([]uint64, tiles))
	default:
		w.List(list)
	}
	return w
}

// writeTotal adds the slot's statistics over the fragment: u64 + least, u64 + greatest, u64 sum, u64 nulls.
func (s *slotWriter) writeTotal(w *wire.Writer) {
	var least, most []byte
	if !s.isDim && s.ordered() {
		least, most = s.field.ends(s.total.summary)
	}
	w.Sized(8, least)
	w.Sized(8, most)
	w.U64(s.total.sum)
	w.U64(s.total.nulls)
}

const fanout = 10

// rtree makes the R-tree over the bounds of the tiles, and gives the box of its root; see [Reader.Bounds].
func (w *Writer) rtree() (tree wire.Writer, root []schema.Range) {
	var levels [][][]schema.Range
	for level := w.bounds; len(level) > 0; {
		levels, root = append(levels, level), level[0]
		if len(level) == 1 {
			break
		}
		var parents [][]schema.Range
		for children := range slices.Chunk(level, fanout) {
			parents = append(parents, Union(w.Schema, children...))
		}
		level = parents
	}
	tree.U32(fanout)
	tree.Len(4, len(levels))
	for _, level := range slices.Backward(levels) {
		tree.Len(8, len(level))
		for _, box := range level {
			w.Schema.WriteRanges(&tree, box)
		}
	}
	return tree, root
}

// Union is the smallest box around one or more others.
func Union(s *schema.Schema, boxes ...[]schema.Range) []schema.Range {
	all := slices.Clone(boxes[0])
	for _, box := range boxes[1:] {
		for i, r := range box {
			if s.Dims[i].Type.Compare(r.Lo, all[i].Lo) < 0 {
				all[i].Lo = r.Lo
			}
			if s.Dims[i].Type.Compare(r.Hi, all[i].Hi) > 0 {
				all[i].Hi = r.Hi
			}
		}
	}
	return all
}
