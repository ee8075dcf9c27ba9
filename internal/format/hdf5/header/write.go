package header

import (
	"bytes"
	"context"
	"crypto/rand"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// MaxMessage is the size of the largest message.
const MaxMessage = math.MaxUint16

// OrderFlags are the flags that say how attributes are ordered.
const OrderFlags = TracksOrder | IndexesOrder

// Every header that is written is of version 2. One that must lie at a given
// address is a stub there, which only points to a block with all its messages.

// Write stores a header in one block, and gives its address.
func Write(ctx context.Context, s *wire.Sink, flags uint8, messages []Message) int64 {
	h := Header{Version: 2, Flags: flags}
	// Later it may have to become a stub.
	body := h.encode(s.Encoder(""), messages)
	if room := h.Overhead() + s.Offset + s.Length; len(body.Data) < room {
		h.encode(body, []Message{{Type: Nil, Data: make([]byte, room)}})
	}
	data := h.first(s.Sizes, nil, body.Data)
	addr := s.AllocWhole(int64(len(data)), stubSize(s.Sizes))
	s.Write(ctx, addr, data)
	return addr
}

// Reserve finds the address for a header whose messages are not yet known.
func Reserve(s *wire.Sink) int64 { return s.AllocWhole(stubSize(s.Sizes), stubSize(s.Sizes)) }

// WriteAt stores a header at an address from [Reserve].
func WriteAt(ctx context.Context, s *wire.Sink, addr int64, flags uint8, messages []Message) {
	h := Header{Version: 2, Flags: flags}
	stub, _ := h.stub(ctx, s, nil, messages)
	s.Write(ctx, addr, stub)
}

// Switch stores new messages for an existing header, and gives the patch that
// makes them its own, and where they lie. flags are its new [OrderFlags].
func (h *Header) Switch(ctx context.Context, s *wire.Sink, flags uint8, messages []Message) (wire.Patch, wire.Extent, error) {
	next, settings := h.successor(flags)
	if i := slices.IndexFunc(messages, Message.forbidsWriting); i >= 0 {
		return wire.Patch{}, wire.Extent{}, format.Unsupportedf("changing the object needs header message %d, which ndslab does not know", messages[i].Type)
	}
	if !h.Fits(s.Sizes, flags) {
		return wire.Patch{}, wire.Extent{}, format.Unsupportedf("the object's header has no room for a change; copy the file, and change the copy")
	}
	stub, block := next.stub(ctx, s, settings, stamped(messages))
	return wire.Patch{Addr: h.Addr, New: stub}, block, nil
}

// successor is the header that a switch makes, and the times and limits that it keeps.
func (h *Header) successor(flags uint8) (next Header, settings []byte) {
	next = Header{Version: 2, Flags: flags}
	if h.Version == 2 {
		next.Flags |= h.Flags & (HasTimes | HasLimits)
		settings = h.Blocks[0].Raw[6 : h.Blocks[0].Start-1<<(h.Flags&3)]
	}
	return next, settings
}

// Fits reports whether the header has room to be switched to one with some [OrderFlags].
func (h *Header) Fits(s wire.Sizes, flags uint8) bool {
	next, settings := h.successor(flags)
	return 7+len(settings)+next.Overhead()+s.Offset+s.Length+wire.ChecksumSize <= len(h.Blocks[0].Raw)
}

// stamped adds random bytes that other readers ignore. Space is used again, so without
// them two versions of an object could have the very same header, and a reader take one for the other.
func stamped(messages []Message) []Message {
	return append(slices.Clip(messages), Message{Type: Nil, Data: []byte(rand.Text()[:12])})
}

// Same reports whether two headers have the same bytes.
func (h *Header) Same(other *Header) bool {
	return slices.EqualFunc(h.Blocks, other.Blocks, func(a, b Block) bool { return bytes.Equal(a.Raw, b.Raw) })
}

// Continuations lists the blocks after the first.
func (h *Header) Continuations() (blocks []wire.Extent) {
	for _, b := range h.Blocks[1:] {
		blocks = append(blocks, wire.Extent{Addr: b.Addr, Size: int64(len(b.Raw))})
	}
	return blocks
}

// graveSize is how many zeros stay for good where a header was. A reference to a
// removed object then fails, and never comes to lead to another.
const graveSize = 8

// Bury frees a header that nothing links to any more, and gives the patch that unmakes it.
func (h *Header) Bury(s *wire.Sink) wire.Patch {
	s.Free(append(h.Continuations(), wire.Extent{Addr: h.Addr + graveSize, Size: int64(len(h.Blocks[0].Raw)) - graveSize})...)
	return wire.Patch{Addr: h.Addr, New: make([]byte, graveSize)}
}

// WriteGrave marks an address from [Reserve] as that of no object.
func WriteGrave(ctx context.Context, s *wire.Sink, addr int64) {
	s.Write(ctx, addr, make([]byte, stubSize(s.Sizes)))
}

// SwitchSize is how much [Header.Switch] adds to the file if the order flags stay.
func (h *Header) SwitchSize(s wire.Sizes, messages []Message) int64 {
	next := Header{Version: 2, Flags: h.Flags & OrderFlags}
	return int64(len(next.encode(s.Encoder("OCHK"), stamped(messages)).Seal().Data))
}

func (m Message) forbidsWriting() bool {
	return m.Type > math.MaxUint8 || m.Type > CacheImage && m.Flags&MustKnowRW != 0
}

// stubSize is the most that a stub with no times or limits takes.
func stubSize(s wire.Sizes) int64 {
	const prefix, overhead = 7, 6
	return int64(prefix + overhead + s.Offset + s.Length + wire.ChecksumSize)
}

func (h *Header) stub(ctx context.Context, s *wire.Sink, settings []byte, messages []Message) ([]byte, wire.Extent) {
	data := h.encode(s.Encoder("OCHK"), messages).Seal().Data
	block := wire.Extent{Addr: s.Append(ctx, data), Size: int64(len(data))}
	place := s.Encoder("").Addr(block.Addr).Size(block.Size)
	return h.first(s.Sizes, settings, h.encode(s.Encoder(""), []Message{{Type: Continuation, Data: place.Data}}).Data), block
}

// first makes the first block from its encoded messages.
func (h *Header) first(s wire.Sizes, settings, body []byte) []byte {
	size := int64(len(body))
	width := wire.Log2(int64(2*wire.Width(size) - 1))
	return s.Encoder("OHDR").Bytes(2, h.Flags|uint8(width)).Bytes(settings...).Int(size, 1<<width).Bytes(body...).Seal().Data
}

func (h *Header) encode(e *wire.Encoder, messages []Message) *wire.Encoder {
	for _, m := range messages {
		e.Bytes(byte(m.Type)).U16(len(m.Data)).Bytes(m.Flags)
		if h.Flags&TracksOrder != 0 {
			e.U16(int(m.Order))
		}
		e.Bytes(m.Data...)
	}
	return e
}

// Count is how many links and other objects point to the header.
func (h *Header) Count() int64 {
	if h.Version == 1 {
		return int64(h.RefCount)
	}
	if m := h.Find(RefCount); m != nil && len(m.Data) >= 5 {
		return int64(wire.Uint(m.Data[1:5]))
	}
	return 1
}

// Contents are the messages that a new version of the header starts from: all but
// those that [Counted], [Write] and [Header.Switch] add.
func (h *Header) Contents(s wire.Sizes) []Message {
	messages := Without(slices.Clone(h.Messages), Nil, Continuation, RefCount)
	if h.Find(Attribute) != nil && h.Find(AttributeInfo) == nil { // version 2 shows no attributes without it
		messages = append(messages, Message{Type: AttributeInfo, Flags: NeverShared, Data: message.NotDense().AttributeInfo(s)})
	}
	return messages
}

// Counted is messages, and what records that count links point to their header.
func Counted(messages []Message, count int64) []Message {
	if count <= 1 {
		return messages
	}
	data := wire.Sizes{}.Encoder("").Bytes(0).Int(count, 4).Data
	return append(slices.Clip(messages), Message{Type: RefCount, Flags: NeverShared, Data: data})
}

// Without removes the messages of some types, in place.
func Without(messages []Message, types ...Type) []Message {
	return slices.DeleteFunc(messages, func(m Message) bool { return slices.Contains(types, m.Type) })
}
