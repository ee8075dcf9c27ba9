// Package header reads object headers: the lists of messages that describe a
// group, a dataset or a named type.
package header

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Type is the kind of a message.
type Type uint16

// The kinds of message.
const (
	Nil Type = iota
	Dataspace
	LinkInfo
	Datatype
	OldFill
	Fill
	Link
	ExternalFiles
	Layout
	Bogus
	GroupInfo
	Pipeline
	Attribute
	Comment
	OldModified
	SharedTable
	Continuation
	SymbolTable
	Modified
	BTreeK
	DriverInfo
	AttributeInfo
	RefCount
	FileSpaceInfo
	CacheImage
)

// The flags of a message.
const (
	Constant    = 1 << 0
	Shared      = 1 << 1 // its data only says where the real message is
	NeverShared = 1 << 2
	MustKnowRW  = 1 << 3 // a writer that does not know its type must refuse the object
	MustKnow    = 1 << 7 // and so must a reader
)

// The flags of a version 2 header. The two lowest give the width of its first block's size.
const (
	TracksOrder  = 1 << 2 // messages carry the creation order of attributes
	IndexesOrder = 1 << 3
	HasLimits    = 1 << 4
	HasTimes     = 1 << 5
)

// maxBlocks bounds a chain of continuations.
const maxBlocks = 1 << 20

// Header is an object header.
//
//	1: version, 1 reserved, message count (2), reference count (4), size (4),
//	   4 of padding, messages; further blocks hold messages alone
//	2: OHDR, version, flags, [4 times (4)], [attribute limits (2, 2)], size (1 to 8),
//	   messages, checksum; further blocks are OCHK, messages, checksum
type Header struct {
	Addr                 int64
	Version, Flags       uint8
	RefCount             uint32 // in version 1; version 2 has a message for it
	MaxCompact, MinDense int    // when attributes move to and from dense storage
	Blocks               []Block
	Messages             []Message // in stored order, Nil and Continuation included
}

// Block is one run of a header's bytes.
type Block struct {
	Addr  int64
	Raw   []byte // all of it, with prefix and checksum
	Start int    // where its messages begin in Raw
}

// Message is one entry of a header.
//
//	1: type (2), size (2), flags, 3 reserved, data padded to 8
//	2: type (1), size (2), flags, [creation order (2)], data
type Message struct {
	Type  Type
	Flags uint8
	Order uint16
	Block int32  // its index in Header.Blocks
	Addr  int64  // of its type field; Data starts Header.Overhead bytes later
	Data  []byte // with any padding
}

// Overhead is the size of the fields before each message's data.
func (h *Header) Overhead() int {
	switch {
	case h.Version == 1:
		return 8
	case h.Flags&TracksOrder != 0:
		return 6
	}
	return 4
}

// Find is the first message of a type, or nil.
func (h *Header) Find(t Type) *Message {
	for i := range h.Messages {
		if h.Messages[i].Type == t {
			return &h.Messages[i]
		}
	}
	return nil
}

// Size is roughly the memory that the header takes.
func (h *Header) Size() int {
	n := 48 * cap(h.Messages)
	for _, b := range h.Blocks {
		n += len(b.Raw)
	}
	return n
}

// Read reads the header at addr, with all its continuations.
func Read(ctx context.Context, s *wire.Source, addr int64) (*Header, error) {
	return wire.Reread(ctx, s, func(s *wire.Source) (*Header, error) {
		h := &Header{Addr: addr, MaxCompact: 8, MinDense: 6, Messages: make([]Message, 0, 8)}
		if err := h.read(ctx, s); err != nil {
			return nil, wire.At(addr, err)
		}
		return h, nil
	})
}

const what = "an object header"

func (h *Header) read(ctx context.Context, s *wire.Source) error {
	const maxPrefix = 34
	c := s.Peek(ctx, what, h.Addr, maxPrefix)
	size := h.parsePrefix(c)
	if c.Err() != nil {
		return c.Err()
	}
	if err := h.readBlock(ctx, s, h.Addr, size, c.Pos()); err != nil {
		return err
	}
	seen := map[int64]bool{h.Addr: true}
	for i := 0; i < len(h.Messages); i++ {
		if h.Messages[i].Type != Continuation {
			continue
		}
		c := s.Cursor("a header continuation", h.Messages[i].Data)
		addr, n := c.Addr(), c.Size()
		// Blocks never overlap, so together they cannot be larger than the file.
		if size += min(n, s.Size()); seen[addr] || size > 2*s.Size() || len(h.Blocks) >= maxBlocks {
			c.Failf("it leads back into its own header")
		}
		if c.Err() != nil {
			return c.Err()
		}
		seen[addr] = true
		if err := h.readBlock(ctx, s, addr, n, 0); err != nil {
			return err
		}
	}
	return nil
}

// parsePrefix returns the whole size of the first block.
func (h *Header) parsePrefix(c *wire.Cursor) int64 {
	if h.Version = c.U8(); h.Version == 1 {
		c.Skip(3)
		h.RefCount = c.U32()
		size := c.Int(4)
		c.Skip(4)
		return int64(c.Pos()) + size
	}
	if h.Version != 'O' || string(c.Bytes(3)) != "HDR" {
		c.Failf("there is none here")
	}
	h.Version, h.Flags = c.Version(2, 2), c.U8()
	if h.Flags&HasTimes != 0 {
		c.Skip(16)
	}
	if h.Flags&HasLimits != 0 {
		h.MaxCompact, h.MinDense = c.U16(), c.U16()
	}
	size := c.Int(1 << (h.Flags & 3))
	return int64(c.Pos()) + size + wire.ChecksumSize
}

// readBlock adds the messages of one block. Only the first block has a prefix.
func (h *Header) readBlock(ctx context.Context, s *wire.Source, addr, size int64, prefix int) error {
	raw, err := s.Read(ctx, what, addr, size)
	if err != nil {
		return err
	}
	if prefix > 0 && h.Version == 1 && raw[0] != 1 {
		return format.Corruptf("%s changed while it was read", what)
	}
	body := raw
	if h.Version == 2 {
		if !wire.Sealed(raw) {
			return format.Corruptf("%s: its checksum fails", what)
		}
		body = raw[:len(raw)-wire.ChecksumSize]
	}
	c := s.Cursor(what, body)
	if c.Skip(prefix); prefix == 0 && h.Version == 2 {
		c.Signature("OCHK")
	}
	block := int32(len(h.Blocks))
	h.Blocks = append(h.Blocks, Block{Addr: addr, Raw: raw, Start: c.Pos()})
	for overhead := h.Overhead(); c.Len() >= overhead; {
		m := Message{Block: block, Addr: addr + int64(c.Pos())}
		m.Type = Type(c.Uint(3 - int(h.Version)))
		n := c.U16()
		m.Flags = c.U8()
		if h.Version == 1 {
			c.Skip(3)
		} else if h.Flags&TracksOrder != 0 {
			m.Order = uint16(c.U16())
		}
		m.Data = c.Bytes(n)
		if m.Type > CacheImage && m.Flags&MustKnow != 0 {
			c.Fail(format.Unsupportedf("the object needs header message %d, which ndslab does not know", m.Type))
		}
		h.Messages = append(h.Messages, m)
	}
	return c.Err()
}
