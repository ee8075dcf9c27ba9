package zipstore

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/spool"
	"github.com/ndslab/ndslab/storage"
)

// A member's header is 30 bytes, which end with the lengths of the name and the extra fields that follow.
const (
	headerMagic = "PK\x03\x04"
	headerSize  = 30
	// headerGuess nearly always covers all three.
	headerGuess = 512
)

const (
	methodBzip2   = 12
	flagEncrypted = 1
	// maxRatio is the most that deflate can shrink bytes by.
	maxRatio = 1032
	// blockSize is the most of a member that is held on its way to the caller.
	blockSize = 2 << 20
)

func (m *member) check() error {
	switch {
	case m.flags&flagEncrypted != 0:
		return format.Unsupportedf("it is encrypted in the zip; unpack that first")
	case m.method != zip.Store && m.method != zip.Deflate && m.method != methodBzip2:
		return format.Unsupportedf("the zip compresses it by method %d, where ndslab reads deflate and bzip2; unpack that first", m.method)
	case m.method == zip.Store && m.size != m.packed, m.method == zip.Deflate && m.size/maxRatio > m.packed:
		return format.Corruptf("the zip gives it %d bytes, packed into %d", m.size, m.packed)
	}
	return nil
}

// reader is an open member. A read of all of it is checked against the zip's CRC.
type reader struct {
	store *Store
	*member
	name string

	mu       sync.Mutex
	unpacked *spool.Spool // a compressed member, once a part of it has been wanted
}

func (r *reader) Size() int64     { return r.size }
func (r *reader) Version() string { return fmt.Sprint(r.store.file.Version(), " ", r.header) }

func (r *reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unpacked != nil {
		r.unpacked.Close()
	}
	return nil
}

func (r *reader) ReadAt(ctx context.Context, p []byte, offset int64) (err error) {
	switch whole := int64(len(p)) == r.size; {
	case len(p) == 0:
	case offset < 0 || offset > r.size-int64(len(p)):
		return storage.PastEnd(len(p), offset)
	case r.method == zip.Store:
		if err = r.readPacked(ctx, p, offset); err == nil && whole {
			err = r.verify(crc32.ChecksumIEEE(p))
		}
	case whole:
		err = r.unpack(ctx, bytes.NewBuffer(p[:0]))
	default:
		err = r.readUnpacked(ctx, p, offset)
	}
	if err != nil {
		return &fs.PathError{Op: "read", Path: r.name, Err: err}
	}
	return nil
}

func (r *reader) verify(crc uint32) error {
	if crc != r.crc {
		return format.Corruptf("it does not match its checksum in the zip")
	}
	return nil
}

// readPacked reads the member's bytes as the zip has them. On a remote store the first come with the header.
func (r *reader) readPacked(ctx context.Context, p []byte, offset int64) error {
	s := r.store
	if r.start.Load() == 0 {
		length := int64(headerSize)
		if end := offset + int64(len(p)); s.Traits().Requests > 0 && end <= blockSize {
			length = headerGuess + end
		}
		lead := make([]byte, min(length, s.file.Size()-r.header))
		if err := s.readAt(ctx, lead, r.header); err != nil {
			return err
		}
		if len(lead) < headerSize || string(lead[:len(headerMagic)]) != headerMagic {
			return format.Corruptf("the zip has no header where its directory says")
		}
		skip := headerSize + int64(binary.LittleEndian.Uint16(lead[26:])) + int64(binary.LittleEndian.Uint16(lead[28:]))
		r.start.Store(r.header + skip)
		if skip+offset+int64(len(p)) <= int64(len(lead)) {
			copy(p, lead[skip+offset:])
			return nil
		}
	}
	return s.readAt(ctx, p, r.start.Load()+offset)
}

// unpack writes no more than the member's size.
func (r *reader) unpack(ctx context.Context, to io.Writer) error {
	packed := &stream{ctx: ctx, reader: r}
	var from io.Reader = bufio.NewReaderSize(packed, int(min(r.packed, blockSize)))
	if r.method == methodBzip2 {
		from = bzip2.NewReader(from)
	} else {
		from = flate.NewReader(from)
	}
	sum, block := crc32.NewIEEE(), make([]byte, min(r.size, 64<<10))
	for left := r.size; left > 0; left -= int64(len(block)) {
		block = block[:min(left, int64(len(block)))]
		if _, err := io.ReadFull(from, block); err != nil {
			return cmp.Or(packed.failure, format.Corruptf("it cannot be unpacked from the zip: %s", err.Error()))
		}
		sum.Write(block)
		if _, err := to.Write(block); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return r.verify(sum.Sum32())
}

func (r *reader) readUnpacked(ctx context.Context, p []byte, offset int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unpacked == nil {
		scratch := new(spool.Spool)
		if err := r.unpack(ctx, io.NewOffsetWriter(scratch, 0)); err != nil {
			scratch.Close()
			return err
		}
		r.unpacked = scratch
	}
	_, err := r.unpacked.ReadAt(p, offset)
	return err
}

// stream is a member's packed bytes, in order.
type stream struct {
	ctx     context.Context
	reader  *reader
	at      int64
	failure error // the store's, which is no fault of the zip
}

func (s *stream) Read(p []byte) (int, error) {
	if p = p[:min(int64(len(p)), s.reader.packed-s.at)]; len(p) == 0 {
		return 0, io.EOF
	}
	if s.failure = s.reader.readPacked(s.ctx, p, s.at); s.failure != nil {
		return 0, s.failure
	}
	s.at += int64(len(p))
	return len(p), nil
}
