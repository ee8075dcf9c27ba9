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

// Record is what ndslab keeps of a file that it has changed. It lies at the superblock's
// end address, where libhdf5 does not look, and marks all from there on as no part of the
// file. libhdf5 cuts it off when it changes the file, so it never outlasts what it describes.
//
//	signature, size of the body (4), body, checksum
//	body:  flags (1), generation (8), released (8), count of holes (4), holes, patches
//	hole:  address (8), size (8), generation (8)
//	patch: address (8), size (2), old bytes, new bytes
//
// In version 1 the body is only patches.
type Record struct {
	Busy bool // a change is under way, or was cut short
	// Atomic says that the patches count only if all of them are written.
	Atomic bool
	// Generation rises with each change. What was freed up to Released may have been written over.
	Generation, Released int64
	Holes                []Hole
	Patches              []Patch // those of the change that may need to be undone
}

const (
	recordSignature  = "\x89ndtail\n"
	recordSignature1 = "\x89ndundo\n"
	recordPrefix     = int64(len(recordSignature) + 4)

	busyFlag, atomicFlag = 1, 2
)

// Encode gives the record's bytes.
func (r Record) Encode() []byte {
	e := Encoder{Data: append(make([]byte, 0, 64+24*len(r.Holes)), recordSignature...)}
	e.U32(0).Bytes(Flag(r.Busy, busyFlag)|Flag(r.Atomic, atomicFlag)).Int(r.Generation, 8).Int(r.Released, 8).U32(len(r.Holes))
	for _, h := range r.Holes {
		e.Int(h.Addr, 8).Int(h.Size, 8).Int(h.Freed, 8)
	}
	for _, p := range r.Patches {
		e.Int(p.Addr, 8).U16(len(p.Old)).Bytes(p.Old...).Bytes(p.New...)
	}
	Put(e.Data[len(recordSignature):recordPrefix], int64(len(e.Data))-recordPrefix)
	return e.Seal().Data
}

// Tail is what lies past a file's end address.
type Tail struct {
	// Found says that those bytes belong to nothing. They start with Raw if the record is whole.
	Found bool
	Raw   []byte
	Record
	// Torn are the patches that must give way to their old bytes. Any other is left
	// alone: its object is whole, and libhdf5 may have changed the file since.
	Torn []Patch
}

// Recover looks for a record at the address end, the superblock's. From then
// on, the source reads what is torn as it was before. It must not yet be shared.
func (s *Source) Recover(ctx context.Context, end int64) (t Tail, err error) {
	if end > 0 && end < math.MaxInt64-s.Base {
		s.settled = s.Base + end
	}
	if err := t.read(ctx, s, end); errors.Is(err, io.ErrUnexpectedEOF) { // its writer has just finished
		return Tail{Found: t.Found}, nil
	} else if err != nil {
		return Tail{}, err
	}
	// One address may be patched several times in a change.
	states := map[int64][][]byte{}
	var firsts []Patch
	for _, p := range t.Patches {
		if states[p.Addr] == nil {
			firsts = append(firsts, p)
		}
		states[p.Addr] = append(states[p.Addr], p.Old, p.New)
	}
	finished := true
	for _, p := range slices.Backward(t.Patches) {
		now, err := s.read(ctx, s.Base+p.Addr, int64(len(p.Old)))
		if err != nil {
			return Tail{}, err
		}
		known := states[p.Addr]
		finished = finished && (p.Addr == 0 || bytes.Equal(now, known[len(known)-1]))
		if p.mixes(now) && !slices.ContainsFunc(known, func(state []byte) bool { return bytes.Equal(state, now) }) {
			t.Torn, states[p.Addr] = append(t.Torn, p), [][]byte{now}
		}
	}
	if t.Atomic && !finished { // the superblock's end address stays, since this record lies there
		t.Torn = slices.DeleteFunc(firsts, func(p Patch) bool { return p.Addr == 0 })
	}
	if s.torn = t.Torn; t.Torn != nil {
		s.cache = NewCache(s.cache.limit) // the old one has torn pages
	}
	return t, nil
}

func (t *Tail) read(ctx context.Context, s *Source, end int64) error {
	room := s.Size() - s.Base - end
	if end < 0 || room < recordPrefix+ChecksumSize {
		return nil
	}
	prefix, err := s.read(ctx, s.Base+end, recordPrefix)
	if err != nil {
		return err
	}
	signature := string(prefix[:len(recordSignature)])
	t.Found = signature == recordSignature || signature == recordSignature1
	t.Busy = t.Found // unless a whole record says otherwise
	size := recordPrefix + int64(Uint(prefix[len(signature):])) + ChecksumSize
	if !t.Found || size > room {
		return nil
	}
	raw, err := s.read(ctx, s.Base+end, size)
	if err != nil || !Sealed(raw) {
		return err
	}
	t.Raw = slices.Clone(raw)
	c := s.Cursor("ndslab's record", t.Raw[recordPrefix:size-ChecksumSize])
	if signature == recordSignature {
		flags := c.U8()
		t.Busy, t.Atomic = flags&busyFlag != 0, flags&atomicFlag != 0
		t.Generation, t.Released = c.Int(8), c.Int(8)
		n := c.U32()
		t.Holes = slices.Grow(t.Holes, int(min(n, maxHoles)))
		for ; n > 0 && c.Err() == nil; n-- {
			if h := (Hole{Extent{c.Int(8), c.Int(8)}, c.Int(8)}); h.Addr > 0 && h.Size > 0 && h.Size <= end-h.Addr {
				t.Holes = append(t.Holes, h)
			}
		}
	}
	for c.Len() > 0 && c.Err() == nil {
		addr, n := c.Int(8), c.U16()
		if p := (Patch{addr, c.Bytes(n), c.Bytes(n)}); c.Err() == nil && addr <= end-int64(n) {
			t.Patches = append(t.Patches, p)
		}
	}
	return nil
}
