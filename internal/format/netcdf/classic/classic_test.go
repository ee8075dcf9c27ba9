package classic

import (
	"context"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
)

// sample is a file with three records of one variable of shorts, which have no padding.
func sample(version byte, records int64) []byte {
	data := []byte{'C', 'D', 'F', version}
	word := func(v int64) { data = binary.BigEndian.AppendUint32(data, uint32(v)) }
	count := func(values ...int64) {
		for _, v := range values {
			if version == versionData {
				word(v >> 32)
			}
			word(v)
		}
	}
	list := func(tag int64, name byte) {
		word(tag)
		count(1, 1)
		data = append(data, name, 0, 0, 0)
	}
	count(records)
	list(dimensionsTag, 't')
	count(0)
	list(attributesTag, 'a')
	word(4)
	count(1)
	word(7)
	list(variablesTag, 'v')
	count(1, 0)
	word(0)
	count(0)
	word(3)
	count(4)
	if version != versionClassic {
		word(0)
	}
	word(int64(len(data) + 4))
	return append(data, 0, 1, 0, 2, 0, 3)
}

func TestAStreamedFileHasTheRecordsThatFit(t *testing.T) {
	for _, version := range []byte{versionClassic, versionOffset, versionData} {
		data := sample(version, -1)
		h, err := readHeader(t.Context(), &format.Inline{Data: data}, int64(len(data)))
		if err != nil || h.variables[0].info.Shape[0] != 3 {
			t.Errorf("version %d: %+v, %v", version, h, err)
		}
	}
}

func FuzzHeader(f *testing.F) {
	for _, version := range []byte{versionClassic, versionOffset, versionData} {
		f.Add(sample(version, 3))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := readHeader(context.Background(), &format.Inline{Data: data}, int64(len(data)))
		if err != nil {
			if !errors.Is(err, format.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		attrs := h.attrs
		for _, v := range h.variables {
			attrs = append(attrs, v.attrs...)
			if v.info.Shape.Check() != nil || v.info.Shape.Bytes(v.info.Type.Size) > maxBytes {
				t.Fatalf("shape %v", v.info.Shape)
			}
		}
		for _, a := range attrs {
			if err := a.Value.Check(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
