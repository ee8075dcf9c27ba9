package order

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/recast"
)

// Each row is sorted as one word: its number in the low bits, which makes the
// sort stable, and above that as many bits of its keys as fit, less those in
// which no two rows differ. Rows that tie then get the next bits, and so on.

// SortBytes is the memory that sorting takes for each row.
const SortBytes = 16

const (
	block     = 2048     // keys that are computed at once, to stay in the first cache
	shareRows = 32 << 10 // the fewest rows worth a worker
	fewRows   = 24       // insertion sort is faster up to here
)

// Sort lists the rows of b in order. It uses room, which has SortBytes for each.
func (o Order) Sort(ctx context.Context, job *exec.Job, b column.Batch, room []byte) ([]uint32, error) {
	n := b.Len()
	both := recast.Slice[uint64](room)
	words, spare := both[:n], both[n:2*n]
	for i := range words {
		words[i] = uint64(i)
	}
	s := &sorting{order: o, batch: b, rowBits: bits.Len(uint(n)), job: job, ctx: ctx}
	if err := s.sort(words, spare, cursor{}); err != nil {
		return nil, err
	}
	rows, mask := recast.Slice[uint32](spare)[:n], s.mask()
	for i, w := range words {
		rows[i] = uint32(w & mask)
	}
	return rows, nil
}

type sorting struct {
	order   Order
	batch   column.Batch
	rowBits int
	job     *exec.Job
	ctx     context.Context
}

// cursor is how far some rows are known to tie: up to a part, and an offset in its text.
type cursor struct{ part, offset int }

func (s *sorting) mask() uint64 { return 1<<s.rowBits - 1 }

func (s *sorting) shares(n int) int { return max(min(n/shareRows, s.job.Workers()), 1) }

// spread calls do for equal shares of n rows, on the workers if there are enough.
func (s *sorting) spread(n int, do func(share, lo, hi int)) error {
	shares := s.shares(n)
	if shares == 1 {
		do(0, 0, n)
		return nil
	}
	return s.job.Each(s.ctx, shares, func(_ context.Context, i int) error {
		do(i, i*n/shares, (i+1)*n/shares)
		return nil
	})
}

func (s *sorting) sort(words, spare []uint64, at cursor) (err error) {
	for used := 0; used == 0; {
		if len(words) < 2 || at.part == len(s.order) {
			return nil
		}
		if at, used, err = s.pack(words, spare, at); err != nil {
			return err
		}
	}
	if err := s.radix(words, spare); err != nil || at.part == len(s.order) {
		return err
	}
	return s.breakTies(words, spare, at)
}

// breakTies sorts each run of sorted words whose keys are equal.
func (s *sorting) breakTies(words, spare []uint64, at cursor) error {
	runEnd := func(i int) int {
		for i++; i < len(words) && words[i]>>s.rowBits == words[i-1]>>s.rowBits; {
			i++
		}
		return min(i, len(words))
	}
	sortRuns := func(lo, hi int) error {
		for end := lo; lo < hi; lo = end {
			for end++; end < hi && words[end]>>s.rowBits == words[lo]>>s.rowBits; {
				end++
			}
			if end-lo > 1 {
				if err := s.sort(words[lo:end], spare[lo:end], at); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if s.shares(len(words)) == 1 {
		return sortRuns(0, len(words))
	}
	cuts := []int{0}
	for last := 0; last < len(words); cuts = append(cuts, last) {
		last = runEnd(last + shareRows)
	}
	return s.job.Each(s.ctx, len(cuts)-1, func(_ context.Context, i int) error { return sortRuns(cuts[i], cuts[i+1]) })
}

// keyRange is the range of some keys, and whether any is of text that goes on.
type keyRange struct {
	lo, hi uint64
	more   bool
}

// pack replaces the keys in words with those from at on. It returns how far
// rows with equal words then tie, and how many bits it used.
func (s *sorting) pack(words, keys []uint64, at cursor) (_ cursor, used int, err error) {
	for room := 64 - s.rowBits; at.part < len(s.order) && used < room; {
		r, err := s.measure(words, keys, at)
		if err != nil {
			return at, 0, err
		}
		width := bits.Len64(r.hi - r.lo)
		dropped := max(width-(room-used), 0)
		keep := ^uint64(0)
		if used == 0 {
			keep = s.mask()
		}
		if used += width - dropped; width > 0 {
			if err := s.insert(words, keys, keep, r.lo, dropped, 64-used); err != nil {
				return at, 0, err
			}
		}
		switch {
		case dropped > 0:
		case r.more:
			at.offset += pieceLength
		default:
			at = cursor{part: at.part + 1}
		}
	}
	return at, used, nil
}

// measure computes the keys at a cursor.
func (s *sorting) measure(words, keys []uint64, at cursor) (keyRange, error) {
	if s.shares(len(words)) == 1 {
		return s.measureShare(words, keys, at), nil
	}
	ranges := make([]keyRange, s.shares(len(words)))
	err := s.spread(len(words), func(i, lo, hi int) { ranges[i] = s.measureShare(words[lo:hi], keys[lo:hi], at) })
	all := ranges[0]
	for _, r := range ranges {
		all = keyRange{min(all.lo, r.lo), max(all.hi, r.hi), all.more || r.more}
	}
	return all, err
}

func (s *sorting) measureShare(words, keys []uint64, at cursor) keyRange {
	lo, hi, more := uint64(math.MaxUint64), uint64(0), false
	for start := 0; start < len(words); start += block {
		end := min(start+block, len(words))
		more = s.order[at.part].keys(keys[start:end], s.batch, words[start:end], s.mask(), at.offset) || more
		for _, k := range keys[start:end] {
			lo, hi = min(lo, k), max(hi, k)
		}
	}
	return keyRange{lo, hi, more}
}

func (s *sorting) insert(words, keys []uint64, keep, base uint64, dropped, shift int) error {
	if s.shares(len(words)) == 1 {
		insert(words, keys, keep, base, dropped, shift)
		return nil
	}
	return s.spread(len(words), func(_, lo, hi int) { insert(words[lo:hi], keys[lo:hi], keep, base, dropped, shift) })
}

func insert(words, keys []uint64, keep, base uint64, dropped, shift int) {
	keys = keys[:len(words)]
	for i, w := range words {
		words[i] = w&keep | (keys[i]-base)>>(dropped&63)<<(shift&63)
	}
}

// radix sorts words. The workers scatter them by their top byte, and then sort a bucket each.
func (s *sorting) radix(words, spare []uint64) error {
	const buckets = 256
	if s.shares(len(words)) == 1 {
		radix(words, spare)
		return nil
	}
	if slices.IsSorted(words) {
		return nil
	}
	next := make([][buckets]int, s.shares(len(words)))
	err := s.spread(len(words), func(share, lo, hi int) {
		for _, w := range words[lo:hi] {
			next[share][w>>56]++
		}
	})
	if err != nil {
		return err
	}
	var starts [buckets + 1]int
	for b := range buckets {
		end := starts[b]
		for i := range next {
			next[i][b], end = end, end+next[i][b]
		}
		starts[b+1] = end
	}
	err = s.spread(len(words), func(share, lo, hi int) {
		at := &next[share]
		for _, w := range words[lo:hi] {
			spare[at[w>>56]] = w
			at[w>>56]++
		}
	})
	if err != nil {
		return err
	}
	return s.job.Each(s.ctx, buckets, func(_ context.Context, b int) error {
		radixInto(words[starts[b]:starts[b+1]], spare[starts[b]:starts[b+1]])
		return nil
	})
}

// radix sorts distinct words in place.
func radix(words, spare []uint64) {
	if len(words) <= fewRows {
		insertionSort(words)
	} else if !slices.IsSorted(words) {
		copy(spare, words)
		radixInto(words, spare[:len(words)])
	}
}

// radixInto sorts distinct words from src into dst, and spoils src. It scatters
// them by the highest bits that differ, into buckets of a word or two if it can.
func radixInto(dst, src []uint64) {
	if len(src) <= fewRows {
		copy(dst, src)
		insertionSort(dst)
		return
	}
	var differ uint64
	for _, w := range src {
		differ |= w ^ src[0]
	}
	const widest = 13
	width := min(bits.Len(uint(len(src))), widest, bits.Len64(differ))
	if len(src) > 8<<widest { // so many streams would miss the cache
		width = 8
	}
	var counts []uint32
	if width <= 8 {
		counts = make([]uint32, 1<<8)[:1<<width]
	} else {
		counts = make([]uint32, 1<<widest)[:1<<width]
	}
	shift, mask := uint(bits.Len64(differ)-width)&63, uint64(len(counts)-1)
	for _, w := range src {
		counts[w>>shift&mask]++
	}
	var total, largest uint32
	for b, n := range counts {
		counts[b], total, largest = total, total+n, max(largest, n)
	}
	for _, w := range src {
		b := w >> shift & mask
		dst[counts[b]] = w
		counts[b]++
	}
	if start := uint32(0); largest > fewRows {
		for _, end := range counts {
			if end-start > fewRows {
				radix(dst[start:end], src[start:end])
			}
			start = end
		}
	}
	insertionSort(dst)
}

func insertionSort(words []uint64) {
	for i := 1; i < len(words); i++ {
		w, j := words[i], i
		for ; j > 0 && words[j-1] > w; j-- {
			words[j] = words[j-1]
		}
		words[j] = w
	}
}
