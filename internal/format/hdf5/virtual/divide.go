package virtual

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// maxPieces bounds the memory that dividing one read takes.
const maxPieces = 1 << 22

var errPieces = format.Markf(format.ErrLimit, "the selection has more than %d separate pieces in the virtual dataset; read it in parts", maxPieces)

// claim is some cells of the result that lie in a region.
type claim struct {
	at     nd.Selection
	region int
}

// Divide shares out the result of sel among limited regions, a later one hiding
// an earlier. It gives fill the places that lie in none. For each region that
// shows, it gives take shares of the result: its cells within those are its own.
func Divide(sel nd.Selection, regions []Region, fill func(at nd.Selection) error, take func(region int, shares []nd.Selection) error) error {
	var claims []claim
	for i, r := range regions {
		err := r.Within(sel, func(at nd.Selection) error {
			if claims = append(claims, claim{at, i}); len(claims) > maxPieces {
				return errPieces
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	shape := sel.Shape()
	shares, err := resolve(shape, claims, fill)
	for i := 0; i < len(claims) && err == nil; i++ {
		region := claims[i].region
		if i > 0 && claims[i-1].region == region {
			continue
		}
		// A region that nothing hides stays whole, so that its chunks are decoded once.
		if own, hidden := shares[region]; !hidden {
			err = take(region, []nd.Selection{shape.All()})
		} else if len(own) > 0 {
			err = take(region, own)
		}
	}
	return err
}

// resolve fills what has no claim, and finds what shows of each region that is hidden anywhere.
func resolve(shape nd.Shape, claims []claim, fill func(at nd.Selection) error) (map[int][]nd.Selection, error) {
	shares := map[int][]nd.Selection{}
	err := partition(shape.All(), 0, claims, func(at nd.Selection, claims []claim) error {
		if len(claims) == 0 {
			return fill(slices.Clone(at))
		}
		// All claims of a region but its winning one hide it, so even its own blocks cannot overlap.
		top := winner(claims)
		for i, c := range claims {
			if i != top {
				shares[c.region] = nil
			}
		}
		return nil
	})
	if err != nil || len(shares) == 0 {
		return nil, err
	}
	pieces := 0
	return shares, partition(shape.All(), 0, claims, func(at nd.Selection, claims []claim) error {
		if len(claims) == 0 {
			return nil
		}
		region := claims[winner(claims)].region
		if own, hidden := shares[region]; hidden {
			shares[region], pieces = append(own, slices.Clone(at)), pieces+1
		}
		if pieces > maxPieces {
			return errPieces
		}
		return nil
	})
}

func winner(claims []claim) (top int) {
	for i, c := range claims {
		if c.region > claims[top].region {
			top = i
		}
	}
	return top
}

// partition cuts at, from an axis on, into parts that each lie wholly within the
// claims that visit gets with it, and wholly outside the others.
func partition(at nd.Selection, axis int, claims []claim, visit func(at nd.Selection, claims []claim) error) error {
	if axis == len(at) || len(claims) == 0 {
		return visit(at, claims)
	}
	whole := at[axis]
	defer func() { at[axis] = whole }()
	part := func(r nd.Range, within []claim) error {
		if at[axis] = r; r.Count == 0 {
			return nil
		}
		return partition(at, axis+1, within, visit)
	}
	var end int64
	var within []claim
	for r, active := range sweep(claims, func(c claim) (lo, hi int64) { return c.at[axis].Start, c.at[axis].Last() + 1 }) {
		if err := part(nd.Between(end, r.Start), nil); err != nil {
			return err
		}
		end = r.Start + r.Count
		// Strided claims repeat together with this period, so each index within it starts a part.
		period := int64(1)
		for _, c := range active {
			period = min(lcm(period, c.at[axis].Step), r.Count)
		}
		for start := r.Start; start < r.Start+period; start++ {
			within = within[:0]
			for _, c := range active {
				if (start-c.at[axis].Start)%c.at[axis].Step == 0 {
					within = append(within, c)
				}
			}
			if err := part(nd.Range{Start: start, Count: (end-1-start)/period + 1, Step: period}, within); err != nil {
				return err
			}
		}
	}
	return part(nd.Between(end, whole.Count), nil)
}

// lcm is the least common multiple, or math.MaxInt64 if that overflows.
func lcm(a, b int64) int64 {
	x, y := a, b
	for y != 0 {
		x, y = y, x%y
	}
	return nd.Shape{a / x, b}.Cells()
}

// sweep cuts a line at the ends of some items, and yields each part with the
// items that cover it. It reuses that slice.
func sweep[T any](items []T, ends func(T) (lo, hi int64)) iter.Seq2[nd.Range, []T] {
	lo := func(item T) int64 { v, _ := ends(item); return v }
	hi := func(item T) int64 { _, v := ends(item); return v }
	return func(yield func(nd.Range, []T) bool) {
		waiting := slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(lo(a), lo(b)) })
		var active []T
		for at := int64(0); len(waiting)+len(active) > 0; {
			if len(active) == 0 {
				at = lo(waiting[0])
			}
			for len(waiting) > 0 && lo(waiting[0]) == at {
				active, waiting = append(active, waiting[0]), waiting[1:]
			}
			end := hi(slices.MinFunc(active, func(a, b T) int { return cmp.Compare(hi(a), hi(b)) }))
			if len(waiting) > 0 {
				end = min(end, lo(waiting[0]))
			}
			if !yield(nd.Between(at, end), active) {
				return
			}
			at, active = end, slices.DeleteFunc(active, func(item T) bool { return hi(item) == end })
		}
	}
}
