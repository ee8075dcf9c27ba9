//go:build !purego

package deflate

import (
	"bytes"
	"crypto/subtle"
	"math/bits"

	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// bytewise decodes a block in which most symbols are literals of 8 bits, as when zlib codes noise.
// Such codes seldom fall into step for a walker, but a run of them is just bytes to translate, 32 at a time.
type bytewise struct {
	// literals is what each code stands for. Within each half, a row of 16 is XORed with the one before.
	literals [256]byte
	// The codes are adjacent. The sum for a byte's two halves is its place among them, less 128.
	low, high [16]int8
	last      int8 // that sum for the last of them
	count     int  // of the codes, or 0 if the block is not of this kind
}

const (
	// bytewiseFrom is the number of such literals from which their runs are long enough.
	bytewiseFrom = 224
	// One turn of runsVector stays within these many bytes of where it started.
	runSrcMargin, runDstMargin = 32 + srcMargin, 32 + dstMargin
)

// plan says whether a block with these code lengths is of this kind.
func (w *bytewise) plan(litlen []uint8) bool {
	if w.count = bytes.Count(litlen[:endOfBlock], []byte{8}); w.count < bytewiseFrom || !kernel.Vector {
		w.count = 0
	}
	return w.count > 0
}

// enter takes the code of the literals and lengths, which b has just built.
func (w *bytewise) enter(b *builder) {
	if w.count == 0 {
		return
	}
	codes, entries := b.codes[b.start[8]:][:w.count], b.entries[b.start[8]:]
	var plain [256]byte
	for i, code := range codes {
		plain[uint8(code)] = byte(entries[i] >> 16)
	}
	w.literals = plain
	subtle.XORBytes(w.literals[16:128], plain[16:128], plain[:])
	subtle.XORBytes(w.literals[128+16:], plain[128+16:], plain[128:])

	first := bits.Reverse8(uint8(codes[0]))
	for half := range uint8(16) {
		w.low[half] = int8(bits.Reverse8(half) - first - 128)
		w.high[half] = int8(bits.Reverse8(half << 4))
	}
	w.last = int8(w.count - 1 - 128)
}

// decode takes the cursor through the block as far as [cursor.fast] would, but with wider margins.
func (w *bytewise) decode(c *cursor, t *tables) {
	if w.count > 0 && c.in+runSrcMargin <= len(c.src) && c.out+runDstMargin <= len(c.dst) {
		c.seek(runsVector(c, t, &lz.Patterns, w, c.bit()))
	}
}

// runsVector takes in turn a run of up to 32 such literals, and any one symbol. It returns the bit reached.
//
//go:noescape
func runsVector(c *cursor, t *tables, patterns *lz.PatternTable, w *bytewise, bit int) int

// runShifts are the counts that bring bytes into line from each bit, as the shifts load them.
//
//nolint:unused // only by assembly
var runShifts = func() (shifts [8][4]uint64) {
	for bit := range uint64(len(shifts)) {
		shifts[bit] = [4]uint64{0: bit, 2: 8 - bit}
	}
	return shifts
}()
