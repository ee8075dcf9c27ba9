package deflate

import (
	"github.com/ndslab/ndslab/codec/internal/huffman"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// header is that of a dynamic block, ready to write:
//
//	5 bits litlens-257, 5 bits dists-1, 4 bits describing-4, 3 bits for the length
//	of each describing code, then both codes' lengths as describing symbols
type header struct {
	litlens, dists, describing int
	sizes                      [lengthCodes]uint8
	items                      []headerItem
}

type headerItem struct {
	symbol uint8
	extra  lz.Code
}

// plan prepares the header for two codes, and returns its bits.
func (h *header) plan(builder *huffman.Builder, litlen, dist []uint8) int {
	used := func(lengths []uint8) []uint8 {
		for lengths[len(lengths)-1] == 0 {
			lengths = lengths[:len(lengths)-1]
		}
		return lengths
	}
	var all [litlenCodes + distCodes]uint8
	h.litlens = copy(all[:], used(litlen))
	h.dists = copy(all[h.litlens:], used(dist))
	h.describe(all[:h.litlens+h.dists])

	var counts [lengthCodes]uint32
	extra := 0
	for _, item := range h.items {
		counts[item.symbol]++
		extra += int(uint8(item.extra))
	}
	builder.Lengths(h.sizes[:], counts[:], lengthBits)
	for h.describing = lengthCodes; h.sizes[lengthOrder[h.describing-1]] == 0; {
		h.describing--
	}
	return 14 + 3*h.describing + huffman.Cost(counts[:], h.sizes[:]) + extra
}

// describe turns lengths into items: 16 repeats the last length, and 17 and 18 give zeros.
func (h *header) describe(lengths []uint8) {
	h.items = h.items[:0]
	for i := 0; i < len(lengths); {
		length, run := lengths[i], 1
		for i+run < len(lengths) && lengths[i+run] == length && run < 138 {
			run++
		}
		var symbol uint8
		switch {
		case run < 3 || length != 0 && (i == 0 || lengths[i-1] != length):
			h.items = append(h.items, headerItem{symbol: length})
			i++
			continue
		case length != 0:
			symbol, run = 16, min(run, 6)
		case run < 11:
			symbol = 17
		default:
			symbol = 18
		}
		repeat := repeats[symbol-16]
		h.items = append(h.items, headerItem{symbol, lz.NewCode(run-repeat.least, repeat.extra)})
		i += run
	}
}

func (h *header) write(w lz.BitWriter, dst []byte) lz.BitWriter {
	w = w.Add(uint64(h.litlens-endOfBlock-1), 5).Add(uint64(h.dists-1), 5).Add(uint64(h.describing-4), 4)
	for _, symbol := range lengthOrder[:h.describing] {
		w = w.Add(uint64(h.sizes[symbol]), 3).Flush(dst)
	}
	var codes [lengthCodes]lz.Code
	assignCodes(codes[:], h.sizes[:])
	for _, item := range h.items {
		w = w.Put(codes[item.symbol]).Put(item.extra).Flush(dst)
	}
	return w
}
