package proof

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// step is something done to the container "c" of some kind.
type step func(k kind, o *ndslab.Options) error

// operation is a write to interrupt.
type operation struct {
	name  string
	kinds []kind
	setup []step
	run   step
	// path is an array in the container, and want is its cells afterwards.
	path, want string
	replaces   bool   // TileDB and Zarr need real folders for that
	unlists    bool   // it takes a member from a group
	moved      string // the path that an object loses
	edits      bool   // it changes several chunks, and attributes
}

func save(path string, values ...int64) step {
	return func(k kind, o *ndslab.Options) error {
		spec := k.spec(2)
		if k.ext != npy.ext {
			spec.Attrs = attr("first", values[0])
		}
		return ndslab.Save(ctx, k.at("c", path), nd.From(values), spec, o)
	}
}

func overwriting(s step) step {
	return func(k kind, o *ndslab.Options) error {
		with := *o
		with.Overwrite = true
		return s(k, &with)
	}
}

func change(k kind, o *ndslab.Options) error {
	return edit(k.at("c", "g/a"), o, func(w *ndslab.Writer) error {
		return errors.Join(
			w.Write(ctx, nd.Selection{nd.Between(1, 4)}, nd.From([]int64{12, 13, 14})),
			w.Write(ctx, nd.Selection{nd.Between(3, 5)}, nd.From([]int64{24, 25})),
			w.SetAttrs(ctx, attr("edited", 1)))
	})
}

func changeListed(k kind, o *ndslab.Options) error {
	return edit(k.at("c", "g/a"), o, func(w *ndslab.Writer) error {
		return w.Put(ctx, nil, 0, []int64{4, 1, 4}, nd.From([]int64{9, 12, 15}))
	})
}

func appendRows(k kind, o *ndslab.Options) error {
	return edit(k.at("c", "g/a"), o, func(w *ndslab.Writer) error { return w.Append(ctx, nd.From([]int64{6, 7})) })
}

func setAttrs(k kind, o *ndslab.Options) error {
	return ndslab.SetAttrs(ctx, k.at("c", "g/a"), append(attr("first", 9), attr("second", 8)...), o)
}

func remove(path string) step {
	return func(k kind, o *ndslab.Options) error { return ndslab.Remove(ctx, k.at("c", path), o) }
}

func move(from, to string) step {
	return func(k kind, o *ndslab.Options) error { return ndslab.Move(ctx, k.at("c", from), k.at("c", to), o) }
}

func removeAttr(k kind, o *ndslab.Options) error {
	return ndslab.RemoveAttrs(ctx, k.at("c", "g/a"), []string{"first"}, o)
}

func resize(length int64) step {
	return func(k kind, o *ndslab.Options) error {
		return edit(k.at("c", "g/a"), o, func(w *ndslab.Writer) error { return w.Resize(ctx, nd.Shape{length}) })
	}
}

// sources makes the files that are copied and stacked.
func sources(_ kind, o *ndslab.Options) error {
	tx := must(ndslab.Begin(ctx, "one.h5", o))
	return errors.Join(
		tx.Save(ctx, "t/a", nd.From([]int64{1, 2, 3}, 1, 3), ndslab.Spec{Attrs: attr("first", 1)}),
		tx.Save(ctx, "t/deep/words", nd.From([]string{"a", "", "ccc"}), ndslab.Spec{}),
		tx.Commit(ctx),
		ndslab.Save(ctx, "two.zarr/t/a", nd.From([]int64{4, 5, 6}, 1, 3), ndslab.Spec{}, o))
}

func copyOf(src, path string) step {
	return func(k kind, o *ndslab.Options) error {
		_, err := ndslab.Copy(ctx, src, k.at("c", path), ndslab.CopySpec{Spec: k.spec(1, 2), NoAttrs: k.ext == npy.ext}, o)
		return err
	}
}

func stack(k kind, o *ndslab.Options) error {
	s, err := ndslab.NewStack(ctx, []string{"one.h5", "two.zarr"}, "t/a", ndslab.StackSpec{}, o)
	if err == nil {
		_, err = s.Save(ctx, k.at("c", "g/a"), k.spec(1, 1, 2))
	}
	return err
}

func concat(k kind, o *ndslab.Options) error {
	joined, err := ndslab.Concat(ctx, []string{"one.h5", "two.zarr"}, ndslab.ConcatSpec{Path: "t/a"}, o)
	if err != nil {
		return err
	}
	defer joined.Close()
	_, err = ndslab.CopyConcat(ctx, joined, k.at("c", "g/a"), ndslab.CopySpec{Spec: k.spec(1, 2), NoAttrs: true}, o)
	return err
}

func concatMore(k kind, o *ndslab.Options) error {
	return ndslab.AppendConcat(ctx, []string{"two.zarr/t/a"}, k.at("c", "g/a"), ndslab.ConcatSpec{}, o)
}

func concatVirtual(k kind, o *ndslab.Options) error {
	return ndslab.VirtualConcat(ctx, []string{"one.h5"}, k.at("c", "g/a"), ndslab.ConcatSpec{Path: "t/a"}, o)
}

func sumSource(k kind, o *ndslab.Options) error {
	a, err := ndslab.OpenArray(ctx, "one.h5/t/a", o)
	if err != nil {
		return err
	}
	defer a.Close()
	return a.SaveReduced(ctx, ndslab.Reduction{Op: ndslab.Sum, Axes: []int{0}}, k.at("c", "g/a"), k.spec(2), o)
}

func ingesting(spec sparse.Spec, first int, values ...int) step {
	return func(k kind, o *ndslab.Options) error {
		return ingest(k.at("c", "g/a"), rows(first, values...), spec, o)
	}
}

func deleteCells(k kind, o *ndslab.Options) error {
	_, err := sparse.Delete(ctx, k.at("c", "g/a"), "v == 2", o)
	return err
}

func copyCells(k kind, o *ndslab.Options) error {
	_, err := ndslab.Copy(ctx, k.at("c", "g/a"), k.at("c", "g/b"), ndslab.CopySpec{}, o)
	return err
}

func consolidate(k kind, o *ndslab.Options) error {
	return ndslab.Consolidate(ctx, k.at("c", "g/a"), o)
}

func vacuum(k kind, o *ndslab.Options) error {
	_, err := ndslab.Vacuum(ctx, k.at("c", ""), time.Hour, o)
	return err
}

// rankCall is what one of three ranks does with its cells: two, none or three.
type rankCall func(c *ndslab.Collective, cells nd.Array, first int64, spec ndslab.Spec) error

func writeRows(path string) rankCall {
	return func(c *ndslab.Collective, cells nd.Array, _ int64, spec ndslab.Spec) error {
		return c.Write(ctx, path, cells, spec)
	}
}

// writeBlocks leaves a gap after the first rank's cells.
func writeBlocks(c *ndslab.Collective, cells nd.Array, first int64, spec ndslab.Spec) error {
	return c.WriteBlock(ctx, "g/b", cells, nd.Shape{7}, []int64{2 * first}, spec)
}

func appendStep(c *ndslab.Collective, cells nd.Array, _ int64, spec ndslab.Spec) error {
	return c.Append(ctx, "g/a", cells, spec)
}

// checkpoint reads rows that are not yet committed, and leaves nothing for the commit.
func checkpoint(c *ndslab.Collective, cells nd.Array, first int64, spec ndslab.Spec) error {
	return cmp.Or(appendStep(c, cells, first, spec), appendStep(c, cells, first, spec), c.Flush(ctx))
}

func removeTogether(c *ndslab.Collective, _ nd.Array, _ int64, _ ndslab.Spec) error {
	return c.Remove(ctx, "g/b")
}

func linkTogether(c *ndslab.Collective, _ nd.Array, _ int64, _ ndslab.Spec) error {
	return c.Link(ctx, ndslab.Link{Name: "g/b", Kind: ndslab.HardLink, Target: "/g/a"})
}

func moveTogether(c *ndslab.Collective, _ nd.Array, _ int64, _ ndslab.Spec) error {
	return c.Move(ctx, "g/a", "a", false)
}

func removeAttrTogether(c *ndslab.Collective, _ nd.Array, _ int64, _ ndslab.Spec) error {
	return c.RemoveAttrs(ctx, "g/a", []string{"first"})
}

func collectively(call rankCall, reopen bool) step {
	return func(k kind, o *ndslab.Options) error {
		parts, results := [][]int64{{7, 8}, {}, {9, 10, 11}}, make(chan error)
		for rank, comm := range ndslab.InProcess(len(parts)) {
			go func() {
				c, err := ndslab.OpenCollective(ctx, k.at("c", ""), comm, reopen, o)
				if err == nil {
					err = call(c, nd.From(parts[rank]), int64(rank), k.spec(3))
				}
				if err == nil {
					err = c.Commit(ctx)
				}
				results <- err
			}()
		}
		a, b, c := <-results, <-results, <-results
		if (a == nil) != (b == nil) || (a == nil) != (c == nil) {
			return fmt.Errorf("the ranks disagree: %q", fmt.Sprint(a, b, c))
		}
		if a != nil && strings.Contains(a.Error(), storagetest.ErrInjected.Error()) { // a cause travels between ranks as text
			return fmt.Errorf("%w: %w", a, storagetest.ErrInjected)
		}
		return a
	}
}

func operations() []operation {
	folders, onlyHDF5, onlyTileDB := []kind{tiledb, zarr}, []kind{hdf5}, []kind{tiledb}
	first, byX := save("g/a", 1, 2, 3, 4, 5), sparse.Spec{Dims: []string{"x"}, Attrs: attr("first", 1)}
	cells, more := ingesting(byX, 0, 1, 2, 3), ingesting(sparse.Spec{Append: true}, 2, 7, 8)
	second := save("g/b", 7, 8, 9)
	const edited = "1 12 13 24 25"
	return []operation{
		{name: "create", kinds: kinds, run: first, path: "g/a", want: "1 2 3 4 5"},
		{name: "create bare", kinds: folders, run: save("", 7, 8, 9), want: "7 8 9"},
		{name: "add", kinds: grouped, setup: []step{first}, run: save("g/b", 7, 8, 9), path: "g/b", want: "7 8 9"},
		{name: "add group", kinds: grouped, setup: []step{first}, run: save("h/i/b", 7, 8, 9), path: "h/i/b", want: "7 8 9"},
		{name: "replace", kinds: kinds, setup: []step{first}, run: overwriting(save("g/a", 7, 8, 9)), path: "g/a", want: "7 8 9", replaces: true},
		{name: "edit", kinds: grouped, setup: []step{first}, run: change, path: "g/a", want: edited, edits: true},
		{name: "edit listed", kinds: grouped, setup: []step{first}, run: changeListed, path: "g/a", want: "1 12 3 4 15", edits: true},
		{name: "append", kinds: grouped, setup: []step{first}, run: appendRows, path: "g/a", want: "1 2 3 4 5 6 7"},
		{name: "attributes", kinds: grouped, setup: []step{first}, run: setAttrs, path: "g/a", want: "1 2 3 4 5"},
		{name: "remove", kinds: grouped, setup: []step{first, second}, run: remove("g/b"), path: "g/a", want: "1 2 3 4 5", unlists: true},
		{name: "remove group", kinds: grouped, setup: []step{first, save("h/b", 6)}, run: remove("h"), path: "g/a", want: "1 2 3 4 5", unlists: true},
		{name: "rename", kinds: grouped, setup: []step{first}, run: move("g/a", "g/b"), path: "g/b", want: "1 2 3 4 5", replaces: true, unlists: true, moved: "/g/a"},
		{name: "move", kinds: grouped, setup: []step{first}, run: move("g/a", "a"), path: "a", want: "1 2 3 4 5", replaces: true, unlists: true, moved: "/g/a"},
		{name: "remove attribute", kinds: grouped, setup: []step{first}, run: removeAttr, path: "g/a", want: "1 2 3 4 5"},
		{name: "shrink", kinds: grouped, setup: []step{first}, run: resize(3), path: "g/a", want: "1 2 3"},
		{name: "regrow", kinds: grouped, setup: []step{first, resize(3)}, run: resize(5), path: "g/a", want: "1 2 3 0 0"},
		{name: "reuse space", kinds: onlyHDF5, setup: []step{first, second, remove("g/b"), change, change, change}, run: appendRows, path: "g/a", want: edited + " 6 7"},
		{name: "copy", kinds: kinds, setup: []step{sources}, run: copyOf("one.h5/t/a", "a"), path: "a", want: "1 2 3"},
		{name: "copy tree", kinds: grouped, setup: []step{sources}, run: copyOf("one.h5", ""), path: "t/a", want: "1 2 3"},
		{name: "copy over", kinds: grouped, setup: []step{sources, first}, run: overwriting(copyOf("one.h5/t", "g")), path: "g/a", want: "1 2 3", replaces: true},
		{name: "concat", kinds: kinds, setup: []step{sources}, run: concat, path: "g/a", want: "1 2 3 4 5 6"},
		{name: "concat append", kinds: onlyHDF5, setup: []step{sources, concat}, run: concatMore, path: "g/a", want: "1 2 3 4 5 6 4 5 6"},
		{name: "concat virtual", kinds: onlyHDF5, setup: []step{sources}, run: concatVirtual, path: "g/a", want: "1 2 3"},
		{name: "reduce", kinds: kinds, setup: []step{sources}, run: sumSource, path: "g/a", want: "1 2 3"},
		{name: "stack", kinds: kinds, setup: []step{sources}, run: stack, path: "g/a", want: "1 2 3 4 5 6"},
		{name: "collective", kinds: onlyHDF5, run: collectively(writeRows("g/a"), false), path: "g/a", want: "7 8 9 10 11"},
		{name: "collective add", kinds: onlyHDF5, setup: []step{first}, run: collectively(writeRows("g/b"), true), path: "g/b", want: "7 8 9 10 11"},
		{name: "collective blocks", kinds: onlyHDF5, setup: []step{first}, run: collectively(writeBlocks, true), path: "g/b", want: "7 8 0 0 9 10 11"},
		{name: "collective append", kinds: onlyHDF5, setup: []step{first}, run: collectively(appendStep, true), path: "g/a", want: "1 2 3 4 5 7 8 9 10 11"},
		{name: "collective checkpoint", kinds: onlyHDF5, run: collectively(checkpoint, false), path: "g/a", want: "7 8 9 10 11 7 8 9 10 11"},
		{name: "collective remove", kinds: onlyHDF5, setup: []step{first, second}, run: collectively(removeTogether, true), path: "g/a", want: "1 2 3 4 5", unlists: true},
		{name: "collective link", kinds: onlyHDF5, setup: []step{first}, run: collectively(linkTogether, true), path: "g/b", want: "1 2 3 4 5"},
		{name: "collective move", kinds: onlyHDF5, setup: []step{first}, run: collectively(moveTogether, true), path: "a", want: "1 2 3 4 5", replaces: true, unlists: true, moved: "/g/a"},
		{name: "collective remove attribute", kinds: onlyHDF5, setup: []step{first}, run: collectively(removeAttrTogether, true), path: "g/a", want: "1 2 3 4 5"},
		{name: "consolidate", kinds: onlyTileDB, setup: []step{first, change}, run: consolidate, path: "g/a", want: edited},
		{name: "vacuum", kinds: onlyTileDB, setup: []step{first, change, consolidate}, run: vacuum, path: "g/a", want: edited},
		{name: "ingest", kinds: onlyTileDB, run: cells, path: "g/a", want: "1 2 3"},
		{name: "ingest more", kinds: onlyTileDB, setup: []step{cells}, run: more, path: "g/a", want: "1 2 7 8"},
		{name: "ingest over", kinds: onlyTileDB, setup: []step{cells}, run: overwriting(ingesting(byX, 1, 9)), path: "g/a", want: "9", replaces: true},
		{name: "delete", kinds: onlyTileDB, setup: []step{cells}, run: deleteCells, path: "g/a", want: "1 3"},
		{name: "copy sparse", kinds: onlyTileDB, setup: []step{cells, more}, run: copyCells, path: "g/b", want: "1 2 7 8"},
		{name: "consolidate sparse", kinds: onlyTileDB, setup: []step{cells, more, deleteCells}, run: consolidate, path: "g/a", want: "1 7 8"},
		{name: "vacuum sparse", kinds: onlyTileDB, setup: []step{cells, more, deleteCells, consolidate}, run: vacuum, path: "g/a", want: "1 7 8"},
	}
}
