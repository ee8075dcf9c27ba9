package dense

import (
	"iter"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// points is some paired lists of indexes, or one list, sorted by the boxes of a grain.
type points struct {
	picks    []nd.Pick
	clusters []cluster
}

// cluster is the points that lie in one box.
type cluster struct {
	places []int  // in the lists
	bounds nd.Box // with an axis for each list
}

// jump is how many bytes on a point lies, in the result and in its cluster's cells.
type jump struct{ dst, src int64 }

// jumps appends those of some of the cluster's places, given the strides on both sides.
func (c *cluster) jumps(jumps []jump, places []int, picks []nd.Pick, dst, src []int64) []jump {
	for _, place := range places {
		jumps = append(jumps, jump{dst: int64(place) * dst[picks[0].Axis]})
	}
	for i, p := range picks {
		lo, stride := c.bounds.Lo[i], src[p.Axis]
		for k, place := range places {
			jumps[k].src += (p.Indexes[place] - lo) * stride
		}
	}
	return jumps
}

// sortPoints finds the sets of points among some lists, none of which is empty.
func sortPoints(picks []nd.Pick, g grain) (sets []points) {
	for len(picks) > 0 {
		n := 1
		for n < len(picks) && picks[n].Paired {
			n++
		}
		sets, picks = append(sets, points{picks[:n], clustersOf(picks[:n], g)}), picks[n:]
	}
	return sets
}

// clustersOf is a counting sort of points by their boxes.
func clustersOf(picks []nd.Pick, g grain) []cluster {
	boxes, count := numberBoxes(picks, g)
	sizes := make([]int, count)
	for _, box := range boxes {
		sizes[box]++
	}
	clusters, room := make([]cluster, count), make([]int, len(boxes))
	for box, n := range sizes {
		clusters[box].places, room = room[:0:n], room[n:]
	}
	for place, box := range boxes {
		clusters[box].places = append(clusters[box].places, place)
	}
	corners := make([]int64, 2*len(picks)*count)
	for box := range clusters {
		c := &clusters[box]
		c.bounds.Lo, c.bounds.Hi, corners = corners[:len(picks)], corners[len(picks):2*len(picks)], corners[2*len(picks):]
		for i, p := range picks {
			lo, hi := p.Indexes[c.places[0]], int64(0)
			for _, place := range c.places {
				lo, hi = min(lo, p.Indexes[place]), max(hi, p.Indexes[place])
			}
			c.bounds.Lo[i], c.bounds.Hi[i] = lo, hi+1
		}
	}
	// Storage is quickest to read in about its own order.
	slices.SortFunc(clusters, func(a, b cluster) int { return slices.Compare(a.bounds.Lo, b.bounds.Lo) })
	return clusters
}

// numberBoxes numbers the boxes that hold points from 0, and gives that of each point.
// It goes an axis at a time, as a grid may have more boxes than an integer can count.
func numberBoxes(picks []nd.Pick, g grain) (boxes []int, count int) {
	type key struct {
		before int // the box along the earlier axes
		start  int64
	}
	boxes = make([]int, len(picks[0].Indexes))
	for _, p := range picks {
		numbers, length, phase := map[key]int{}, g.grid[p.Axis], g.phase[p.Axis]
		last, number := key{before: -1}, 0
		for place, index := range p.Indexes {
			if boxes[place] != last.before || index < last.start || index-last.start >= length {
				last = key{boxes[place], index - (index+phase)%length}
				var known bool
				if number, known = numbers[last]; !known {
					number = len(numbers)
					numbers[last] = number
				}
			}
			boxes[place] = number
		}
		count = len(numbers)
	}
	return boxes, count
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
