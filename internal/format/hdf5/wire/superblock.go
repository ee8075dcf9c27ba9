package wire

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
)

// Signature starts a superblock.
const Signature = "\x89HDF\r\n\x1a\n"

// ErrNotHDF5 marks a file that has no superblock.
var ErrNotHDF5 = format.Markf(format.ErrCorrupt, "not an HDF5 file: it has no HDF5 signature")

// What libhdf5 assumes of B-trees where a file does not say.
const (
	DefaultLeafK  = 4
	DefaultGroupK = 16
	DefaultChunkK = 32
)

// Superblock is the root of a file. It lies at offset 0 or, after a user block,
// at 512 or a higher power of two.
//
//	all:  signature, version
//	0, 1: 4 bytes of other versions, offset size, length size, 1 reserved,
//	      leaf K (2), group K (2), flags (4), in version 1 chunk K (2) and 2 reserved,
//	      addresses of base, free space, end and driver block, the root's symbol entry
//	2, 3: offset size, length size, flags (1),
//	      addresses of base, extension, end and root, checksum
type Superblock struct {
	Sizes
	Version               uint8
	Flags                 uint32 // whether a writer has the file open
	LeafK, GroupK, ChunkK int    // half the capacity of B-tree nodes; an extension may override them
	StoredBase            int64  // readers go by where the superblock lies, as libhdf5 does
	Extension             int64  // the object header of further settings, or Undefined
	End                   int64  // the file's length, if StoredBase is where the superblock lies
	Driver                int64  // the driver's block, or Undefined
	Root                  int64  // the root group's object header
	EndAt, RootAt         int    // where End and Root lie in Raw
	Raw                   []byte // as stored, at address 0
}

// swmrWrite is the flag of a file that an SWMR writer has open.
const swmrWrite = 1 << 2

// maxSuperblock is more than the size of any superblock.
const maxSuperblock = 320

// FindSuperblock gives the superblock's offset in the file, or fails with [ErrNotHDF5].
// The source's Base must still be 0.
func FindSuperblock(ctx context.Context, s *Source) (int64, error) {
	for at := int64(0); at+int64(len(Signature)) <= s.Size(); at = max(2*at, 512) {
		data, err := s.View(ctx, "the superblock", at, int64(len(Signature)))
		if err != nil || string(data) == Signature {
			return at, err
		}
	}
	return 0, ErrNotHDF5
}

// ReadSuperblock finds the superblock, and sets the source's Base and Sizes from it.
func ReadSuperblock(ctx context.Context, s *Source) (*Superblock, error) {
	return Reread(ctx, s, func(now *Source) (_ *Superblock, err error) {
		now.Base = 0
		if now.Base, err = FindSuperblock(ctx, now); err != nil {
			return nil, err
		}
		c := now.Peek(ctx, "the superblock", 0, maxSuperblock)
		c.Skip(len(Signature))
		b := parseSuperblock(c)
		s.Base, s.Sizes, s.Live = now.Base, b.Sizes, b.Version >= 3 && b.Flags&swmrWrite != 0
		return b, c.Err()
	})
}

func parseSuperblock(c *Cursor) *Superblock {
	b := &Superblock{Version: c.U8(), LeafK: DefaultLeafK, GroupK: DefaultGroupK, ChunkK: DefaultChunkK, Driver: Undefined}
	if b.Version > 3 {
		c.Fail(format.Unsupportedf("superblock version %d is newer than ndslab reads", b.Version))
	}
	old := b.Version < 2
	if old {
		c.Skip(4)
	}
	b.Sizes = Sizes{Offset: int(c.U8()), Length: int(c.U8())}
	for _, n := range []int{b.Offset, b.Length} {
		if n < 2 || n > 32 || n&(n-1) != 0 {
			c.Failf("addresses or lengths of %d bytes", n)
		}
	}
	c.Sizes = b.Sizes
	if old {
		c.Skip(1)
		b.LeafK, b.GroupK, b.Flags = c.U16(), c.U16(), c.U32()
		if b.Version == 1 {
			b.ChunkK = c.U16()
			c.Skip(2)
		}
	} else {
		b.Flags = uint32(c.U8())
	}
	b.StoredBase, b.Extension = c.Addr(), c.Addr()
	b.EndAt, b.End = c.Pos(), c.Addr()
	if old {
		b.Driver = c.Addr()
		b.RootAt, b.Root = c.Pos()+c.Length, ParseSymbol(c).Header
	} else {
		b.RootAt, b.Root = c.Pos(), c.Addr()
		c.Checksum()
	}
	b.Raw = slices.Clone(c.Since(0))
	return b
}

// What a [Symbol]'s scratch space holds.
const (
	CachesNothing = 0
	CachesGroup   = 1 // the addresses of the group's B-tree and heap
	CachesLink    = 2 // the offset in the heap of a soft link's target (4)
)

// Symbol is one member of an old-style group.
//
//	name's offset in the group's heap (length), object header (address),
//	cache type (4), 4 reserved, scratch (16)
type Symbol struct {
	Name    int64
	Header  int64
	Caches  uint32
	Scratch []byte
}

// SymbolSize is the stored size of a [Symbol].
func (s Sizes) SymbolSize() int { return s.Length + s.Offset + 24 }

// ParseSymbol takes a Symbol.
func ParseSymbol(c *Cursor) Symbol {
	s := Symbol{Name: c.Size(), Header: c.Addr(), Caches: c.U32()}
	c.Skip(4)
	s.Scratch = c.Bytes(16)
	return s
}
