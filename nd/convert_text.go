package nd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf8"
)

func compileText(to, from Type) kernel {
	return eachCell(func(dst, src run, h heaps) error {
		text, ok := textOf(from, src.bytes(int64(from.Size)), h.src)
		out := dst.bytes(int64(to.Size))
		switch {
		case !ok:
		case to.IsSpan():
			h.dst.Put(out, text)
		case to.Kind == Bytes:
			clear(out[copy(out, text):])
			ok = len(text) <= len(out)
		default:
			ok = putRunes(out, text, to.order())
		}
		if !ok {
			return unfit(fmt.Sprintf("%.60q", text), to)
		}
		return nil
	})
}

// spanned totals the lengths of a's values.
func spanned(a Array) (total int) {
	_ = eachRun(a, a, func(cells, _ run, n int64, _ heaps) error { // the kernel cannot fail
		for i := range n {
			_, length := GetSpan(cells.skip(i).bytes(SpanSize))
			total += length
		}
		return nil
	})
	return total
}

// moveSpans copies values from heap to heap, those that lie end to end at once.
func moveSpans(dst, src run, n int64, h heaps) error {
	var start, end int // of the bytes that are yet to be copied
	for i := range n {
		offset, length := GetSpan(src.skip(i).bytes(SpanSize))
		if length > 0 && offset != end {
			h.dst.add(h.src.Bytes[start:end])
			start, end = offset, offset
		}
		PutSpan(dst.skip(i).bytes(SpanSize), len(h.dst.Bytes)+end-start, length)
		end += length
	}
	h.dst.add(h.src.Bytes[start:end])
	return nil
}

func (t Type) order() binary.ByteOrder {
	if t.BigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// textOf is the text in a cell, without its padding; ok is false if it has
// code points that UTF-8 cannot hold.
func textOf(t Type, cell []byte, heap *Heap) (text []byte, ok bool) {
	switch t.Kind {
	case Bytes:
		return bytes.TrimRight(cell[:t.Size], "\x00"), true
	case Runes:
		ok = true
		for i := 0; i < t.Size; i += 4 {
			r := rune(t.order().Uint32(cell[i:]))
			text, ok = utf8.AppendRune(text, r), ok && utf8.ValidRune(r)
		}
		return bytes.TrimRight(text, "\x00"), ok
	}
	return heap.Get(cell), true
}

func putRunes(cell, text []byte, order binary.ByteOrder) bool {
	if !utf8.Valid(text) || 4*utf8.RuneCount(text) > len(cell) {
		return false
	}
	clear(cell)
	for i, r := range bytes.Runes(text) {
		order.PutUint32(cell[4*i:], uint32(r))
	}
	return true
}
