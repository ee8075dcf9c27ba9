package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"math"
	"strings"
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
	p, err := Dense(t.Context(), &Subject{Array: a}, "a")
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

func TestASpikeShowsAndFlattensNoMap(t *testing.T) {
	values := make([]float64, 100*100)
	for i := range values {
		values[i] = float64(i % 10)
	}
	values[5000] = 1e6
	if l := new(Scale).settle(pictureOf(t, nd.From(values)).panels[0]); l.hi != 1e6 {
		t.Errorf("line: %+v", l)
	}
	if l := new(Scale).settle(pictureOf(t, nd.From(values, 100, 100)).panels[0]); l.lo != 0 || l.place(9) != kneePlace || l.hi != 1e6 {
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
		if err := pictureOf(t, cells).WriteText(&out, Scale{}, 80, 24); err != nil || !strings.Contains(out.String(), "▀") {
			t.Errorf("%v as text: %v", cells, err)
		}
	}
}

func TestADetectorFrameKeepsItsPeaksAndSetsItsGapsApart(t *testing.T) {
	const side = 3 * mapBins
	counts := make([]uint32, side*300)
	for i := range side * 30 {
		counts[side*150+i] = math.MaxUint32
	}
	counts[side*7+8], counts[9] = 3000, 1
	p := pictureOf(t, nd.From(counts, 300, side))
	frame := p.panels[0]
	l := new(Scale).settle(frame)
	if l.lo != 0 || l.hi != 3000 || !strings.Contains(p.title, "4294967295") {
		t.Errorf("%q: %+v", p.title, l)
	}
	if few := frame.mapPixels(l, 20, 20); few.RGBAAt(0, 0) != sequential.at(1) || few.RGBAAt(5, 10) != gapColour {
		t.Errorf("the peak is %v, and the gap %v", few.RGBAAt(0, 0), few.RGBAAt(5, 10))
	}
}

func TestTicksAreShort(t *testing.T) {
	for want, tick := range map[string][2]float64{"4e9": {4e9, 1e9}, "2.5e-7": {25e-8, 5e-8}, "0.3": {0.1 + 0.2, 0.1}, "3000": {3000, 500}, "1700000020": {1700000020, 20}} {
		if got := tickLabel(tick[0], tick[1]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestANeXusGroupHasItsCoordinates(t *testing.T) {
	ctx, opts := t.Context(), &ndslab.Options{Store: storage.NewMemory()}
	text := func(name string, values ...string) ndslab.Attr {
		return ndslab.Attr{Name: name, Value: nd.From(values)}
	}
	err := errors.Join(
		ndslab.Save(ctx, "/a.h5/d/counts", nd.From(make([]int8, 6), 2, 3), ndslab.Spec{}, opts),
		ndslab.Save(ctx, "/a.h5/d/tof", nd.From([]float64{0, 2, 4, 10}), ndslab.Spec{Attrs: []ndslab.Attr{text("units", "ms")}}, opts),
		ndslab.SetAttrs(ctx, "/a.h5/d", []ndslab.Attr{text("signal", "counts"), text("axes", ".", "tof")}, opts),
		ndslab.SetAttrs(ctx, "/a.h5", []ndslab.Attr{text("default", "d")}, opts))
	root, openErr := ndslab.Open(ctx, "/a.h5", opts)
	if err != nil || openErr != nil {
		t.Fatal(err, openErr)
	}
	defer root.Close()
	s, err := Find(ctx, root, "", "1,::-2", opts)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Array.Close()
	if got := fmt.Sprint(s.label, s.axes); got != "counts[{tof (ms) [7 1]}]" {
		t.Errorf("got %s", got)
	}
}
