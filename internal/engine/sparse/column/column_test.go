package column

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

var numberTypes = []nd.Type{nd.Int8, nd.Uint8, nd.Int16, nd.Uint16, nd.Int32, nd.Uint32, nd.Int64, nd.Uint64, nd.Float32, nd.Float64}

func noise(r *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}

func TestKeysSortAsNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, typ := range numberTypes {
		c := CodingOf(typ)
		col := Column{Size: typ.Size, Data: noise(r, 500*typ.Size)}
		want, err := nd.Wrap(typ, nd.Shape{500}, col.Data).Convert(nd.Float64)
		if err != nil {
			t.Fatal(err)
		}
		keys, values := make([]uint64, 500), recast.Slice[float64](want.Data)
		c.Keys(keys, &col)
		lo, hi := c.Limits()
		for i, key := range keys {
			switch {
			case math.IsNaN(values[i]) != (key < lo || key > hi):
				t.Fatalf("%v: %v has key %x", typ, values[i], key)
			case math.IsNaN(values[i]):
			case c.Number(key) != values[i] || key != c.Key(col.Cell(i)) || !bytes.Equal(c.Cell(key), col.Cell(i)):
				t.Fatalf("%v: the key of %v gives %v", typ, values[i], c.Number(key))
			case i > 0 && values[i-1] < values[i] && keys[i-1] >= key:
				t.Fatalf("%v: %v and %v have keys out of order", typ, values[i-1], values[i])
			}
		}
	}
}

func TestBetweenAgreesWithItsTwinAndWithKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, typ := range numberTypes {
		for _, n := range []int{1, 63, 64, 65, 128, 1000} {
			c := CodingOf(typ)
			col := Column{Size: typ.Size, Data: noise(r, n*typ.Size+1)[1:]}
			a, b := c.Key(col.Cell(0)), c.Key(col.Cell(n-1))
			lo, hi := min(a, b), max(a, b)
			fast, plain := Bitmap{}.Full(n), Bitmap{}.Full(n)
			c.Between(fast, col.Data, lo, hi)
			c.betweenPortable(plain, col.Data, lo, hi-lo)
			want := Bitmap{}.Full(n)
			want.Keep(func(i int) bool { return c.Key(col.Cell(i)) >= lo && c.Key(col.Cell(i)) <= hi })
			if !slices.Equal(fast, want) || !slices.Equal(plain, want) {
				t.Errorf("%d of %v: got %x and %x, want %x", n, typ, fast, plain, want)
			}
		}
	}
}

func TestTableFindsEveryRow(t *testing.T) {
	for _, n := range []int{1, 2, 3, 255, 256, 10000} {
		b := Batch{{Size: 8}, {}}
		for i := range n {
			b[0].Add(recast.Slice[byte]([]float64{float64(i / 2)}))
			b[1].Add([]byte{byte(i % 2)})
		}
		cs, hashes := Codings{CodingOf(nd.Float64), {}}, make([]uint64, n)
		cs.Hash(hashes, b)
		var table Table
		table.Build(hashes, make([]byte, TableBytes(n)))
		recast.Slice[float64](b[0].Data)[0] = math.Copysign(0, -1)
		cs.Hash(hashes, b)
		if sifted := table.Sift(make([]uint32, n), hashes); len(sifted) != n {
			t.Fatalf("the filter passes %d of %d rows", len(sifted), n)
		}
		for i, h := range hashes {
			row := table.First(h)
			for row >= 0 && !cs.Same(b, row, b, i) {
				row = table.Next(row)
			}
			if row != i {
				t.Fatalf("row %d of %d is found at %d", i, n, row)
			}
		}
	}
}

func TestNullsSurviveMixing(t *testing.T) {
	plain, holed := Column{}, Column{}
	for _, s := range []string{"a", "", "bcd"} {
		plain.Add([]byte(s))
		holed.Add([]byte(s + s))
	}
	holed.Valid = []byte{1, 0, 1}
	var c Column
	tail := plain.Slice(1, 3)
	Append(&c, &tail)
	Take(&c, &holed, []uint32{2, 1})
	Pad(&c, 1)
	if string(c.Data) != "bcdbcdbcd" || !slices.Equal(c.Offsets, []uint64{0, 0, 3, 9, 9, 9}) || !bytes.Equal(c.Valid, []byte{1, 1, 1, 0, 1}) {
		t.Errorf("got %+v", c)
	}
}
