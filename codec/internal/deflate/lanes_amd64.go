//go:build !purego

package deflate

import (
	"slices"

	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// A code's length is known only once it has been looked up, so a loop that takes
// symbols in turn mostly waits. A walker reads a block at several places at once.
// Every lane but the first starts blind, perhaps within a code, but prefix codes
// soon fall into step. A lane is used only from a bit at which both it and the
// cursor are between symbols, and from there on it must agree with the cursor.
type walker struct {
	steps stepTable
	lanes [laneCount]lane
	free  int  // the first place in steps for a nested table
	ready bool // steps is for the block at hand
	last  int  // the bytes of the last block that another followed: the guess for this one
}

const (
	laneCount = 6
	// A lane loads 8 bytes, and then takes a group of steps, which consume at most 8.
	groupSteps = 3
	laneGroups = 416
	laneSteps  = laneGroups * groupSteps
	// A round sends the lanes through this many bytes, at least and at most.
	minRound = 1 << 10
	maxRound = 6 << 10
	// overlap is the bytes that a lane walks into the next one's, for that to fall into step.
	overlap = 24
	// longSymbol is the first of the lengths that take longer to copy than to decode.
	longSymbol = endOfBlock + 13
	// placeMargin is how far one turn of placeVector may write.
	placeMargin = 32 + dstMargin
	// shortMatch is what one load copies. That way is given up if more than one in detourSteps leaves it.
	shortMatch, detourSteps = 16, 24
)

// lane records its steps. The first group only holds the place where it starts.
type lane struct {
	steps [laneSteps + 32]uint32 // as in a stepTable, but the low byte is the bit after, from the group's base
	bases [laneGroups]uint32     // the byte of the round that each group loaded
	// These are made from steps, and can be read 64 bytes past their ends.
	literals [laneSteps + 96]byte   //nolint:unused // only by assembly
	starts   [laneSteps/8 + 64]byte // a bit for each step that starts a symbol, but does not end it

	// short is the longest match to copy in the short way, which pays only if few make a detour.
	short, detours uint32
}

// after is the bit of the round that follows a step.
func (l *lane) after(step int) int {
	return 8*int(l.bases[step/groupSteps]) + int(uint8(l.steps[step]))
}

func (l *lane) endsSymbol(step int) bool { return l.steps[step]&toRoot == toRoot }

// plan says whether a block with these code lengths, and at most n bytes, is worth walking.
func (w *walker) plan(litlen []uint8, n int) bool {
	const all = 1 << maxCodeBits
	share := func(lengths []uint8) (n int) { // of the symbols, as their codes imply
		for _, length := range lengths {
			n += all >> (length & 15) & (all - 1)
		}
		return n
	}
	// Matches in turn are slow only if the processor cannot guess what comes next.
	literals := share(litlen[:endOfBlock])
	w.ready = kernel.Vector && min(n, w.guess()) >= 2*minRound && (literals >= all*9/16 ||
		literals >= all*3/8 && !slices.Contains(litlen[endOfBlock:], 1) && share(litlen[min(longSymbol, len(litlen)):]) < all/8)
	return w.ready
}

func (w *walker) guess() int {
	if w.last == 0 {
		return 16 << 10
	}
	return w.last
}

// decode takes the cursor as far through a block as walking pays.
func (w *walker) decode(c *cursor, t *tables) {
	first, most := c.position(), maxRound
	w.lanes[laneCount-1].short = shortMatch
	for strays := 0; w.ready && strays <= laneCount/2; {
		// Whatever is walked beyond the block's end is wasted. So equal rounds lead
		// up to the guess, and after it they start small and grow.
		at := c.bit() / 8
		size := first + w.guess() - at
		if size > 0 {
			size /= size/most + 1
		} else {
			size /= -2
		}
		if size = min(max(size, minRound), most, len(c.src)-srcMargin-at); size < minRound/2 || c.out+placeMargin > len(c.dst) {
			return
		}
		strays = 0
		steps := w.walk(c.src[at:], c.bit()%8, size/laneCount)
		for i := range w.lanes {
			w.lanes[i].short = w.lanes[(i+laneCount-1)%laneCount].short
			switch joined, more := w.lanes[i].join(c, t, at, steps); {
			case !more:
				return
			case !joined:
				strays++
			}
		}
		reach := w.lanes[0].after(steps-1) / 8 * laneSteps / steps // short codes fill a lane sooner
		most = min(max(laneCount*(reach-reach/8), minRound/2), maxRound)
	}
}

// walk starts lanes span bytes apart, the first at a bit of src[0]. It returns the steps that each has.
func (w *walker) walk(src []byte, bit, span int) int {
	for i := range w.lanes {
		w.lanes[i].bases[0], w.lanes[i].steps[groupSteps-1] = uint32(i*span), toRoot|uint32(bit)
	}
	for steps := groupSteps; ; {
		behind, furthest := 0, 0
		for i := range w.lanes {
			at := w.lanes[i].after(steps-1) / 8
			behind, furthest = max(behind, (i+1)*span+overlap-at), max(furthest, at)
		}
		groups := min(behind/4+2, (laneSteps-steps)/groupSteps, (len(src)-8-furthest)/8)
		if behind == 0 || groups <= 0 {
			return steps
		}
		walkVector(w, &src[0], steps/groupSteps, steps/groupSteps+groups)
		steps += groups * groupSteps
	}
}

// join moves the cursor to the end of a lane whose round began at a byte: symbol
// by symbol until the two are in step. It reports whether they ever were, and
// whether the cursor can go on.
func (l *lane) join(c *cursor, t *tables, round, steps int) (joined, more bool) {
	for !l.endsSymbol(steps - 1) {
		steps--
	}
	for step := groupSteps - 1; c.bit()-8*round < l.after(steps-1); {
		bit := c.bit() - 8*round
		for step+groupSteps < steps && l.after(step+groupSteps) < bit {
			step += groupSteps
		}
		for l.after(step) < bit {
			step++
		}
		if l.after(step) == bit && l.endsSymbol(step) {
			packVector(l, steps)
			// What follows the last step looks like a symbol that must be read again, so placing stops there.
			l.starts[steps/8] |= 1 << (steps % 8)
			l.steps[steps+1], l.detours = 0, 0
			step = placeVector(c, t, &lz.Patterns, l, &c.src[round], step+1, steps)
			if int(l.detours) > steps/detourSteps {
				l.short = 0
			}
			c.seek(8*round + l.after(step-1))
			return true, step == steps
		}
		src := c.src
		c.src = src[:min(c.in+srcMargin+2*overlap, len(src))]
		c.fast(t)
		if c.src = src; c.bit()-8*round == bit {
			return false, false
		}
	}
	return false, true
}

// walkVector takes every lane through some groups of steps.
//
//go:noescape
func walkVector(w *walker, src *byte, from, to int)

// packVector fills l.literals and l.starts for at least so many steps.
//
//go:noescape
func packVector(l *lane, steps int)

// placeVector decodes the symbols of some steps, and returns the step reached. Like
// fastVector it stops near the end of dst, and before a symbol that ends the block or is wrong.
//
//go:noescape
func placeVector(c *cursor, t *tables, patterns *lz.PatternTable, l *lane, round *byte, from, to int) int
