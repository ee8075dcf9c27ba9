package huffman

import "math"

// Entropy estimates the bits that symbols take in the best code.
func Entropy(counts []uint32) int {
	bits, _, _ := survey(counts)
	return bits
}

// PrefixBits is [Entropy] for a prefix code, in which even the commonest symbol takes a bit.
func PrefixBits(counts []uint32) int {
	bits, total, most := survey(counts)
	if 2*most > total {
		bits += total - Entropy([]uint32{uint32(most), uint32(total - most)})
	}
	return bits
}

func survey(counts []uint32) (entropy, total, most int) {
	var s sums
	for _, count := range s.addVector(counts) {
		s.most = max(s.most, int(count))
		if s.total += int(count); count < uint32(len(smallTerms)) {
			s.terms += int(smallTerms[count])
		} else {
			s.terms += int(count) * Log2(count)
		}
	}
	return (s.total*Log2(uint32(s.total)) - s.terms) >> LogShift, s.total, s.most
}

// sums are those of some counts, and of each times its logarithm, beside the largest.
type sums struct{ total, terms, most int }

// smallTerms holds each count times its logarithm.
var smallTerms = func() (t [1 << 10]uint32) {
	for count := range t {
		t[count] = uint32(count * Log2(uint32(count)))
	}
	return t
}()

// LogShift is the number of fraction bits in [Log2].
const LogShift = 16

// The logarithm of 1+x lies above x by about x(1-x)(bend0 - x(bend1 - x bend2)).
const (
	bend0, bend1, bend2 = 28712, 15512, 5263
	exponentBias        = 127 << LogShift
)

// Log2 is a logarithm in fixed point, good to three places. That of 0 is meaningless.
// It needs no table, so that vector code can give the very same.
func Log2(n uint32) int {
	straight := math.Float32bits(float32(int32(n))) >> (23 - LogShift)
	x := straight & 0xffff
	bend := bend0 - x*(bend1-x*bend2>>16)>>16
	return int(straight+x*(0xffff-x)>>16*bend>>16) - exponentBias
}
