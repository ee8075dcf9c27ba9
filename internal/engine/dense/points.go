package dense

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/nd"
)

// points is one list of indexes, some paired lists, or a mask, sorted by the boxes of a grain.
type points struct {
	lists    []list
	clusters []cluster
	mask     *mask // nil for lists
}

// list is the axis of a list of indexes, and the bits that it has in a [point].
type list struct {
	axis  int
	shift uint
	mask  int64
}

// point holds all that is needed to pick a cell, since to look it up in the lists again would miss the cache.
type point struct {
	place  int   // in the lists
	within int64 // its indexes from the corner of its box, side by side
}

func (l list) within(p point) int64 { return p.within >> (l.shift & 63) & l.mask }

// mostInBox is the most cells that a box may have. The bits of its sides then fit a point, each rounded up.
const mostInBox = 1 << 40

// cluster is the points that lie in one box.
type cluster struct {
	count  int64
	points []point // nil if they are those of a mask within the bounds
	bounds nd.Box  // with an axis for each list
	first  []int64 // how far into the box the bounds start
}

// jump is how many bytes on a point lies, in the result and in its cluster's cells.
type jump struct{ dst, src int64 }

var jumpRooms = sync.Pool{New: func() any { return new([256]jump) }}

// jumps yields those of a cluster's points, a few at a time, given the strides on both sides.
func (set *points) jumps(c *cluster, dst, src []int64) iter.Seq[[]jump] {
	return func(yield func([]jump) bool) {
		room := jumpRooms.Get().(*[256]jump)
		defer jumpRooms.Put(room)
		axis := set.lists[0].axis
		if c.points == nil {
			set.mask.jumps(room[:], c.bounds, dst[axis], src[axis:][:len(set.lists)], yield)
			return
		}
		for points := range slices.Chunk(c.points, len(room)) {
			jumps := room[:len(points)]
			for k, p := range points {
				jumps[k] = jump{dst: int64(p.place) * dst[axis]}
			}
			for i, l := range set.lists {
				l.addJumps(jumps, points, c.first[i], src[l.axis])
			}
			if !yield(jumps) {
				return
			}
		}
	}
}

// The loops over points are kept out of line, where their values stay in registers.
//
//go:noinline
func (l list) addJumps(jumps []jump, points []point, first, stride int64) {
	jumps = jumps[:len(points)]
	for k := range points {
		jumps[k].src += (l.within(points[k]) - first) * stride
	}
}

//go:noinline
func (l list) span(points []point) (lo, hi int64) {
	lo = l.mask
	for k := range points {
		within := l.within(points[k])
		lo, hi = min(lo, within), max(hi, within)
	}
	return lo, hi
}

// sortPoints finds the sets of points among some lists, none of which is empty. It keeps no reference to them.
func sortPoints(picks []nd.Pick, g grain) (sets []points) {
	for len(picks) > 0 {
		if picks[0].Mask.Shape != nil {
			sets, picks = append(sets, maskedPoints(picks[0], g)), picks[1:]
			continue
		}
		n := 1
		for n < len(picks) && picks[n].Paired {
			n++
		}
		sets, picks = append(sets, pointsOf(picks[:n], g)), picks[n:]
	}
	return sets
}

func pointsOf(picks []nd.Pick, g grain) points {
	// Until they are sorted, points have the number of their box in place of their place.
	all, boxes := make([]point, len(picks[0].Indexes)), 1
	lists, shift := make([]list, len(picks)), 0
	for i, p := range picks {
		longest := min(g.grid[p.Axis], g.shape[p.Axis])
		width := bits.Len64(uint64(longest - 1))
		lists[i] = list{axis: p.Axis, shift: uint(shift), mask: 1<<width - 1}
		boxes = numberBoxes(all, boxes, p.Indexes, lists[i], g)
		shift += width
	}
	clusters := sortByBox(all, boxes)
	room := make([]int64, 3*len(picks)*len(clusters))
	take := func() (taken []int64) {
		taken, room = room[:len(picks)], room[len(picks):]
		return taken
	}
	for k := range clusters {
		c := &clusters[k]
		c.bounds.Lo, c.bounds.Hi, c.first = take(), take(), take()
		c.measure(picks, lists)
	}
	// Storage is quickest to read in about its own order.
	slices.SortFunc(clusters, func(a, b cluster) int { return slices.Compare(a.bounds.Lo, b.bounds.Lo) })
	return points{lists: lists, clusters: clusters}
}

// measure finds the cluster's bounds.
func (c *cluster) measure(picks []nd.Pick, lists []list) {
	for i, l := range lists {
		lo, hi := l.span(c.points)
		corner := picks[i].Indexes[c.points[0].place] - l.within(c.points[0])
		c.bounds.Lo[i], c.bounds.Hi[i], c.first[i] = corner+lo, corner+hi+1, lo
	}
}

// numberBoxes cuts the boxes of some points, whose numbers are below count, along one more axis. It returns the new count.
func numberBoxes(all []point, count int, indexes []int64, l list, g grain) int {
	length, phase := g.grid[l.axis], g.phase[l.axis]
	along := int((g.shape[l.axis]+phase-1)/length + 1)
	// A grid may have more boxes than an integer can count. If most would be empty, only the others get numbers.
	var numbers map[[2]int]int
	if along > 2*len(all)/count {
		numbers = map[[2]int]int{}
	}
	var room [256]int
	for at := 0; at < len(all); at += len(room) {
		boxes := room[:min(len(room), len(all)-at)]
		points := all[at:][:len(boxes)]
		divide(boxes, indexes[at:], length, phase)
		l.putWithin(points, boxes, indexes[at:], length, phase)
		if numbers != nil {
			renumber(points, boxes, numbers)
			continue
		}
		for i, box := range boxes {
			points[i].place = points[i].place*along + box
		}
	}
	if numbers == nil {
		return count * along
	}
	return len(numbers)
}

// divide finds the box of each index along its axis. A product takes a fraction of the time of a division.
//
//go:noinline
func divide(boxes []int, indexes []int64, length, phase int64) {
	inverse := math.MaxUint64 / uint64(length)
	for i, index := range indexes[:len(boxes)] {
		quotient, _ := bits.Mul64(uint64(index+phase)+1, inverse)
		if quotient*uint64(length)+uint64(length) <= uint64(index+phase) { // only for indexes beyond 2^64 / length
			quotient++
		}
		boxes[i] = int(quotient)
	}
}

//go:noinline
func (l list) putWithin(points []point, boxes []int, indexes []int64, length, phase int64) {
	boxes, indexes = boxes[:len(points)], indexes[:len(points)]
	for i := range points {
		corner := max(int64(boxes[i])*length-phase, 0)
		points[i].within |= (indexes[i] - corner) << (l.shift & 63)
	}
}

// renumber gives each pair of a point's box so far, and its box along a new axis, the next free number.
func renumber(points []point, boxes []int, numbers map[[2]int]int) {
	last, number := [2]int{-1}, 0
	for i, box := range boxes {
		if pair := [2]int{points[i].place, box}; pair != last {
			var known bool
			if number, known = numbers[pair]; !known {
				number = len(numbers)
				numbers[pair] = number
			}
			last = pair
		}
		points[i].place = number
	}
}

// sortByBox is a counting sort, which gives the points their places.
func sortByBox(all []point, boxes int) []cluster {
	next, inOrder := make([]int, boxes), true
	for i, p := range all {
		next[p.place]++
		inOrder = inOrder && (i == 0 || all[i-1].place <= p.place)
	}
	sorted := all
	if !inOrder {
		sorted = make([]point, len(all))
	}
	var clusters []cluster
	start := 0
	for box, n := range next {
		if n > 0 {
			clusters = append(clusters, cluster{count: int64(n), points: sorted[start : start+n]})
		}
		next[box] = start
		start += n
	}
	for place, p := range all {
		sorted[next[p.place]] = point{place, p.within}
		next[p.place]++
	}
	return clusters
}

// combinations yields each choice of one cluster from every set. They are the caller's to keep.
func combinations(sets []points) iter.Seq[[]*cluster] {
	return func(yield func([]*cluster) bool) {
		if len(sets) == 0 {
			yield(nil)
			return
		}
		last := sets[len(sets)-1].clusters
		for chosen := range combinations(sets[:len(sets)-1]) {
			for i := range last {
				if !yield(append(slices.Clip(chosen), &last[i])) {
					return
				}
			}
		}
	}
}
