package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/ndslab/ndslab/codec/internal/deflate"
	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// Zlib is deflate in a zlib stream (RFC 1950), which HDF5 and TileDB call gzip.
// Level runs from 0 (stored) to 9; any other means 6.
type Zlib struct{ Level int }

// Gzip is deflate in a gzip stream (RFC 1952), as Zarr has it. Level is as for [Zlib].
type Gzip struct{ Level int }

// methodDeflate is the only method that either stream has.
const methodDeflate = 8

var (
	inflaters pool[deflate.Decoder]
	deflaters pool[deflate.Encoder]
)

func deflateLevel(level int) int {
	if level < 0 || level > 9 {
		return 6
	}
	return level
}

func (c Zlib) String() string { return fmt.Sprint("gzip:", deflateLevel(c.Level)) }

// Bound implements [Codec]. It allows for a writer that spends nine bits on each byte.
func (Zlib) Bound(n int) int { return n + n/8 + n/64 + 64 }

// Encode implements [Codec].
func (c Zlib) Encode(dst, src []byte) (int, error) { return c.encode(dst, src, nil), nil }

func (c Zlib) encode(dst, src []byte, hint *lz.Hint) int {
	n := copy(dst, zlibHeader[:])
	n += deflateInto(dst[n:], src, c.Level, hint)
	binary.BigEndian.PutUint32(dst[n:], kernel.Adler32(src))
	return n + 4
}

// zlibHeader has a window of 32 KiB and the default level, which no reader uses.
var zlibHeader = [...]byte{0x70 | methodDeflate, 0x9c}

func deflateInto(dst, src []byte, level int, hint *lz.Hint) int {
	e := deflaters.get()
	defer deflaters.put(e)
	return e.Encode(dst, src, deflateLevel(level), hint)
}

// Decode implements [Codec].
func (Zlib) Decode(dst, src []byte) (int, error) {
	const presetDictionary = 0x20
	if len(src) < 2 || src[0]&0x8f != methodDeflate || binary.BigEndian.Uint16(src)%31 != 0 || src[1]&presetDictionary != 0 {
		return 0, fault.Corruptf("zlib: invalid header")
	}
	n, rest, err := inflate(dst, src[2:], 4)
	if err == nil && binary.BigEndian.Uint32(rest) != kernel.Adler32(dst[:n]) {
		return 0, fault.Corruptf("zlib: the checksum does not match")
	}
	return n, err
}

// inflate decodes a deflate stream, and returns what follows it: at least a trailer's length.
func inflate(dst, src []byte, trailer int) (int, []byte, error) {
	d := inflaters.get()
	defer inflaters.put(d)
	n, read, err := d.Decode(dst, src)
	if err != nil {
		return 0, nil, err
	} else if len(src)-read < trailer {
		return 0, nil, fault.Corruptf("deflate: the checksum is cut short")
	}
	return n, src[read:], nil
}

func (c Gzip) String() string { return Zlib(c).String() }

// Bound implements [Codec]. It leaves room for a file name in the header.
func (Gzip) Bound(n int) int { return Zlib{}.Bound(n) + 512 }

// Encode implements [Codec].
func (c Gzip) Encode(dst, src []byte) (int, error) { return c.encode(dst, src, nil), nil }

func (c Gzip) encode(dst, src []byte, hint *lz.Hint) int {
	n := copy(dst, gzipHeader[:])
	n += deflateInto(dst[n:], src, c.Level, hint)
	trailer := gzipTrailer(src)
	return n + copy(dst[n:], trailer[:])
}

// Decode implements [Codec].
func (Gzip) Decode(dst, src []byte) (int, error) {
	for total := 0; ; {
		body, ok := skipGzipHeader(src)
		if !ok {
			return 0, fault.Corruptf("gzip: invalid header")
		}
		n, rest, err := inflate(dst[total:], body, 8)
		if err != nil {
			return 0, err
		}
		if [8]byte(rest) != gzipTrailer(dst[total:total+n]) {
			return 0, fault.Corruptf("gzip: the checksum does not match")
		}
		// More members may follow, and so may zeros.
		if total, src = total+n, bytes.TrimLeft(rest[8:], "\x00"); len(src) == 0 {
			return total, nil
		}
	}
}

// gzipHeader has no flags, no time and an unknown system.
var gzipHeader = [...]byte{0x1f, 0x8b, methodDeflate, 9: 0xff}

func gzipTrailer(data []byte) (trailer [8]byte) {
	binary.LittleEndian.PutUint32(trailer[:], crc32.ChecksumIEEE(data))
	binary.LittleEndian.PutUint32(trailer[4:], uint32(len(data)))
	return trailer
}

func skipGzipHeader(src []byte) (body []byte, ok bool) {
	const hasCRC, hasExtra, hasName, hasComment, reserved = 2, 4, 8, 16, 0xe0
	if len(src) < len(gzipHeader)+2 || !bytes.HasPrefix(src, gzipHeader[:3]) || src[3]&reserved != 0 {
		return nil, false
	}
	flags, body := src[3], src[len(gzipHeader):]
	if flags&hasExtra != 0 {
		body = body[min(2+int(binary.LittleEndian.Uint16(body)), len(body)):]
	}
	for _, text := range []byte{hasName, hasComment} {
		if flags&text != 0 {
			_, body, _ = bytes.Cut(body, []byte{0})
		}
	}
	if flags&hasCRC != 0 {
		if len(body) < 2 || binary.LittleEndian.Uint16(body) != uint16(crc32.ChecksumIEEE(src[:len(src)-len(body)])) {
			return nil, false
		}
		body = body[2:]
	}
	return body, len(body) > 0
}
