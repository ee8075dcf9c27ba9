package nd

import (
	"bytes"
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

func TestKernelsStayInTheirBuffers(t *testing.T) {
	a, b := guard.New(t, 1024), guard.New(t, 1024)
	for _, side := range guard.Sides {
		for n := 1; n < 100; n++ {
			counts, singles := guard.Values[uint16](a, side, n), guard.Values[float32](b, side, n)
			counts[n-1] = 7
			floatCounts(singles, counts)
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

func TestRowsMoveAsInThePortableForm(t *testing.T) {
	a, b := guard.New(t, 1024), guard.New(t, 1024)
	for _, side := range guard.Sides {
		for n := int64(1); n < 200; n++ {
			// The source's rows run backwards.
			rows := axis{n: 3, dst: n + 5, src: -n - 9}
			dst, src := run{data: a.Take(side, int(3*n+10))}, run{data: b.Take(side, int(3*n+18)), at: 2*n + 18}
			for i := range src.data {
				src.data[i] = byte(1 + i%251)
			}
			clear(dst.data)
			want := run{data: make([]byte, len(dst.data))}
			moveRowsGo(want, src, rows, n)
			if moveRows(dst, src, rows, n); !bytes.Equal(dst.data, want.data) {
				t.Fatalf("rows of %d bytes differ", n)
			}
		}
	}
}
