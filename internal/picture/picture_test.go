package picture

import (
	"bytes"
	"image/png"
	"math"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

func pictureOf(t *testing.T, cells nd.Array) *Picture {
	t.Helper()
	opts := &ndslab.Options{Store: storage.NewMemory(), Memory: 1 << 20}
	if err := ndslab.Save(t.Context(), "/a.npy", cells, ndslab.Spec{}, opts); err != nil {
		t.Fatal(err)
	}
	a, err := ndslab.OpenArray(t.Context(), "/a.npy", opts)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	p, err := Dense(t.Context(), a, "a")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheMiddlePlaneIsAveragedIntoBins(t *testing.T) {
	values := make([]float32, 3*2*2*mapBins)
	for i := range values {
		values[i] = float32(i)
	}
	values[4*mapBins+2] = float32(math.NaN())
	p := pictureOf(t, nd.From(values, 3, 1, 2, 2*mapBins))
	if got := p.panels[0].values; got[0] != 4*mapBins+0.5 || !math.IsNaN(got[1]) || got[mapBins] != 6*mapBins+0.5 {
		t.Errorf("%q starts with %v", p.title, got[:3])
	}
}

func TestALineKeepsItsSpikesAndAMapIgnoresThem(t *testing.T) {
	values := make([]float64, 100*100)
	for i := range values {
		values[i] = float64(i % 10)
	}
	values[5000] = 1e6
	if l := new(Scale).settle(pictureOf(t, nd.From(values)).panels[0]); l.hi != 1e6 {
		t.Errorf("line: %+v", l)
	}
	if l := new(Scale).settle(pictureOf(t, nd.From(values, 100, 100)).panels[0]); l.lo != 0 || l.hi != 9 {
		t.Errorf("map: %+v", l)
	}
}

func TestAwkwardArraysDraw(t *testing.T) {
	for _, cells := range []nd.Array{
		nd.Scalar(0.0), nd.From([]float64{math.NaN(), math.Inf(1)}), nd.From([]complex64{0, 1i, -1, 0}, 2, 2),
		nd.From([]float64{-math.MaxFloat64, math.MaxFloat64}), nd.From([]int8{-1, -1, -1, -1}, 2, 2),
	} {
		var out bytes.Buffer
		if err := pictureOf(t, cells).WritePNG(&out, Scale{Log: cells.Type.Kind != nd.Float}); err != nil {
			t.Fatal(err)
		}
		if size, err := png.DecodeConfig(&out); err != nil || size.Width < 800 {
			t.Errorf("%v: %+v, %v", cells, size, err)
		}
	}
}
