package collective

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// block is the cells that one rank gives.
type block struct {
	box  nd.Box
	rank int
}

func boxAt(start []int64, size nd.Shape) nd.Box {
	box := nd.Box{Lo: start, Hi: slices.Clone(start)}
	for i, n := range size {
		box.Hi[i] += n
	}
	return box
}

// checkApart refuses blocks that share a cell.
func checkApart(blocks []block) error {
	blocks = slices.Clone(blocks)
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(a.box.Lo[0], b.box.Lo[0]) })
	for i, a := range blocks {
		for _, b := range blocks[i+1:] {
			if b.box.Lo[0] >= a.box.Hi[0] {
				break
			}
			if a.box.Overlaps(b.box) {
				return fmt.Errorf("the blocks of ranks %d and %d overlap in %v", a.rank, b.rank, a.box.Intersect(b.box))
			}
		}
	}
	return nil
}

// share is what rank 0 tells each rank. A rank writes the chunks that lie within its
// block. Those that do not are dealt out, and their cells travel in waves that fit the budget.
type share struct {
	Invitation []byte
	Grows      bool   // the array was there
	Block      nd.Box // where this rank's cells go, if Gives
	Gives      bool
	Waves      int
	Routes     []route
}

// route says who writes a chunk of which this rank has a part, and when.
type route struct {
	Chunk       nd.Box
	Owner, Wave int
}

// straddler is a chunk that no one block covers.
type straddler struct {
	chunk nd.Box
	parts []block
}

func keyOf(chunk nd.Box) string { return fmt.Sprint(chunk.Lo) }

// straddlers lists the chunks that blocks cover in part.
func straddlers(grid nd.Grid, all nd.Box, blocks []block) (found []*straddler) {
	byKey := map[string]*straddler{}
	for _, b := range blocks {
		for chunk := range grid.Touched(b.box.Selection()) {
			if b.box.Covers(chunk.Intersect(all)) {
				continue
			}
			key := keyOf(chunk)
			if byKey[key] == nil {
				byKey[key] = &straddler{chunk: chunk}
				found = append(found, byKey[key])
			}
			byKey[key].parts = append(byKey[key].parts, block{chunk.Intersect(b.box), b.rank})
		}
	}
	return found
}

// deal makes the shares of n ranks. old is the cells that rank 0 gives from the file, if any.
func deal(array format.ArrayWriter, blocks []block, old nd.Box, n int, room int64) []share {
	shares, owned := make([]share, n), make([]int, n)
	for _, b := range blocks {
		shares[b.rank].Block, shares[b.rank].Gives = b.box, true
	}
	info := array.Info()
	loads := []map[int]int64{{}} // for each wave, the bytes that each rank sends or receives
	for _, s := range straddlers(array.Layout().Grid, info.Shape.Box(), blocks) {
		// The rank that has most of a chunk writes it, so that least travels.
		owner := slices.MaxFunc(s.parts, func(a, b block) int {
			return cmp.Or(cmp.Compare(a.box.Shape().Cells(), b.box.Shape().Cells()), cmp.Compare(owned[b.rank], owned[a.rank]))
		}).rank
		owned[owner]++
		cost := map[int]int64{owner: 0}
		travels := func(box nd.Box, from int) {
			size := dense.Footprint(info.Type, box.Shape())
			cost[from] += size
			cost[owner] += size
		}
		for _, part := range s.parts {
			if part.rank != owner {
				travels(part.box, part.rank)
			}
		}
		if old.Lo != nil && old.Overlaps(s.chunk) {
			travels(old.Intersect(s.chunk), 0)
		}
		wave := slices.IndexFunc(loads, func(load map[int]int64) bool { return fits(load, cost, room) })
		if wave < 0 {
			wave, loads = len(loads), append(loads, map[int]int64{})
		}
		for rank, size := range cost {
			loads[wave][rank] += size
			shares[rank].Routes = append(shares[rank].Routes, route{s.chunk, owner, wave})
		}
	}
	for rank := range shares {
		shares[rank].Waves = len(loads)
	}
	return shares
}

// fits reports whether each rank has room for its cost, or has nothing else to do.
func fits(load, cost map[int]int64, room int64) bool {
	for rank, size := range cost {
		if load[rank] > 0 && size > 0 && load[rank]+size > room {
			return false
		}
	}
	return true
}
