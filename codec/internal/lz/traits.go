package lz

import (
	"unsafe"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// traits describe the bytes outside long runs, so more or less of a fill value does not change them.
// A difference of 8 in any is about the least that calls for another search.
type traits [9]int16

const (
	repeatTraits = iota // one for each of the distances 1, 2, 4 and 8
	stepTrait    = iota + 3
	entropyTrait
	echoTrait // how often four bytes come again, which single bytes do not tell
	flatTrait
	afarTrait

	// yes is the value of a trait that holds, or that all bytes have.
	yes = 64
	// The entropy is in eighths of a bit.
	dullEntropy = 32
)

// distance is how unlike two segments are.
func (t *traits) distance(u *traits) (most int) {
	for i := range t {
		most = max(most, int(t[i]-u[i]), int(u[i]-t[i]))
	}
	return most
}

// cellSize is the distance at which bytes repeat clearly more than at the one before, or 0.
func (t *traits) cellSize() int {
	for i := 3; i > 0; i-- {
		if t[repeatTraits+i] > 2*t[repeatTraits+i-1]+4 {
			return 1 << i
		}
	}
	return 0
}

// traitsOf measures the groups of a segment that start at some places, which all follow 8 bytes.
func traitsOf(segment []byte, places []uint16) (t traits) {
	if len(places) == 0 {
		t[flatTrait] = yes
		return t
	}
	src := unsafe.Pointer(unsafe.SliceData(segment))
	t[echoTrait] = int16(4 * huffman.Log2(uint32(4+echoes(src, places))) >> huffman.LogShift)
	// Half of them tell enough of the rest.
	n := (len(places) + 1) / 2 * group
	repeats, small := likeNeighbours(src, places)
	for i, count := range repeats {
		t[repeatTraits+i] = int16(yes * count / n)
	}
	t[stepTrait] = int16(yes / 2 * small / n)
	t[entropyTrait] = int16(8 * (huffman.Log2(uint32(n*n/2)) - huffman.Log2(uint32(equalPairs(src, places)+1))) >> huffman.LogShift)
	return t
}

// echoes counts the words of four bytes that have come before.
func echoes(src unsafe.Pointer, places []uint16) (n int) {
	var seen [1 << 9]uint16 // by a word's hash, more of that hash
	echo := func(at int) int {
		hash := uint64(load32(src, at)) * hashPrime
		place, tag := &seen[hash>>55], uint16(hash>>39)|1
		old := *place
		*place = tag
		return int(uint32(old^tag)-1) >> 31
	}
	for _, place := range places {
		at := int(place)
		n += echo(at) + echo(at+4) + echo(at+8) + echo(at+12)
	}
	return n
}

// Sums of up to 255 are kept in each byte of a word.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x80 * lowBits
)

// zeroBytes has 1 in each byte where a word has 0.
func zeroBytes(x uint64) uint64 { return ^(x&^highBits + (highBits - lowBits) | x) & highBits >> 7 }

func sumBytes(x uint64) int {
	const even, halves = 0x00ff00ff00ff00ff, 0x0001000100010001
	return int((x&even + x>>8&even) * halves >> 48)
}

// likeNeighbours counts the bytes of every second group that equal the one 1, 2, 4 and 8 before, and those within 16 of the last.
func likeNeighbours(src unsafe.Pointer, places []uint16) (repeats [4]int, small int) {
	var one, two, four, eight, near uint64
	for i := 0; i < len(places); i += 2 {
		for at := int(places[i]); at < int(places[i])+group; at += 8 {
			x, last := load64(src, at), load64(src, at-1)
			step := (x | highBits) - last&^highBits ^ (x^^last)&highBits
			near += zeroBytes((step ^ step<<1) & (0xe0 * lowBits))
			one += zeroBytes(x ^ last)
			two += zeroBytes(x ^ load64(src, at-2))
			four += zeroBytes(x ^ load64(src, at-4))
			eight += zeroBytes(x ^ load64(src, at-8))
		}
	}
	return [...]int{sumBytes(one), sumBytes(two), sumBytes(four), sumBytes(eight)}, sumBytes(near)
}

// equalPairs counts those among all the bytes of every second group.
func equalPairs(src unsafe.Pointer, places []uint16) (pairs int) {
	// Each has a count in each byte of a word, so that equal bytes do not wait for each other.
	var counts [256][4]uint8
	n := 0
	for i := 0; i < len(places); i, n = i+2, n+group {
		for b := (*[group]byte)(unsafe.Add(src, places[i]))[:]; len(b) >= 4; b = b[4:] {
			counts[b[0]][0]++
			counts[b[1]][1]++
			counts[b[2]][2]++
			counts[b[3]][3]++
		}
	}
	for i := range counts {
		c := load32(unsafe.Pointer(&counts), 4*i)
		count := int((c&0xff00ff + c>>8&0xff00ff) * 0x10001 >> 16)
		pairs += count * count
	}
	return (pairs - n) / 2
}
