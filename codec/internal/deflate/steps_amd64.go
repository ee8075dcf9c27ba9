//go:build !purego

package deflate

import "github.com/ndslab/ndslab/codec/internal/lz"

// A stepTable makes a block's two codes one machine, which a lane runs with no branches:
//
//	byte 0  how many bits to consume, extra bits included
//	byte 1  how many bits index the next table
//	byte 2  the literal, a length less the least or else unknownLength, or a distance's symbol
//	byte 3  where the next table starts, in eights
//
// A literal is one step and a match two, and a code too long for its main table adds one.
type stepTable [rootAt + 1<<litlenBits]uint32

const (
	// The distances' table comes first. The root is the only one for which the top bit is set.
	stopAt   = 1 << distBits
	nestedAt = stopAt + 8
	rootAt   = 1024

	// unknownLength has extra bits beyond the main table. The length that it would be is taken as such too.
	unknownLength = maxMatch - minMatch - 1

	toDist = distBits << 8
	toStop = stopAt / 8 << 24 // after the end of the block or a wrong code, which only the cursor can judge
	toRoot = rootAt/8<<24 | litlenBits<<8
)

// enter adds the code that b has just built: that of the literals and lengths, and then that of the distances.
func (w *walker) enter(b *builder, distances bool) {
	if !w.ready {
		return
	}
	t, mainBits, then := w.steps[rootAt:], litlenBits, uint32(toDist)
	if distances {
		t, mainBits, then = w.steps[:], distBits, toRoot
	} else {
		w.steps[stopAt], w.free = toRoot, nestedAt
	}
	step := func(entry uint32) uint32 {
		switch {
		case entry&entryLiteral != 0:
			return entry&0xff003f | toRoot
		case entry&entrySpecial != 0:
			return entry&63 | toStop
		case distances:
			symbol, _ := lz.DistanceBin(entry >> 16)
			return entry&63 | then | uint32(symbol)<<16
		}
		return entry&63 | then | unknownLength<<16
	}
	t[0] = toStop
	var room [litlenCodes - endOfBlock + 1]uint16
	lengths := room[:0] // the codes so far that are of lengths
	for n := 1; n <= mainBits; n++ {
		copy(t[1<<(n-1):1<<n], t)
		for i := b.start[n]; i < b.start[n+1]; i++ {
			if t[b.codes[i]] = step(b.entries[i]); !distances && b.entries[i]&(entryLiteral|entrySpecial) == 0 {
				lengths = append(lengths, uint16(i))
			}
		}
		for _, i := range lengths {
			if entry := b.entries[i]; int(entry&63) == n {
				spellLength(t, entry, b.codes[i])
			}
		}
	}
	// Longest first, so that each nested table is as wide as its own codes need.
	var nested []uint32
	for n, prefix := maxCodeBits, -1; n > mainBits; n-- {
		for i := b.start[n+1] - 1; i >= b.start[n]; i-- {
			code, width := int(b.codes[i]), n-mainBits
			if p := code & (1<<mainBits - 1); p != prefix {
				if w.ready = w.free+1<<width <= rootAt; !w.ready {
					return
				}
				t[p] = uint32(w.free/8<<24 | width<<8 | mainBits)
				prefix, nested = p, w.steps[w.free:][:1<<width]
				w.free += max(1<<width, 8)
			}
			for at := code >> mainBits; at < len(nested); at += 1 << width {
				nested[at] = step(b.entries[i]) - uint32(mainBits)
			}
		}
	}
}

// spellLength gives a step to each length of an entry, whose extra bits index the main table.
func spellLength(t []uint32, entry uint32, code uint16) {
	n, all := entry>>8&63, entry&63
	for extra := range uint32(1) << (all - n) {
		t[uint32(code)|extra<<n] = all | toDist | (entry>>16-minMatch+extra)<<16
	}
}

// placeTables is what placeVector needs to read a distance from its step.
//
//nolint:unused // only by assembly
var placeTables = func() (t placeTable) {
	for symbol := range distCodes {
		base, extra := distRange(symbol)
		t.distances[symbol].base, t.distances[symbol].extra = uint32(base), uint32(extra<<8-extra)
	}
	for step := range t.groups {
		t.groups[step] = uint16(step / groupSteps)
	}
	return t
}()

type placeTable struct { //nolint:unused // only by assembly
	// Added to the bit after a distance, extra gives its extra bits' first bit, and above that their number.
	distances [distCodes]struct{ base, extra uint32 }
	groups    [laneSteps + 1]uint16 // each step's group
}
