package ndslab_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// images stores each array as a file of its own. One with no type is left missing.
func images(t *testing.T, arrays ...nd.Array) ([]string, *ndslab.Options) {
	opts := &ndslab.Options{Store: storage.NewMemory()}
	var files []string
	for i, a := range arrays {
		if files = append(files, fmt.Sprintf("/%d.npy", i)); a.Type.Kind != nd.Invalid {
			noError(t, ndslab.Save(t.Context(), files[i], a, ndslab.Spec{}, opts))
		}
	}
	return files, opts
}

func TestStack(t *testing.T) {
	missing, one := nd.Array{}, counting(1, 2, 2)
	for name, c := range map[string]struct {
		arrays []nd.Array
		spec   ndslab.StackSpec
		shape  nd.Shape
		want   []int32
		bad    []int
	}{
		"one file": {arrays: []nd.Array{one}, shape: nd.Shape{1, 2, 2}, want: []int32{1, 2, 3, 4}},
		"offsets round down": {
			arrays: []nd.Array{counting(1, 1, 5), counting(1, 4, 1)}, spec: ndslab.StackSpec{Rows: 2, Cols: 2},
			shape: nd.Shape{2, 2, 2}, want: []int32{2, 3, 0, 0, 2, 0, 3, 0},
		},
		"first": {
			arrays: []nd.Array{counting(1, 1, 2), counting(1, 3, 2)}, spec: ndslab.StackSpec{Fit: ndslab.FitFirst},
			shape: nd.Shape{2, 1, 2}, want: []int32{1, 2, 3, 4},
		},
		"max": {
			arrays: []nd.Array{counting(1, 1, 3), counting(1, 2, 1), counting(1, 2, 9, 9)}, spec: ndslab.StackSpec{Fit: ndslab.FitMax, SkipBad: true},
			shape: nd.Shape{3, 2, 3}, want: []int32{1, 2, 3, 0, 0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0}, bad: []int{2},
		},
		"the first file is unreadable": {
			arrays: []nd.Array{missing, one}, spec: ndslab.StackSpec{SkipBad: true},
			shape: nd.Shape{2, 2, 2}, want: []int32{0, 0, 0, 0, 1, 2, 3, 4}, bad: []int{0},
		},
		"a later file has more modes": {
			arrays: []nd.Array{counting(1, 2, 1, 1), counting(1, 3, 1, 1), counting(5, 1, 2, 1, 1)}, spec: ndslab.StackSpec{SkipBad: true},
			shape: nd.Shape{3, 2, 1, 1}, want: []int32{1, 2, 0, 0, 5, 6}, bad: []int{1},
		},
		"a file would lose precision": {
			arrays: []nd.Array{one, nd.From([]float64{1, 2, 3, 4}, 2, 2), nd.From([]int8{5, 6, 7, 8}, 2, 2)}, spec: ndslab.StackSpec{SkipBad: true},
			shape: nd.Shape{3, 2, 2}, want: []int32{1, 2, 3, 4, 0, 0, 0, 0, 5, 6, 7, 8}, bad: []int{1},
		},
		"a value overflows part way": {
			arrays: []nd.Array{counting(126, 2, 2), one}, spec: ndslab.StackSpec{Type: nd.Int8, SkipBad: true},
			shape: nd.Shape{2, 2, 2}, want: []int32{0, 0, 0, 0, 1, 2, 3, 4}, bad: []int{0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files, opts := images(t, c.arrays...)
			s := must(ndslab.NewStack(t.Context(), files, "", c.spec, opts))
			dst := nd.New(s.Type(), s.Shape())
			copy(dst.Data, slices.Repeat([]byte{0xff}, len(dst.Data)))
			direct := must(s.ReadInto(t.Context(), dst))
			saved := must(s.Save(t.Context(), "/out.npy", ndslab.Spec{}))
			wantCells(t, dst, c.shape, c.want)
			wantCells(t, load(t, "/out.npy", opts), c.shape, c.want)
			for _, report := range []ndslab.StackReport{direct, saved} {
				var bad []int
				for _, b := range report.Bad {
					bad = append(bad, b.Index)
				}
				if !slices.Equal(bad, c.bad) || report.Bytes != int64(len(dst.Data)) {
					t.Errorf("%d bytes, and bad files %v; want %v", report.Bytes, report.Bad, c.bad)
				}
			}
		})
	}
}

func TestStackNamesTheFirstBadFileInTheList(t *testing.T) {
	arrays := slices.Repeat([]nd.Array{counting(1, 2, 2)}, 200)
	arrays[70], arrays[71], arrays[150] = counting(1, 2, 3), nd.Array{}, nd.Array{}
	files, opts := images(t, arrays...)
	opts.Workers = 16
	s := must(ndslab.NewStack(t.Context(), files, "", ndslab.StackSpec{}, opts))
	_, err := s.Save(t.Context(), "/out.npy", ndslab.Spec{})
	if bad := new(ndslab.BadFile); !errors.As(err, &bad) || bad.Index != 70 || !strings.Contains(err.Error(), "/70.npy") || !strings.Contains(err.Error(), "choose a size") {
		t.Errorf("got %v", err)
	}
	if _, err := opts.Store.Stat(t.Context(), "/out.npy"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an output was left: %v", err)
	}
}

func TestStackStreamsFilesLargerThanTheBudget(t *testing.T) {
	overflows := counting(1, 1, 300, 301)
	files, opts := images(t, counting(-30000, 1, 200, 300), overflows, counting(-9, 150, 100))
	spec := ndslab.StackSpec{Rows: 280, Cols: 280, Type: nd.Int16, SkipBad: true}
	want, _, err := must(ndslab.NewStack(t.Context(), files, "", spec, opts)).Read(t.Context())
	noError(t, err)
	opts.Memory = 256 << 10
	report := must(must(ndslab.NewStack(t.Context(), files, "", spec, opts)).Save(t.Context(), "/out.npy", ndslab.Spec{}))
	if wantCells(t, load(t, "/out.npy", opts), nd.Shape{3, 1, 280, 280}, must(nd.Values[int32](want))); len(report.Bad) != 1 {
		t.Errorf("bad files: %v", report.Bad)
	}
}

func TestStackIsInTheClearOnlyIfAsked(t *testing.T) {
	ctx, plain := t.Context(), &ndslab.Options{Store: storage.NewMemory()}
	keyed := &ndslab.Options{Store: plain.Store, Key: []byte(strings.Repeat("k", 32))}
	if err := ndslab.Save(ctx, "a.tdb/image", nd.New(nd.Int8, nd.Shape{2, 2}), ndslab.Spec{}, keyed); err != nil {
		t.Fatal(err)
	}
	for _, decrypt := range []bool{false, true} {
		stack := must(ndslab.NewStack(ctx, []string{"a.tdb"}, "image", ndslab.StackSpec{Decrypt: decrypt}, keyed))
		for _, ending := range []string{".npy", ".zarr", ".h5/s", ".tdb"} {
			dst := fmt.Sprint(decrypt, ending)
			_, saveErr := stack.Save(ctx, dst, ndslab.Spec{})
			a, err := ndslab.OpenArray(ctx, dst, plain)
			if (err == nil) != decrypt || (saveErr == nil) != (decrypt || ending == ".tdb") {
				t.Errorf("%s: saving gives %v, and opening with no key %v", dst, saveErr, err)
			}
			if err == nil {
				_ = a.Close()
			}
		}
	}
}
