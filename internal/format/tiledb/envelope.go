package tiledb

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/nd"
)

// envelope is an attribute that TileDB's metadata has no form for, as JSON text.
// Its cells are in C order: in Text if they are text, and else packed in Bytes.
type envelope struct {
	Type  typeJSON `json:"__ndslab"`
	Shape nd.Shape `json:"shape,omitempty"`
	Null  bool     `json:"null,omitempty"`
	Text  []string `json:"text,omitempty"`
	Bytes []byte   `json:"bytes,omitempty"`
}

func isEnvelope(e directory.Entry) bool {
	return e.Type == datatype.UTF8 && bytes.HasPrefix(e.Value, []byte(`{"__ndslab":`))
}

func isText(t nd.Type) bool { return t.IsSpan() && t.Kind != nd.List }

func sealEnvelope(value nd.Array, null bool) ([]byte, error) {
	e := envelope{Type: typeJSON{value.Type}, Shape: value.Shape, Null: null}
	if err := e.Type.check(); err != nil {
		return nil, err
	}
	var packed wire.Writer
	readable := isText(value.Type)
	for cell := range value.Cells() {
		pack(&packed, value.Type, cell, value.Heap)
		if readable = readable && utf8.Valid(value.Heap.Get(cell)); readable {
			e.Text = append(e.Text, string(value.Heap.Get(cell)))
		}
	}
	if !readable {
		e.Text, e.Bytes = nil, packed
	}
	return json.Marshal(e)
}

func openEnvelope(text []byte) (value nd.Array, null bool, err error) {
	var e envelope
	if err := json.Unmarshal(text, &e); err != nil {
		return value, false, format.Corruptf("%w", err)
	}
	packed, t := wire.Writer(e.Bytes), e.Type.Type
	for _, s := range e.Text {
		packed.Text(8, s)
	}
	// No cell packs to less than half its size.
	if t.Kind == nd.Invalid || e.Shape.Check() != nil || e.Shape.Bytes(t.Size) > 2*int64(len(packed)) {
		return value, false, format.Corruptf("%d bytes cannot hold shape %v of %v", len(packed), e.Shape, t)
	}
	value, r := nd.New(t, e.Shape), wire.Reader{Rest: packed}
	for cell := range value.Cells() {
		unpack(&r, t, cell, value.Heap)
	}
	return value, e.Null, r.Err()
}

// eachPart calls do with the parts of a record, vector or nullable that has spans in it.
func eachPart(t nd.Type, cell []byte, do func(t nd.Type, part []byte)) {
	for _, f := range t.Fields {
		do(f.Type, cell[f.Offset:][:f.Type.Size])
	}
	if t.Kind == nd.Nullable {
		do(*t.Elem, cell[:t.Elem.Size])
		do(nd.Uint8, cell[t.Elem.Size:])
	} else if t.Elem != nil {
		for part := range slices.Chunk(cell, t.Elem.Size) {
			do(*t.Elem, part)
		}
	}
}

// pack adds a cell, with each span in it as a u64 count of bytes or elements, and then those.
func pack(w *wire.Writer, t nd.Type, cell []byte, heap *nd.Heap) {
	switch {
	case !t.HasSpans():
		w.Bytes(cell)
		return
	case isText(t):
		w.Sized(8, heap.Get(cell))
		return
	case t.Kind == nd.List:
		cell = heap.Get(cell)
		w.Len(8, len(cell)/t.Elem.Size)
	}
	eachPart(t, cell, func(t nd.Type, part []byte) { pack(w, t, part, heap) })
}

func unpack(r *wire.Reader, t nd.Type, cell []byte, heap *nd.Heap) {
	inner := func(t nd.Type, part []byte) { unpack(r, t, part, heap) }
	switch {
	case !t.HasSpans():
		copy(cell, r.Bytes(uint64(t.Size)))
	case isText(t):
		heap.Put(cell, r.Sized(8))
	case t.Kind == nd.List:
		elements := make([]byte, r.Count(8, (t.Elem.Size+1)/2)*t.Elem.Size)
		eachPart(t, elements, inner)
		heap.Put(cell, elements)
	default:
		eachPart(t, cell, inner)
	}
}
