package wire

import (
	"encoding/binary"
	"math"
)

// Encoder is the reverse of a [Cursor]: it adds the fields of one structure in turn.
type Encoder struct {
	Sizes
	Data []byte
}

// Encoder starts a structure with a signature, which may be empty.
func (s Sizes) Encoder(signature string) *Encoder {
	return &Encoder{s, append(make([]byte, 0, 64), signature...)}
}

// Bytes adds bytes as they are.
func (e *Encoder) Bytes(b ...byte) *Encoder {
	e.Data = append(e.Data, b...)
	return e
}

// Int adds a number of n bytes. [Undefined] and [Unlimited] set every bit.
func (e *Encoder) Int(v int64, n int) *Encoder {
	if n == 8 {
		e.Data = binary.LittleEndian.AppendUint64(e.Data, uint64(v))
		return e
	}
	for range n {
		e.Data = append(e.Data, byte(v))
		v >>= 8
	}
	return e
}

// U16 adds a number of two bytes.
func (e *Encoder) U16(v int) *Encoder { return e.Int(int64(v), 2) }

// U32 adds a number of four bytes.
func (e *Encoder) U32(v int) *Encoder { return e.Int(int64(v), 4) }

// Addr adds an address.
func (e *Encoder) Addr(addr int64) *Encoder { return e.Int(addr, e.Offset) }

// Size adds numbers as wide as the file's lengths.
func (e *Encoder) Size(values ...int64) *Encoder {
	for _, v := range values {
		e.Int(v, e.Length)
	}
	return e
}

// Text adds a string and a NUL.
func (e *Encoder) Text(text string) *Encoder {
	e.Data = append(append(e.Data, text...), 0)
	return e
}

// Counted adds a string after its length (2).
func (e *Encoder) Counted(text string) *Encoder { return e.U16(len(text)).Bytes([]byte(text)...) }

// PadTo adds zeros until the structure has n bytes.
func (e *Encoder) PadTo(n int) *Encoder {
	e.Data = append(e.Data, make([]byte, max(n-len(e.Data), 0))...)
	return e
}

// Seal adds the checksum of all that came before.
func (e *Encoder) Seal() *Encoder {
	e.Data = binary.LittleEndian.AppendUint32(e.Data, Checksum(e.Data))
	return e
}

// Put overwrites a field of a stored structure with a number.
func Put(field []byte, v int64) { (&Encoder{Data: field[:0]}).Int(v, len(field)) }

// Reseal renews the checksum that data ends in.
func Reseal(data []byte) { (&Encoder{Data: data[:len(data)-ChecksumSize]}).Seal() }

// Flag is bit if set is true, and otherwise 0.
func Flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// Largest is the largest address or length that n bytes hold.
func Largest(n int) int64 {
	if n >= 8 {
		return math.MaxInt64
	}
	return 1<<(8*n) - 2
}

// SuperblockSize is the length of what [Sizes.Superblock] makes.
func (s Sizes) SuperblockSize() int64 { return int64(12 + 4*s.Offset + ChecksumSize) }

// Superblock encodes a superblock of version 2 or 3 that lies at offset base. end is an address.
func (s Sizes) Superblock(version uint8, base, end, root int64) []byte {
	e := s.Encoder(Signature).Bytes(version, byte(s.Offset), byte(s.Length), 0)
	return e.Addr(base).Addr(Undefined).Addr(base + end).Addr(root).Seal().Data
}

// EndAddr is the address at which the file's contents end.
func (b *Superblock) EndAddr() int64 { return b.End - b.StoredBase }

// Extended is the superblock with a new end address. If dropCache is set, it no
// longer repeats where the root's symbol table is.
func (b *Superblock) Extended(end int64, dropCache bool) []byte {
	raw := append([]byte(nil), b.Raw...)
	Put(raw[b.EndAt:][:b.Offset], b.StoredBase+end)
	if b.Version >= 2 {
		Reseal(raw)
	} else if dropCache {
		clear(raw[b.RootAt+b.Offset:])
	}
	return raw
}
