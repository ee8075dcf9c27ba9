package nd

import (
	"bytes"
	"math"
	"testing"

	"github.com/x448/float16"

	"github.com/ndslab/ndslab/internal/guard"
	"github.com/ndslab/ndslab/internal/recast"
)

func TestKernelsStayInTheirBuffers(t *testing.T) {
	a, b := guard.New(t, 1024), guard.New(t, 1024)
	for _, side := range guard.Sides {
		for n := 1; n < 100; n++ {
			counts, singles := guard.Values[uint16](a, side, n), guard.Values[float32](b, side, n)
			counts[n-1] = 7
			floatCounts(singles, counts)
			halves := guard.Values[float16.Float16](a, side, n)
			narrowToHalves(halves, singles)
			widenHalves(singles, halves)
			doubles := guard.Values[float64](a, side, n)
			widen(doubles, singles)
			swap(b.Take(side, 8*n), a.Take(side, 8*n), 8)
			clear(doubles)
			swap(a.Take(side, 8*n), b.Take(side, 8*n), 8)
			clear(singles)
			if narrow(singles, doubles); singles[n-1] != 7 {
				t.Fatalf("the last of %d values has become %v", n, singles[n-1])
			}
		}
	}
}

func TestHalvesConvertAsInThePortableForm(t *testing.T) {
	halves, got := make([]float16.Float16, 1<<16), make([]float16.Float16, 1<<16)
	for i := range halves {
		halves[i] = float16.Frombits(uint16(i))
	}
	singles, want := make([]float32, len(halves)), make([]float32, len(halves))
	widenHalves(singles, halves)
	widenHalvesGo(want, halves)
	if !bytes.Equal(recast.Slice[byte](singles), recast.Slice[byte](want)) {
		t.Fatal("halves widen differently")
	}
	for _, nudge := range []uint32{0, 1, 1<<12 - 1, 1 << 12, 1<<12 + 1} { // around the ties
		for i, v := range want {
			singles[i] = math.Float32frombits(math.Float32bits(v) + nudge)
		}
		if narrowToHalves(got, singles) != narrowToHalvesGo(halves, singles) || !bytes.Equal(recast.Slice[byte](got), recast.Slice[byte](halves)) {
			t.Fatalf("singles that are %d past a half narrow differently", nudge)
		}
	}
}

func TestDoublesRoundToHalvesOnce(t *testing.T) {
	for bits := range uint16(0x7bff) {
		low, high := float16.Frombits(bits), float16.Frombits(bits+1)
		tie := (float64(low.Float32()) + float64(high.Float32())) / 2
		got := make([]float16.Float16, 2)
		if bad := doublesToHalves(recast.Slice[byte](got), recast.Slice[byte]([]float64{math.Nextafter(tie, 0), math.Nextafter(tie, 1e6)})); bad >= 0 || got[0] != low || got[1] != high {
			t.Fatalf("the neighbours of %v round to %v", tie, got)
		}
	}
	if bad := doublesToHalves(make([]byte, 6), recast.Slice[byte]([]float64{math.Inf(-1), math.NaN(), -1e300})); bad != 2 {
		t.Fatalf("value %d does not fit", bad)
	}
}

func TestRowsMoveAsInThePortableForm(t *testing.T) {
	a, b := guard.New(t, 1024), guard.New(t, 1024)
	for _, side := range guard.Sides {
		for n := int64(1); n < 200; n++ {
			// The source's rows run backwards.
			rows := axis{n: 3, dst: n + 5, src: -n - 9}
			dst, src := runOf(a.Take(side, int(3*n+10)), 0), runOf(b.Take(side, int(3*n+18)), 0).shift(int(2*n+18))
			for i := range src.data() {
				src.data()[i] = byte(1 + i%251)
			}
			clear(dst.data())
			want := runOf(make([]byte, dst.size), 0)
			moveRowsGo(want, src, rows, n)
			if moveRows(dst, src, rows, n); !bytes.Equal(dst.data(), want.data()) {
				t.Fatalf("rows of %d bytes differ", n)
			}
		}
	}
}
