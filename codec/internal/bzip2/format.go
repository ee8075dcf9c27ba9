// Package bzip2 writes and reads bzip2 streams. The standard library only reads them, at half libbz2's speed.
//
// A stream is "BZh", the level, blocks, and a CRC of their CRCs, with bits from
// the high end of each byte first. A block's bytes have their runs shortened, are
// sorted by what follows them, and become move-to-front ranks in Huffman codes.
package bzip2

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

const (
	streamMagic   = "BZh"
	blockMagic    = 0x314159265359
	endMagic      = 0x177245385090
	blockPerLevel = 100_000
	longRun       = 4  // equal bytes that are followed by a count of more
	groupSize     = 50 // symbols that share a choice of code
	maxSymbols    = 258
	maxCodes      = 6
)

// checksum is the IEEE CRC with each byte's highest bit first. It mirrors the bytes in work,
// since hash/crc32 has vector code only for the other order.
func checksum(b []byte, work *[4096]byte) uint32 {
	var crc uint32
	for len(b) > 0 {
		n := copy(work[:], b)
		for at := 0; at < n; at += 8 {
			binary.BigEndian.PutUint64(work[at:], bits.Reverse64(binary.LittleEndian.Uint64(work[at:])))
		}
		crc, b = crc32.Update(crc, crc32.IEEETable, work[:n]), b[n:]
	}
	return bits.Reverse32(crc)
}

// moveToFront moves the byte at a rank to the front of a list that has room for eight, and returns it.
func moveToFront(list []byte, rank int) byte {
	v := list[rank]
	if rank < 8 {
		word, moved := binary.LittleEndian.Uint64(list[:8]), ^uint64(0)>>(56-8*rank&63)
		binary.LittleEndian.PutUint64(list[:8], word&^moved|word<<8&moved|uint64(v))
		return v
	}
	copy(list[1:], list[:rank])
	list[0] = v
	return v
}
