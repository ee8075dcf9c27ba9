package hdf5_test

import (
	"context"
	"encoding/binary"
	"regexp"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/virtual"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

func sourceOf(ctx context.Context, data []byte) *wire.Source {
	s := wire.NewSource(&format.Inline{Data: data}, int64(len(data)), wire.NewCache(1<<20))
	must(wire.ReadSuperblock(ctx, s))
	return s
}

// seedMessages adds each distinct message of the fixtures that is wanted.
func seedMessages(f *testing.F, wanted func(header.Type) bool) {
	seen := map[string]bool{}
	for _, s := range specimens() {
		source := sourceOf(f.Context(), s.data)
		for _, at := range regexp.MustCompile("OHDR").FindAllIndex(s.data, -1) {
			h, err := header.Read(f.Context(), source, int64(at[0]))
			for i := 0; err == nil && i < len(h.Messages); i++ {
				if m := h.Messages[i]; wanted(m.Type) && !seen[string(m.Data)] {
					seen[string(m.Data)] = true
					f.Add(m.Data)
				}
			}
		}
	}
}

var fixtureSizes = wire.Sizes{Offset: 8, Length: 8}

func FuzzMessages(f *testing.F) {
	seedMessages(f, func(t header.Type) bool { return t != header.Nil && t != header.Datatype })
	f.Fuzz(func(t *testing.T, data []byte) {
		if space, err := message.ParseDataspace(fixtureSizes, data); err == nil && space.Shape.Check() != nil {
			t.Errorf("shape %v", space.Shape)
		}
		if l, err := message.ParseLayout(fixtureSizes, data); err == nil && l.Chunks.Cells() < 1 {
			t.Errorf("chunks %v", l.Chunks)
		}
		_, _ = message.ParseAttribute(data)
		_, _ = message.ParseAttributeInfo(fixtureSizes, data)
		_, _ = message.ParseExternalFiles(fixtureSizes, data)
		_, _ = message.ParseFill(data)
		_, _ = message.ParseLink(fixtureSizes, data)
		_, _ = message.ParseLinkInfo(fixtureSizes, data)
		_, _ = message.ParsePipeline(data)
		_, _ = message.ParseShared(fixtureSizes, data)
	})
}

func FuzzDatatype(f *testing.F) {
	seedMessages(f, func(t header.Type) bool { return t == header.Datatype })
	file := specimens()[3].data
	source := sourceOf(f.Context(), file)
	f.Fuzz(func(t *testing.T, data []byte) {
		stored, err := datatype.Parse(fixtureSizes, data)
		if err != nil || stored.Size > len(file)/8 {
			return
		}
		m := datatype.Map(stored)
		cells := nd.New(m.Type, nd.Shape{8})
		r := &datatype.Reader{Context: t.Context(), Source: source}
		r.Reference = func(*datatype.Reader, *datatype.Type, []byte) (string, error) { return "/", nil }
		if m.Convert(r, cells, cells.Shape.All(), file) == nil && showValue(cells) == "[]" {
			t.Errorf("%v gives no cells", stored)
		}
	})
}

// FuzzMappings reaches what FuzzRead cannot, because mappings have a checksum within their heap.
func FuzzMappings(f *testing.F) {
	for _, s := range specimens()[4:] {
		at := regexp.MustCompile("GCOL").FindIndex(s.data)
		collection := must(heap.ReadCollection(f.Context(), sourceOf(f.Context(), s.data), int64(at[0])))
		for i := range uint32(12) {
			if data, err := collection.Object(i); err == nil {
				f.Add(data[:len(data)-wire.ChecksumSize])
			}
		}
	}
	shapeFor := func(s message.Selection) nd.Shape {
		rank := max(len(s.Slabs), 1)
		if len(s.Blocks) > 0 {
			rank = len(s.Blocks[0].Lo)
		}
		return nd.Shape{6, 4, 1}[:min(rank, 3)]
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		mappings, err := message.ParseMappings(fixtureSizes, binary.LittleEndian.AppendUint32(slices.Clone(data), wire.Checksum(data)))
		for i := 0; i < len(mappings) && err == nil; i++ {
			m := mappings[i]
			to, toErr := virtual.NewRegion(m.Virtual, shapeFor(m.Virtual))
			from, fromErr := virtual.NewRegion(m.Source, shapeFor(m.Source))
			if toErr != nil || fromErr != nil || to.Unlimited() >= 0 || from.Unlimited() >= 0 || to.Cells() != from.Cells() {
				continue
			}
			sel := shapeFor(m.Virtual).All()
			check := func(at nd.Selection) error {
				err := at.Check(sel.Shape())
				if err != nil {
					t.Error(err)
				}
				return err
			}
			_ = virtual.Divide(sel, []virtual.Region{to}, check, func(int, []nd.Selection) error {
				return virtual.Pair(t.Context(), to, from, sel, func(at, _ nd.Selection) error { return check(at) })
			})
		}
	})
}
