package proof

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// readBooks is every array of a netCDF file, with the attributes that tie it to its dimensions.
func readBooks(d *storagetest.Disk) (text string, err error) {
	root, err := ndslab.OpenGroup(ctx, "c.nc", &ndslab.Options{Store: d})
	if err != nil {
		return "", err
	}
	defer root.Close()
	for e := range root.Walk(ctx) {
		if e.Err != nil {
			return "", e.Err
		}
		attrs, err := e.Object.Attrs(ctx)
		for _, a := range attrs {
			if err = errors.Join(err, a.Err); err == nil {
				text += fmt.Sprintf("%s %s %x %v\n", e.Path, a.Name, a.Value.Data, a.Value.Heap)
			}
		}
		if a, ok := e.Object.(*ndslab.Array); ok && err == nil {
			var cells []float64
			cells, err = ndslab.Read[float64](ctx, a, nil)
			text += fmt.Sprintln(e.Path, cells)
		}
		if err != nil {
			return "", err
		}
	}
	return text, nil
}

func TestNetCDFChangesAreWhole(t *testing.T) {
	save := func(name string, dims ...string) func(*ndslab.Options) error {
		return func(o *ndslab.Options) error {
			cells := nd.From([]int64{1, 2, 3, 4}[:2*len(dims)], []int64{2, 2}[:len(dims)]...)
			return ndslab.Save(ctx, "c.nc/"+name, cells, ndslab.Spec{Dims: dims, Overwrite: true}, o)
		}
	}
	on := func(d *storagetest.Disk) *ndslab.Options { return &ndslab.Options{Store: d, Workers: 2} }
	start := storagetest.NewDisk()
	check(t, errors.Join(save("x", "x")(on(start)), save("v", "y", "x")(on(start))))
	before := must(readBooks(start))
	for name, change := range map[string]func(*ndslab.Options) error{
		"add a variable":     save("w", "x", "z"),
		"add coordinates":    save("y", "y"),
		"remove coordinates": func(o *ndslab.Options) error { return ndslab.Remove(ctx, "c.nc/x", o) },
	} {
		t.Run(name, func(t *testing.T) {
			end := start.Clone()
			check(t, change(on(end)))
			after := must(readBooks(end))
			sweep := storagetest.Sweep{
				Start: start, Seeds: effort(5, 15), Step: 1,
				Write: func(d *storagetest.Disk) error { return change(on(d)) },
				Check: func(d *storagetest.Disk, done bool) error {
					if now, err := readBooks(d); err != nil || now != after && (done || now != before) {
						return errors.Join(fmt.Errorf("it holds\n%s", now), err)
					}
					return nil
				},
			}
			must(sweep.Faults())
			must(sweep.Crashes())
		})
	}
}
