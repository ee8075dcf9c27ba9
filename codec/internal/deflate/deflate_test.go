package deflate

import (
	"bytes"
	"compress/flate"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

// most is the longest stream, and the longest result, that the tests decode.
const most = 1 << 17

// judge holds a decoder to the standard library's, with each buffer against a guard page.
func judge(tb testing.TB) func(t *testing.T, src []byte) {
	var d Decoder
	in, out := guard.New(tb, most), guard.New(tb, most)
	return func(t *testing.T, src []byte) {
		src = src[:min(len(src), most)]
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(src)), most))
		if len(want) == most {
			return
		}
		d.walker.last = 0 // so that a failure repeats
		for _, side := range guard.Sides {
			dst := out.Take(side, len(want))
			n, _, err := d.Decode(dst, in.Hold(side, src))
			if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(dst[:n], want) {
				t.Fatalf("got %d bytes and %v, want %d and %v", n, err, len(want), wantErr)
			}
			if _, _, err := d.Decode(out.Take(side, len(want)/2), src); err == nil && len(want) > 0 {
				t.Fatalf("%d bytes fit in half as many", len(want))
			}
		}
	}
}

func deflated(tb testing.TB, data []byte, level int) []byte {
	var b bytes.Buffer
	w, _ := flate.NewWriter(&b, level)
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		tb.Fatal("cannot deflate")
	}
	return b.Bytes()
}

// noisy is mostly literals, whose codes run from short to the longest, among matches of every kind.
func noisy(r *rand.Rand, n int) (data []byte) {
	spread, gap := math.Exp2(8*r.Float64()-1), 4<<r.IntN(10)
	for len(data) < n {
		if data = append(data, byte(r.ExpFloat64()*spread)); r.IntN(gap) == 0 {
			data = withMatch(r, data)
		}
	}
	return data
}

func withMatch(r *rand.Rand, data []byte) []byte {
	distance := 1 + r.IntN(min(len(data), 1<<r.IntN(16)))
	for range 3 + r.IntN(1<<r.IntN(9)) {
		data = append(data, data[len(data)-distance])
	}
	return data
}

func TestLongBlocksOfLiteralsDecodeAsTheStandardLibraryDoes(t *testing.T) {
	check, r := judge(t), rand.New(rand.NewPCG(1, 2))
	var e Encoder
	for range 150 {
		data := noisy(r, 1000+r.IntN(100_000))
		ours := make([]byte, 2*len(data))
		for _, src := range [][]byte{deflated(t, data, flate.HuffmanOnly), deflated(t, data, 6), ours[:e.Encode(ours, data, 4, nil)]} {
			check(t, src)
			check(t, src[:r.IntN(len(src))])
			src[r.IntN(len(src))] ^= 1 << r.IntN(8)
			check(t, src)
		}
	}
}

// even is literals that are about equally common, but for a few, among matches of every kind.
func even(r *rand.Rand, n int) (data []byte) {
	odd, gap, shift := r.IntN(20), 16<<r.IntN(8), byte(r.Uint32())
	for len(data) < n {
		v := r.IntN(256)
		if v < 2*odd && r.IntN(4) > 0 {
			v /= 2
		}
		if data = append(data, byte(v)*37+shift); r.IntN(gap) == 0 {
			data = withMatch(r, data)
		}
	}
	return data
}

func TestLiteralsOfMostlyEightBitsDecodeAsTheStandardLibraryDoes(t *testing.T) {
	check, r := judge(t), rand.New(rand.NewPCG(9, 10))
	for range 200 {
		src := deflated(t, even(r, 2000+r.IntN(60_000)), 6)
		check(t, src)
		check(t, src[:r.IntN(len(src))])
		src[r.IntN(len(src))] ^= 1 << r.IntN(8)
		check(t, src)
	}
}

// cells is short matches of a few lengths, between a few values, as rounded floats are.
func cells(r *rand.Rand, n int) (data []byte) {
	size := 3 + r.IntN(6)
	values := make([]byte, size<<(1+r.IntN(9)))
	for i := range values {
		values[i] = byte(r.Uint32())
	}
	for len(data) < n {
		at := size * r.IntN(len(values)/size)
		data = append(data, values[at:at+size]...)
	}
	return data
}

func TestShortMatchesDecodeAsTheStandardLibraryDoes(t *testing.T) {
	check, r := judge(t), rand.New(rand.NewPCG(7, 8))
	var e Encoder
	var d Decoder
	fused := 0
	for range 60 {
		data := cells(r, 1000+r.IntN(100_000))
		ours := make([]byte, 2*len(data))
		for _, src := range [][]byte{deflated(t, data, 6), ours[:e.Encode(ours, data, 4, nil)]} {
			if _, _, err := d.Decode(make([]byte, len(data)), src); err != nil {
				t.Fatal(err)
			}
			if slices.ContainsFunc(d.tables.litlen[:1<<litlenBits], isFused) {
				fused++
			}
			check(t, src)
			check(t, src[:r.IntN(len(src))])
			src[r.IntN(len(src))] ^= 1 << r.IntN(8)
			check(t, src)
		}
	}
	if fused < 10 {
		t.Errorf("only %d streams had fused entries", fused)
	}
}

func isFused(entry uint32) bool {
	return entry&(entryLiteral|entrySpecial) == 0 && fusedLength(entry) > 0
}

// Lanes that start within one of these codes never fall into step.
func TestCodesOfOneLengthDecode(t *testing.T) {
	check := judge(t)
	for _, symbols := range []int{7, 31, 127} {
		data := make([]byte, 60_000)
		for i := range data {
			data[i] = byte(i % symbols)
		}
		check(t, deflated(t, data, flate.HuffmanOnly))
	}
}

func TestManyCodesJustTooLongForTheMainTableDecode(t *testing.T) {
	r, data := rand.New(rand.NewPCG(5, 6)), make([]byte, 60_000)
	for i := range data {
		if data[i] = byte(r.IntN(15)); i%16 == 0 {
			data[i] = byte(i / 16)
		}
	}
	judge(t)(t, deflated(t, data, flate.HuffmanOnly))
}

// With no checksum in the way, most damage reaches the fast loops.
func FuzzDecode(f *testing.F) {
	text, err := os.ReadFile("decode.go")
	if err != nil {
		f.Fatal(err)
	}
	literals := noisy(rand.New(rand.NewPCG(3, 4)), 8000)
	short := cells(rand.New(rand.NewPCG(1, 1)), 20_000)
	noise := even(rand.New(rand.NewPCG(2, 2)), 20_000)
	for _, level := range []int{flate.HuffmanOnly, 0, 1, 9} {
		for _, data := range [][]byte{text, text[:60], bytes.Repeat(text[:level+3], 900), literals, short, noise} {
			f.Add(deflated(f, data, level))
		}
	}
	f.Fuzz(judge(f))
}
