package column

import (
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/ndslab/ndslab/internal/recast"
)

// The hashes differ in each process, so that no file can be made to collide.
var (
	textSeed = maphash.MakeSeed()
	seed     = rand.Uint64()
)

var stamps = func() (all [1024]uint32) {
	for i := range all {
		for bits.OnesCount32(all[i]) < 3 {
			all[i] |= 1 << rand.IntN(32)
		}
	}
	return all
}()

func mix(h, v uint64) uint64 {
	hi, lo := bits.Mul64(h^v, 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0xd6e8feb86659fd93
}

// Hash fills dst with a hash of each row's coordinates. Its high half
// chooses a slot of a [Table], and its low half is three bits to set in that slot's filter.
func (cs Codings) Hash(dst []uint64, b Batch) {
	Fill(dst, seed)
	for d, c := range cs {
		switch col := &b[d]; c.Size {
		case 0:
			for i := range dst {
				dst[i] = mix(dst[i], maphash.Bytes(textSeed, col.Cell(i)))
			}
		case 1:
			hash(dst, col.Data, c)
		case 2:
			hash(dst, recast.Slice[uint16](col.Data), c)
		case 4:
			hash(dst, recast.Slice[uint32](col.Data), c)
		default:
			hash(dst, recast.Slice[uint64](col.Data), c)
		}
	}
	for i, h := range dst {
		dst[i] = h&^math.MaxUint32 | uint64(stamps[h>>20%uint64(len(stamps))])
	}
}

// Scramble fills dst with hashes of numbers. Two are the same only if the numbers are.
func (c Coding) Scramble(dst []uint64, col *Column) {
	c.Keys(dst, col)
	for i, key := range dst {
		key = (key ^ seed) * 0x9e3779b97f4a7c15
		dst[i] = (key ^ key>>32) * 0xd6e8feb86659fd93
	}
}

func hash[T Word](dst []uint64, src []T, c Coding) {
	src = src[:len(dst)]
	if c.Float() {
		for i, v := range src {
			dst[i] = mix(dst[i], c.KeyOfBits(uint64(v)))
		}
		return
	}
	for i, v := range src {
		dst[i] = mix(dst[i], uint64(v))
	}
}

// Table finds the rows of a tile by the hash of their coordinates. Most lookups
// find nothing, so a filter of 32 to 64 bits a row answers first.
type Table struct {
	shift  uint // leaves the bits of a hash that choose a head
	filter []uint32
	heads  []uint32 // 1 more than the first row of each chain, or 0
	next   []uint32 // likewise, for the row after each
}

func slots(n int) int { return 2 << bits.Len(uint(n)/2) }

// TableBytes is the memory that a table of n rows takes.
func TableBytes(n int) int64 { return 8*int64(slots(n)) + 4*int64(n) }

// Build fills the table, in room, which has TableBytes.
func (t *Table) Build(hashes []uint64, room []byte) {
	n := slots(len(hashes))
	clear(room[:8*n])
	t.shift = uint(64 - bits.TrailingZeros(uint(n)))
	t.heads, t.filter, t.next = recast.Slice[uint32](room[:4*n]), recast.Slice[uint32](room[4*n:8*n]), recast.Slice[uint32](room[8*n:])
	filter, heads, next, shift := t.filter, t.heads[:len(t.filter)], t.next[:len(hashes)], t.shift&63
	for i := len(hashes) - 1; i >= 0; i-- {
		h := hashes[i]
		at := h >> shift
		filter[at] |= uint32(h)
		next[i], heads[at] = heads[at], uint32(i+1)
	}
}

// Sift lists the positions of the hashes that may be in the table, in dst, which is as long.
func (t *Table) Sift(dst []uint32, hashes []uint64) []uint32 {
	n, filter, shift := 0, t.filter, t.shift&63
	for i, h := range hashes {
		if uint32(h)&^filter[h>>shift] == 0 {
			dst[n] = uint32(i)
			n++
		}
	}
	return dst[:n]
}

// First is the lowest row that may have the hash, or -1.
func (t *Table) First(hash uint64) int { return int(t.heads[hash>>t.shift]) - 1 }

// Next is the row after row that may have the same hash, or -1.
func (t *Table) Next(row int) int { return int(t.next[row]) - 1 }
