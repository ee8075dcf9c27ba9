package wire

import (
	"cmp"
	"slices"
	"time"
)

// Extent is a run of addresses.
type Extent struct{ Addr, Size int64 }

func (e Extent) end() int64 { return e.Addr + e.Size }

// Hole is free space, and the generation of the change that freed it.
type Hole struct {
	Extent
	Freed int64
}

const (
	// A reader may still be using what the last few changes freed. So that much is
	// kept for it, as long as it is little.
	graceBytes       = 256 << 10
	graceGenerations = 64
	// Beyond this many holes, the smallest are forgotten, so that the record stays small.
	maxHoles = 1024
	minHole  = 16
)

// holes is free space that may be handed out, smallest first.
type holes []Extent

func bySize(a, b Extent) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Addr, b.Addr)) }

// take hands out n bytes, of which the first whole lie in one sector. They follow the last that were handed
// out if they are few and can, since a sync pays for each place. Otherwise the smallest hole that suits gives them.
func (h *holes) take(n, whole, last int64) (addr int64, ok bool) {
	if n == 0 {
		return 0, false
	}
	suits := func(e Extent) bool { return e.Size >= n && !spans(e.Addr, whole, Sector) }
	i := -1
	if n < Sector {
		i = slices.IndexFunc(*h, func(e Extent) bool { return e.Addr == last && suits(e) })
	}
	if i < 0 {
		i = slices.IndexFunc(*h, suits)
	}
	if i < 0 {
		return 0, false
	}
	hole := (*h)[i]
	*h = slices.Delete(*h, i, i+1)
	if rest := (Extent{hole.Addr + n, hole.Size - n}); rest.Size > 0 {
		at, _ := slices.BinarySearchFunc(*h, rest, bySize)
		*h = slices.Insert(*h, at, rest)
	}
	return hole.Addr, true
}

// Next is the record of a change that begins: it has a later generation, and releases
// the holes whose grace is over.
func (r Record) Next() Record {
	next := Record{Busy: true, Generation: max(r.Generation+1, time.Now().UnixMicro()), Released: r.Released}
	waiting := slices.DeleteFunc(slices.Clone(r.Holes), func(h Hole) bool { return h.Freed <= r.Released })
	slices.SortFunc(waiting, func(a, b Hole) int { return cmp.Compare(b.Freed, a.Freed) })
	var size, generations int64
	for i, h := range waiting {
		size += h.Size
		if i == 0 || h.Freed != waiting[i-1].Freed {
			generations++
		}
		if size > graceBytes || generations > graceGenerations {
			next.Released = h.Freed
			break
		}
	}
	next.Holes = r.Holes
	return next
}

// Reuse lets the sink hand out the holes that a record has released.
func (s *Sink) Reuse(r Record) {
	var free []Hole
	for _, h := range r.Holes {
		if h.Freed <= r.Released {
			free = append(free, Hole{Extent: h.Extent})
		}
	}
	free, _ = join(free)
	for _, h := range free {
		s.holes = append(s.holes, h.Extent)
	}
	slices.SortFunc(s.holes, bySize)
}

// Reused reports whether the sink has handed out any hole.
func (s *Sink) Reused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken > 0
}

// Free notes space that nothing will use once the change is committed. An undefined address is none.
func (s *Sink) Free(extents ...Extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range extents {
		if e.Addr != Undefined && e.Size > 0 {
			s.freed = append(s.freed, e)
		}
	}
}

// Unused ends the handing out of holes. It lists those of r that are left, which are
// free whether or not the change is committed.
func (s *Sink) Unused(r Record) []Hole {
	left := make([]Hole, 0, len(r.Holes))
	for _, e := range s.holes {
		left = append(left, Hole{Extent: e})
	}
	for _, h := range r.Holes {
		if h.Freed > r.Released {
			left = append(left, h)
		}
	}
	s.holes = nil
	return left
}

// WithFreed adds to some holes what the change of a generation has freed, in a file
// that ends at an address. If any two overlap, the file's structures cannot be
// trusted to say what is free, and it gives none.
func (s *Sink) WithFreed(left []Hole, generation, end int64) []Hole {
	all := append(make([]Hole, 0, len(left)+len(s.freed)), left...)
	for _, e := range s.freed {
		if e.Addr < s.SuperblockSize() || e.Size > end-e.Addr {
			return nil
		}
		all = append(all, Hole{e, generation})
	}
	all, sound := join(all)
	if !sound {
		return nil
	}
	all = slices.DeleteFunc(all, func(h Hole) bool { return h.Size < minHole })
	if len(all) <= maxHoles {
		return all
	}
	slices.SortFunc(all, func(a, b Hole) int { return bySize(b.Extent, a.Extent) })
	return all[:maxHoles]
}

// join merges, in place, the neighbours that are of one generation. sound is false if two overlap.
func join(all []Hole) (joined []Hole, sound bool) {
	slices.SortFunc(all, func(a, b Hole) int { return cmp.Compare(a.Addr, b.Addr) })
	joined = all[:0]
	for _, h := range all {
		n := len(joined)
		switch {
		case n > 0 && joined[n-1].end() > h.Addr:
			return nil, false
		case n > 0 && joined[n-1].end() == h.Addr && joined[n-1].Freed == h.Freed:
			joined[n-1].Size += h.Size
		default:
			joined = append(joined, h)
		}
	}
	return joined, true
}
