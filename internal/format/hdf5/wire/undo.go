package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
)

// Sector is the unit that a disk writes whole.
const Sector = 512

// Patch is a small change in place.
type Patch struct {
	Addr     int64
	Old, New []byte // of one length
}

// CanTear reports whether a power cut can leave a part of the patch written.
func (p Patch) CanTear() bool { return spans(p.Addr, int64(len(p.New)), Sector) }

// mixes reports whether each sector of now is that of Old or that of New.
func (p Patch) mixes(now []byte) bool {
	for at := 0; at < len(now); {
		end := min(at+int(Sector-(p.Addr+int64(at))%Sector), len(now))
		if !bytes.Equal(now[at:end], p.Old[at:end]) && !bytes.Equal(now[at:end], p.New[at:end]) {
			return false
		}
		at = end
	}
	return true
}

// An undo record lies at the superblock's end address, where libhdf5 does not
// look, and marks all from there on as left by an unfinished change.
//
//	signature, size of the patches (4), patches, checksum
//	each: address (8), size (2), old bytes, new bytes
const (
	undoSignature = "\x89ndundo\n"
	undoPrefix    = int64(len(undoSignature) + 4)
)

// EncodeUndo makes the undo record of patches, which may be none.
func EncodeUndo(patches []Patch) []byte {
	var list Encoder
	for _, p := range patches {
		list.Int(p.Addr, 8).U16(len(p.Old)).Bytes(p.Old...).Bytes(p.New...)
	}
	return Sizes{}.Encoder(undoSignature).U32(len(list.Data)).Bytes(list.Data...).Seal().Data
}

// Undo is what an unfinished change has left in a file.
type Undo struct {
	// Found says that the bytes past the superblock's end address belong to nothing.
	Found bool
	// Torn are the patches that are partly written, and must give way to their old
	// bytes. Any other is left alone: its object is whole, and libhdf5 may have
	// changed the file since.
	Torn []Patch
}

// Recover looks for an undo record at the address end, the superblock's. From then
// on, the source reads what is torn as it was before. It must not yet be shared.
func (s *Source) Recover(ctx context.Context, end int64) (u Undo, err error) {
	if end > 0 && end < math.MaxInt64-s.Base {
		s.settled = s.Base + end
	}
	patches, err := u.readPatches(ctx, s, end)
	if errors.Is(err, io.ErrUnexpectedEOF) { // its writer has just finished
		return Undo{}, nil
	}
	// One address may be patched several times in a change.
	states := map[int64][][]byte{}
	for _, p := range patches {
		states[p.Addr] = append(states[p.Addr], p.Old, p.New)
	}
	for _, p := range slices.Backward(patches) {
		now, err := s.read(ctx, s.Base+p.Addr, int64(len(p.Old)))
		if err != nil {
			return Undo{}, err
		}
		if p.mixes(now) && !slices.ContainsFunc(states[p.Addr], func(state []byte) bool { return bytes.Equal(state, now) }) {
			u.Torn, states[p.Addr] = append(u.Torn, p), [][]byte{now}
		}
	}
	if s.torn = u.Torn; u.Torn != nil {
		s.cache = NewCache(s.cache.limit) // the old one has torn pages
	}
	return u, err
}

func (u *Undo) readPatches(ctx context.Context, s *Source, end int64) (patches []Patch, err error) {
	room := s.Size() - s.Base - end
	if end < 0 || room < undoPrefix+ChecksumSize {
		return nil, nil
	}
	prefix, err := s.read(ctx, s.Base+end, undoPrefix)
	if u.Found = err == nil && bytes.HasPrefix(prefix, []byte(undoSignature)); !u.Found {
		return nil, err
	}
	size := undoPrefix + int64(Uint(prefix[len(undoSignature):])) + ChecksumSize
	if size > room {
		return nil, nil
	}
	record, err := s.read(ctx, s.Base+end, size)
	if err != nil || !Sealed(record) {
		return nil, err
	}
	for c := s.Cursor("an undo record", record[undoPrefix:size-ChecksumSize]); c.Len() > 0; {
		addr, n := c.Int(8), c.U16()
		if p := (Patch{addr, c.Bytes(n), c.Bytes(n)}); c.Err() == nil && addr <= end-int64(n) {
			patches = append(patches, p)
		}
	}
	return patches, nil
}
