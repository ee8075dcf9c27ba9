package predicate

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
)

// Every test of a value is whether it lies in a set, or outside one. A set is
// sorted spans that do not overlap, so any number of them costs a binary search.

// span is the keys from lo to hi, both included.
type span struct{ lo, hi uint64 }

type numberSet []span

// newNumberSet is the values that a comparison accepts; for NotEqual and NotIn, rejects.
func newNumberSet(c format.Cond, coding column.Coding) numberSet {
	lowest, highest := coding.Limits()
	var set numberSet
	add := func(lo, hi uint64) {
		if coding.Float() { // the two zeros are one value, with keys side by side
			if lo == coding.Zero() {
				lo--
			}
			if hi == coding.Zero()-1 {
				hi--
			}
		}
		if lo <= hi {
			set = append(set, span{lo, hi})
		}
	}
	for i := 0; i < c.Values.Len(); i++ {
		switch key := coding.Key(c.Values.Cell(i)); {
		case c.Op == format.In || c.Op == format.NotIn:
			add(key, key)
		case c.Op == format.Within:
			i++
			add(key, coding.Key(c.Values.Cell(i)))
		case key < lowest || key > highest: // nothing compares with NaN
		case c.Op == format.Less && key > lowest:
			add(lowest, key-1)
		case c.Op == format.LessEqual:
			add(lowest, key)
		case c.Op == format.Greater && key < highest:
			add(key+1, highest)
		case c.Op == format.GreaterEqual:
			add(key, highest)
		case c.Op == format.Equal || c.Op == format.NotEqual:
			add(key, key)
		}
	}
	slices.SortFunc(set, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	merged := set[:0]
	for _, s := range set {
		if n := len(merged) - 1; n >= 0 && (s.lo <= merged[n].hi || s.lo-1 == merged[n].hi) {
			merged[n].hi = max(merged[n].hi, s.hi)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// from is the spans that reach key or lie beyond it.
func (s numberSet) from(key uint64) numberSet {
	lo, hi := 0, len(s)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); s[mid].hi < key {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return s[lo:]
}

// near is the spans that hold any key from lo to hi.
func (s numberSet) near(lo, hi uint64) numberSet {
	s = s.from(lo)
	return s[:sort.Search(len(s), func(i int) bool { return s[i].lo > hi })]
}

func (s numberSet) judge(lo, hi uint64) Verdict {
	switch s = s.from(lo); {
	case len(s) == 0 || s[0].lo > hi:
		return None
	case s[0].lo <= lo && s[0].hi >= hi:
		return All
	}
	return Some
}

// textSpan is the texts from lo up to, but not including, end. A nil end is no limit.
type textSpan struct{ lo, end []byte }

func (s textSpan) reaches(text []byte) bool { return s.end == nil || bytes.Compare(text, s.end) < 0 }

type textSet []textSpan

func newTextSet(c format.Cond) textSet {
	after := func(text []byte) []byte { return append(slices.Clip(text), 0) }
	var set textSet
	for i := 0; i < c.Values.Len(); i++ {
		switch text := c.Values.Cell(i); c.Op {
		case format.Within:
			i++
			set = append(set, textSpan{text, after(c.Values.Cell(i))})
		case format.Less:
			if len(text) > 0 {
				set = append(set, textSpan{nil, text})
			}
		case format.LessEqual:
			set = append(set, textSpan{nil, after(text)})
		case format.Greater:
			set = append(set, textSpan{after(text), nil})
		case format.GreaterEqual:
			set = append(set, textSpan{text, nil})
		default:
			set = append(set, textSpan{text, after(text)})
		}
	}
	slices.SortFunc(set, func(a, b textSpan) int { return bytes.Compare(a.lo, b.lo) })
	merged := set[:0]
	for _, s := range set {
		if n := len(merged) - 1; n < 0 || !merged[n].reaches(s.lo) {
			merged = append(merged, s)
		} else if !merged[n].reaches(s.end) {
			merged[n].end = s.end
		}
	}
	return merged
}

// points is the texts of a set whose spans each hold one, or else nil.
func (s textSet) points() map[string]bool {
	points := make(map[string]bool, len(s))
	for _, span := range s {
		if text, ok := bytes.CutSuffix(span.end, []byte{0}); !ok || !bytes.Equal(text, span.lo) {
			return nil
		}
		points[string(span.lo)] = true
	}
	return points
}

func (s textSet) judge(lo, hi []byte) Verdict {
	switch s = s[sort.Search(len(s), func(i int) bool { return s[i].reaches(lo) }):]; {
	case len(s) == 0 || bytes.Compare(s[0].lo, hi) > 0:
		return None
	case bytes.Compare(s[0].lo, lo) <= 0 && s[0].reaches(hi):
		return All
	}
	return Some
}
