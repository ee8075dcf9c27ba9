package lz

import "encoding/binary"

const (
	seenBits = 14
	// longestStep lets a search that has crossed noise find matches again. It is prime, so it falls on every byte of a cell in turn.
	longestStep = 17
)

// Encoder holds where each hash of a match's first bytes was last seen.
type Encoder struct{ seen [1 << seenBits]uint16 }

func hashStart(start uint32) uint32 { return start * 2654435761 >> (32 - seenBits) }

// Encode encodes src into dst, which has room for a 32nd more, and returns the length used.
func (e *Encoder) Encode(d Dialect, dst, src []byte) int {
	clear(e.seen[:])
	out, done, blosc := 0, 0, d == BloscLZ
	period, longest := 1, 16 // the distance and length of the longest match of late
	spare := 8               // the bits of a word that need not match. c-blosc takes no match of three bytes, which seldom repay the time.
	if blosc {
		spare = 0
	}
	body := src[:max(len(src)-1, 0)] // the last byte stays a literal
	for at := 1; at+4 <= len(body); {
		word := binary.LittleEndian.Uint32(body[at:])
		slot := &e.seen[hashStart(word<<spare)]
		distance := int(uint16(at) - *slot)
		*slot = uint16(at)
		if uint(distance-1) >= farMark || (binary.LittleEndian.Uint32(body[at-distance:])^word)<<spare != 0 {
			at += min(1+(at-done)>>5, longestStep) // hurry through what does not compress
			continue
		}
		end := at + 3 + MatchLen(body[at+3:], body[at+3-distance:])
		if end-at >= longest {
			period, longest = distance, end-at
		} else if binary.LittleEndian.Uint32(body[at-period:]) == word { // the row above often beats the nearest match
			if other := at + MatchLen(body[at:], body[at-period:]); other > end {
				end, distance = other, period
			}
		}
		for at > done && at > distance && body[at-1] == body[at-1-distance] {
			at--
		}
		out = putLiterals(dst, out, src[done:], at-done)
		out = putMatch(dst, out, distance, end-at, blosc)
		at, done = end, end
		longest -= longest >> 4
		if at+4 <= len(body) {
			e.seen[hashStart(binary.LittleEndian.Uint32(body[at-1:])<<spare)] = uint16(at - 1)
		}
	}
	return putLiterals(dst, out, src[done:], len(src)-done)
}

// putLiterals writes the first n bytes of src at dst[out:], and returns where they end.
func putLiterals(dst []byte, out int, src []byte, n int) int {
	for ; n > 0; n -= maxLiterals {
		part := min(n, maxLiterals)
		dst[out] = byte(part - 1)
		putLiteralRun(dst[out+1:], src, part)
		out, src = out+1+part, src[part:]
	}
	return out
}

// putMatch writes a match at dst[out:], and returns where it ends.
func putMatch(dst []byte, out, distance, length int, blosc bool) int {
	for !blosc && length > maxLZFMatch {
		piece := min(maxLZFMatch, length-shortestMatch)
		out = putMatch(dst, out, distance, piece, false)
		length -= piece
	}
	distance, length = distance-1, length-2
	dst[out] = byte(min(length, 7)<<5 | distance>>8)
	out++
	if length -= 7; length >= 0 {
		for ; blosc && length >= 255; length -= 255 {
			dst[out] = 255
			out++
		}
		dst[out] = byte(length)
		out++
	}
	dst[out] = byte(distance)
	return out + 1
}
