package datatype

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/ndslab/ndslab/nd"
	"github.com/x448/float16"
)

// Every value of two 16-bit formats, subnormals included, widens exactly to each larger float.
func TestFloatsWiden(t *testing.T) {
	formats := map[FloatFormat]func(uint16) float32{
		nativeFloats[0].FloatFormat: func(v uint16) float32 { return float16.Frombits(v).Float32() },
		{Sign: 15, ExpAt: 7, ExpBits: 8, MantBits: 7, Bias: 127, Norm: Implied}: func(v uint16) float32 {
			return math.Float32frombits(uint32(v) << 16)
		},
	}
	var stored []byte
	for v := range 1 << 16 {
		stored = binary.BigEndian.AppendUint16(stored, uint16(v))
	}
	for format, value := range formats {
		for _, size := range []int{4, 8, 16} {
			m := Mapping{Stored: &Type{Class: Float, Size: 2, BigEndian: true, Precision: 16, Float: format}}
			m.mapFloat(size)
			cells := nd.New(m.Type, nd.Shape{1 << 16})
			if err := m.Convert(new(Reader), cells, cells.Shape.All(), stored); err != nil {
				t.Fatal(err)
			}
			got, err := nd.Values[float64](cells)
			if err != nil {
				t.Fatal(err)
			}
			for v := range got {
				want := float64(value(uint16(v)))
				if math.Float64bits(got[v]) != math.Float64bits(want) && (!math.IsNaN(want) || !math.IsNaN(got[v])) {
					t.Fatalf("%#x of %+v as %v is %v, want %v", v, format, m.Type, got[v], want)
				}
			}
		}
	}
}
