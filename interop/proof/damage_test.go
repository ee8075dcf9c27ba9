package proof

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// spoil changes a bit of one stored value.
func spoil(t *testing.T, s storage.Store, value int64) {
	for _, name := range files(s, "") {
		data := content(s, name)
		if at := bytes.Index(data, nd.Scalar(value).Data); at >= 0 {
			data[at] ^= 1
			check(t, storage.WriteFile(ctx, s, name, data, storage.Condition{Overwrite: true}))
			return
		}
	}
	t.Fatalf("%d is stored nowhere", value)
}

func TestVerifyAndSalvage(t *testing.T) {
	d := newDice(0, 0)
	d.last = 0x1122334455660000
	whole := d.cells(nd.Shape{6, 10})
	damaged := []nd.Selection{{nd.Between(0, 2), nd.Between(4, 8)}, {nd.Between(4, 6), nd.Between(8, 10)}}
	for _, k := range grouped {
		t.Run(k.name, func(t *testing.T) {
			opts, spec, location := &ndslab.Options{Store: storage.NewMemory()}, k.spec(2, 4), k.at("c", "g/a")
			spec.Codec = map[string]string{hdf5.ext: "fletcher32", tiledb.ext: "md5", zarr.ext: "crc32c"}[k.ext]
			spec.Fill = nd.Scalar(int64(-1))
			check(t, errors.Join(ndslab.Save(ctx, location, whole.array(false), spec, opts), save("g/b", 7, 8, 9)(k, opts)))
			rescued := whole
			for _, sel := range damaged {
				spoil(t, opts.Store, whole.slice(sel).cells[1])
				rescued = rescued.with(sel, model{cells: slices.Repeat([]int64{-1}, 8)})
			}
			wantDamage := func(found []ndslab.Damage) {
				t.Helper()
				if !slices.EqualFunc(found, damaged, func(d ndslab.Damage, sel nd.Selection) bool {
					return d.Path == "/g/a" && d.Cells.Equal(sel.Bounds()) && errors.Is(d.Err, ndslab.ErrCorrupt)
				}) {
					t.Errorf("the damage is %v", found)
				}
			}
			var found []ndslab.Damage
			for damage, err := range ndslab.Verify(ctx, k.at("c", ""), opts) {
				found = append(found, must(damage, err))
			}
			wantDamage(found)
			if _, err := read[int64](location, opts); !errors.Is(err, ndslab.ErrCorrupt) {
				t.Errorf("a read gives %v", err)
			}
			for _, to := range grouped {
				for name, spec := range map[string]ndslab.Spec{"kept": {}, "rechunked": to.spec(6, 1)} {
					dst := to.at(name+to.name, "")
					wantDamage(must(ndslab.Copy(ctx, k.at("c", ""), dst, ndslab.CopySpec{Spec: spec, Salvage: true}, opts)))
					if got := must(read[int64](dst+"/g/a", opts)); !slices.Equal(got, rescued.cells) || len(must(read[int64](dst+"/g/b", opts))) != 3 {
						t.Errorf("%s holds %v", dst, got)
					}
				}
				// Chunks may move undecoded, but then their damage must still show.
				_, err := ndslab.Copy(ctx, location, to.at("plain"+to.name, "a"), ndslab.CopySpec{}, opts)
				if err == nil {
					_, err = read[int64](to.at("plain"+to.name, "a"), opts)
				}
				if !errors.Is(err, ndslab.ErrCorrupt) {
					t.Errorf("a plain copy to %s gives %v", to.name, err)
				}
			}
		})
	}
}
