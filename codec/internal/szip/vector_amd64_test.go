//go:build !purego

package szip

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/internal/guard"
)

// Most bits are some valid stream, so random ones reach every option.
func TestVectorAgreesWithPortable(t *testing.T) {
	vector := kernel.Vector
	defer func() { kernel.Vector = vector }()
	r, in, out, valid := rand.New(rand.NewPCG(1, 2)), guard.New(t, 1<<13), guard.New(t, 1<<13), 0
	const cases = 4000
	for i := range cases {
		p := Params{Bits: 1 + r.IntN(32), Block: 8 << r.IntN(4), Line: 1 + r.IntN(500), BigEndian: i%3 == 0, Predict: i%5 > 0}
		side, sparse := guard.Sides[i%2], r.IntN(3)
		src := in.Take(side, r.IntN(1<<12))
		for at := range src {
			src[at] = byte(r.Uint32())
			for range sparse {
				src[at] &= byte(r.Uint32())
			}
		}
		want := make([]byte, 4*r.IntN(200))
		got := out.Take(side, len(want))
		kernel.Vector = false
		wantErr := Decode(want, src, p)
		kernel.Vector = vector
		if err := Decode(got, src, p); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
			t.Fatalf("case %d, %+v: the results differ", i, p)
		} else if err == nil {
			valid++
		}
	}
	if valid < cases/4 {
		t.Errorf("only %d cases are valid", valid)
	}
}
