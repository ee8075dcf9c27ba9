package lz

import "github.com/ndslab/ndslab/codec/internal/huffman"

// byteSample counts about a quarter of some bytes.
type byteSample struct {
	counts [256]uint32
	n      int
}

// It takes a run from each step, which is not a power of two, as the lengths of rows are.
const sampleRun, sampleStep = 64, 4*64 + 16

func (s *byteSample) take(data []byte) { s.takeEvery(sampleStep, data) }

func (s *byteSample) takeEvery(step int, data []byte) {
	for at := 0; at+sampleStep <= len(data); at, s.n = at+step, s.n+sampleRun {
		for b := data[at:][:sampleRun]; len(b) >= 4; b = b[4:] {
			s.counts[b[0]]++
			s.counts[b[1]]++
			s.counts[b[2]]++
			s.counts[b[3]]++
		}
	}
}

// takeUnlessNoise is take, but stops after a quarter if that is clearly noise. It returns the bits of data.
func (s *byteSample) takeUnlessNoise(data []byte, o *Options) int {
	const parts = 4
	s.takeEvery(parts*sampleStep, data)
	// A quarter of the flattery is kept as a margin, which is thrice what chance does to so few.
	if bits := s.bits(len(data)) + noiseFlattery*len(data)/s.n*3/4; o.isNoise(bits, len(data)) {
		return bits
	}
	for part := 1; part < parts; part++ {
		s.takeEvery(parts*sampleStep, data[part*sampleStep:])
	}
	return s.bits(len(data))
}

// bits is those of n such bytes. A sample has less entropy than the whole, so it errs towards counting everything.
func (s *byteSample) bits(n int) int { return huffman.Entropy(s.counts[:]) * n / max(s.n, 1) }

func sampledBits(data []byte) int {
	var s byteSample
	s.take(data)
	return s.bits(len(data))
}

// estimate gives the counts of n such bytes, and reports whether they are good enough to code by.
// Every byte must then have a code, which costs little only if the sample lacks few.
func (s *byteSample) estimate(counts *[256]uint32, n int) bool {
	const mostUnseen, scaleLog = 64, 8
	scale, unseen := uint32(n<<scaleLog/max(s.n, 1)), len(counts)
	for i, count := range &s.counts {
		counts[i] = max(count*scale>>scaleLog, 1)
		unseen -= int(min(count, 1))
	}
	return unseen <= mostUnseen
}

// countBytes keeps four sets of counts, so that equal bytes do not wait for each other.
func countBytes(counts *[256]uint32, b []byte) {
	clear(counts[:])
	if len(b) >= 1024 {
		var more [3][256]uint32
		for ; len(b) >= 8; b = b[8:] {
			counts[b[0]]++
			more[0][b[1]]++
			more[1][b[2]]++
			more[2][b[3]]++
			counts[b[4]]++
			more[0][b[5]]++
			more[1][b[6]]++
			more[2][b[7]]++
		}
		for i := range counts {
			counts[i] += more[0][i] + more[1][i] + more[2][i]
		}
	}
	for _, v := range b {
		counts[v]++
	}
}
