package reduce

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// sums adds in 64 bits: float32s, or integers that are too few and too small to overflow.
type sums[T moments.Real, W moments.Number] struct {
	totals []W
	mean   bool
}

func addEach[W moments.Number, T moments.Real](totals []W, values []T) {
	done := addVectors(totals, values)
	totals, values = totals[done:], values[done:]
	for totals = totals[:len(values)]; len(values) >= 4 && len(totals) >= 4; totals, values = totals[4:], values[4:] {
		totals[0] += W(values[0])
		totals[1] += W(values[1])
		totals[2] += W(values[2])
		totals[3] += W(values[3])
	}
	for i, v := range values {
		totals[i] += W(v)
	}
}

func (s *sums[T, W]) Add(bin int, values []T, width int) {
	if width == 1 {
		addEach(s.totals[bin:], values)
		return
	}
	for ; len(values) > 0; values, bin = values[width:], bin+1 {
		var a, b W // so that an addition need not wait for the one before it
		run := values[:width]
		for ; len(run) >= 4; run = run[4:] {
			a, b = a+(W(run[0])+W(run[1])), b+(W(run[2])+W(run[3]))
		}
		for _, v := range run {
			a += W(v)
		}
		s.totals[bin] += a + b
	}
}

func (s *sums[T, W]) Repeat(bin, bins int, v T, n int64) {
	if v == 0 {
		return
	}
	product := W(v) * W(n)
	for i := bin; i < bin+bins; i++ {
		s.totals[i] += product
	}
}

func (s *sums[T, W]) Merge(bin int, other accumulator[T], from, n int) {
	addEach(s.totals[bin:], other.(*sums[T, W]).totals[from:from+n])
}

func (*sums[T, W]) Neutral() (T, bool) { return 0, true }

func (s *sums[T, W]) Result(counts []int64) (nd.Array, error) {
	if !s.mean {
		return nd.From(s.totals), nil
	}
	means := floatsOver(s.totals)
	for i, total := range s.totals {
		means[i] = float64(total) / float64(counts[i])
	}
	return nd.From(means), nil
}

// floatsOver is the memory of some totals, as room for a result of each.
func floatsOver[W moments.Number](totals []W) []float64 { return recast.Slice[float64](totals) }

// fineSums adds float64s, and keeps what each addition rounds away.
type fineSums[T moments.Real] struct {
	totals, lost []float64
	mean         bool
}

// twoSum is Knuth's: a + b, and exactly what that lacks.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	taken := sum - a
	return sum, (a - (sum - taken)) + (b - taken)
}

func (s *fineSums[T]) Add(bin int, values []T, width int) {
	totals, lost := s.totals[bin:], s.lost[bin:]
	if width == 1 {
		done := addFineVectors(totals, lost, values)
		totals, lost, values = totals[done:len(values)], lost[done:len(values)], values[done:]
		for i, v := range values {
			sum, rest := twoSum(totals[i], float64(v))
			totals[i], lost[i] = sum, lost[i]+rest
		}
		return
	}
	for i := 0; len(values) > 0; values, i = values[width:], i+1 {
		total, missed := totals[i], lost[i]
		for _, v := range values[:width] {
			sum, rest := twoSum(total, float64(v))
			total, missed = sum, missed+rest
		}
		totals[i], lost[i] = total, missed
	}
}

func (s *fineSums[T]) include(bin int, total, lost float64) {
	sum, rest := twoSum(s.totals[bin], total)
	s.totals[bin] = sum
	s.lost[bin] += rest + lost
}

func (s *fineSums[T]) Repeat(bin, bins int, v T, n int64) {
	if v == 0 {
		return
	}
	product := float64(float64(v) * float64(n))
	lost := math.FMA(float64(v), float64(n), -product)
	for i := bin; i < bin+bins; i++ {
		s.include(i, product, lost)
	}
}

func (s *fineSums[T]) Merge(bin int, other accumulator[T], from, n int) {
	o := other.(*fineSums[T])
	for i := range n {
		s.include(bin+i, o.totals[from+i], o.lost[from+i])
	}
}

func (*fineSums[T]) Neutral() (T, bool) { return 0, true }

func (s *fineSums[T]) Result(counts []int64) (nd.Array, error) {
	for i, lost := range s.lost {
		if !math.IsNaN(lost) { // as it is beside an infinity
			s.totals[i] += lost
		}
		if s.mean {
			s.totals[i] /= float64(counts[i])
		}
	}
	return nd.From(s.totals), nil
}

// longSums adds integers in 128 bits.
type longSums[T moments.Real, W moments.Number] struct {
	low  []W
	high []int64
	mean bool
}

// extension is the high word of an integer.
func extension[T moments.Real](v T) int64 {
	if v < 0 {
		return -1
	}
	return 0
}

func (s *longSums[T, W]) include(bin int, low uint64, high int64) {
	sum, carry := bits.Add64(uint64(s.low[bin]), low, 0)
	s.low[bin] = W(sum)
	s.high[bin] += high + int64(carry)
}

func (s *longSums[T, W]) Add(bin int, values []T, width int) {
	for ; len(values) > 0; values, bin = values[width:], bin+1 {
		var low, carry uint64
		var high int64
		for _, v := range values[:width] {
			low, carry = bits.Add64(low, uint64(v), 0)
			high += extension(v) + int64(carry)
		}
		s.include(bin, low, high)
	}
}

func (s *longSums[T, W]) Repeat(bin, bins int, v T, n int64) {
	if v == 0 {
		return
	}
	high, low := bits.Mul64(uint64(v), uint64(n))
	for i := bin; i < bin+bins; i++ {
		s.include(i, low, int64(high)+extension(v)*n)
	}
}

func (s *longSums[T, W]) Merge(bin int, other accumulator[T], from, n int) {
	o := other.(*longSums[T, W])
	for i := range n {
		s.include(bin+i, uint64(o.low[from+i]), o.high[from+i])
	}
}

func (*longSums[T, W]) Neutral() (T, bool) { return 0, true }

func (s *longSums[T, W]) Result(counts []int64) (nd.Array, error) {
	// The multiples of 2⁶⁴ by which a sum differs from its low word.
	excess := func(i int) int64 { return s.high[i] - extension(s.low[i]) }
	rounded := func(i int) float64 { return math.FMA(float64(excess(i)), 1<<64, float64(s.low[i])) }
	if s.mean {
		means := floatsOver(s.low)
		for i := range means {
			means[i] = rounded(i) / float64(counts[i])
		}
		return nd.From(means), nil
	}
	for i := range s.low {
		if excess(i) != 0 {
			return nd.Array{}, fmt.Errorf("%w: a sum of about %.4g does not fit in %v", nd.ErrConvert, rounded(i), nd.TypeOf[W]())
		}
	}
	return nd.From(s.low), nil
}
