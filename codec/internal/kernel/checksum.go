package kernel

// Both checksums are a sum of values and a sum of those sums. A run of n values
// adds their sum to the first, and to the second n times the first as it was,
// and each value times its distance from the run's end.

// Adler32 is the checksum of RFC 1950.
func Adler32(b []byte) uint32 {
	const modulus = 65521
	const run = 1 << 16 // the vector form's sums stay within 32 bits
	s1, s2 := uint64(1), uint64(0)
	for len(b) > 0 {
		n := min(len(b), run)
		done, sum, weighted := sumBytesVector(b[:n])
		s2 += uint64(done)*s1 + weighted
		s1 += sum
		rest := b[done:n]
		for ; len(rest) >= 4; rest = rest[4:] {
			w, x, y, z := uint64(rest[0]), uint64(rest[1]), uint64(rest[2]), uint64(rest[3])
			s2 += 4*(s1+w) + 3*x + 2*y + z
			s1 += w + x + y + z
		}
		for _, v := range rest {
			s1 += uint64(v)
			s2 += s1
		}
		s1, s2, b = s1%modulus, s2%modulus, b[n:]
	}
	return uint32(s2<<16 | s1)
}

// Fletcher32 is HDF5's checksum of big-endian 16-bit words. An odd byte is the
// high half of a last word.
func Fletcher32(b []byte) uint32 {
	const run = 4096 // the vector form's sums stay within 32 bits
	// In ones' complement, only a sum of zeros is 0; other multiples are 0xffff.
	fold := func(s uint64) uint64 {
		if s == 0 {
			return 0
		}
		return (s-1)%0xffff + 1
	}
	var s1, s2 uint64
	for len(b) > 0 {
		n := min(len(b), run)
		done, sum, weighted := sumWordsVector(b[:n])
		s2 += uint64(done/2)*s1 + weighted
		s1 += sum
		rest := b[done:n]
		for ; len(rest) >= 2; rest = rest[2:] {
			s1 += uint64(rest[0])<<8 | uint64(rest[1])
			s2 += s1
		}
		if len(rest) == 1 {
			s1 += uint64(rest[0]) << 8
			s2 += s1
		}
		s1, s2, b = fold(s1), fold(s2), b[n:]
	}
	return uint32(s2<<16 | s1)
}
