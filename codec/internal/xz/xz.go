// Package xz decodes the three framings of LZMA that liblzma has. The LZMA library's own
// readers take the dictionary that a header asks for, up to 4 GiB, and lack the
// delta filter. So the headers are read here, and no dictionary is larger than the data.
package xz

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"

	"github.com/ulikunitz/xz/lzma"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// The IDs of liblzma's filters.
const (
	Delta = 3
	LZMA1 = 1<<62 + 1
	LZMA2 = 0x21
)

// Filter is one of liblzma's filters.
type Filter struct {
	ID       uint64
	Distance int  // of Delta
	Props    byte // of LZMA1: (pb*5 + lp)*9 + lc
}

const magic, headerSize = "\xfd7zXZ\x00", 12

// Checked reports whether src is an .xz stream that has checksums.
func Checked(src []byte) bool {
	return len(src) >= headerSize && bytes.HasPrefix(src, []byte(magic)) && src[7] != 0
}

// Decode decodes an .xz stream, or else an .lzma one:
//
//	.xz:   magic, u8 0, u8 kind of checksum, CRC-32, blocks, an index that starts with 0, a footer
//	.lzma: u8 properties, u32 dictionary size, u64 decoded size, data
func Decode(dst, src []byte) (int, error) {
	if len(src) <= headerSize {
		return 0, fault.Corruptf("lzma: the header is cut short")
	}
	if !bytes.HasPrefix(src, []byte(magic)) {
		return decode1(dst, bytes.NewReader(src[13:]), src[0], binary.LittleEndian.Uint64(src[5:]))
	}
	if !sealed(src[len(magic):headerSize]) || !bytes.HasSuffix(src, []byte{src[6], src[7], 'Y', 'Z'}) {
		return 0, fault.Corruptf("xz: invalid header or footer")
	}
	total := 0
	for rest := src[headerSize:]; len(rest) == 0 || rest[0] != 0; {
		n, after, err := decodeBlock(dst[total:], rest, src[7])
		if err != nil {
			return 0, err
		}
		total, rest = total+n, after
	}
	return total, nil
}

// sealed reports whether a header ends with its CRC-32.
func sealed(header []byte) bool {
	n := len(header) - 4
	return crc32.ChecksumIEEE(header[:n]) == binary.LittleEndian.Uint32(header[n:])
}

// decodeBlock decodes a header, data, padding to four bytes, and a checksum.
func decodeBlock(dst, src []byte, check byte) (n int, rest []byte, err error) {
	if len(src) == 0 || len(src) < 4*(int(src[0])+1) {
		return 0, nil, fault.Corruptf("xz: a block is cut short")
	}
	header := src[:4*(int(src[0])+1)]
	filters, ok := parseFilters(header)
	if !ok {
		return 0, nil, fault.Corruptf("xz: invalid block header")
	}
	r := bytes.NewReader(src[len(header):])
	if n, err = DecodeRaw(dst, r, filters); err != nil {
		return 0, nil, err
	}
	rest = src[min((len(src)-r.Len()+3)&^3, len(src)):]
	sum, err := checksum(check, dst[:n])
	if err == nil && !bytes.HasPrefix(rest, sum) {
		err = fault.Corruptf("xz: a block fails its checksum")
	}
	return n, bytes.TrimPrefix(rest, sum), err
}

// parseFilters reads a block's header: u8 size, u8 flags, the sizes that the flags
// announce, and for each filter its ID and its sized properties. Numbers are varints.
func parseFilters(header []byte) (filters []Filter, ok bool) {
	flags, r := header[1], bytes.NewBuffer(header[2:len(header)-4])
	ok = sealed(header)
	number := func() uint64 {
		v, err := binary.ReadUvarint(r)
		ok = ok && err == nil
		return v
	}
	for range flags>>7 + flags>>6&1 {
		number()
	}
	for range flags&3 + 1 {
		f := Filter{ID: number()}
		if props := r.Next(int(min(number(), uint64(r.Len())))); len(props) > 0 {
			f.Distance = int(props[0]) + 1
		}
		filters = append(filters, f)
	}
	return filters, ok
}

func checksum(kind byte, data []byte) ([]byte, error) {
	switch kind {
	case 0:
		return nil, nil
	case 1:
		return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)), nil
	case 4:
		return binary.LittleEndian.AppendUint64(nil, crc64.Checksum(data, crc64.MakeTable(crc64.ECMA))), nil
	case 10:
		sum := sha256.Sum256(data)
		return sum[:], nil
	}
	return nil, fmt.Errorf("xz's checksum %d: %w", kind, errors.ErrUnsupported)
}

// DecodeRaw decodes data with no framing. Its filters are in the order of writing.
func DecodeRaw(dst []byte, src *bytes.Reader, filters []Filter) (n int, err error) {
	for i, f := range slices.Backward(filters) {
		switch last := i == len(filters)-1; {
		case last && f.ID == LZMA1:
			const unknown = 1<<64 - 1
			n, err = decode1(dst, src, f.Props, unknown)
		case last && f.ID == LZMA2:
			n, err = decode2(dst, src)
		case !last && f.ID == Delta && f.Distance > 0:
			for at := f.Distance; at < n; at++ {
				dst[at] += dst[at-f.Distance]
			}
		default:
			err = fmt.Errorf("LZMA's filter %#x as step %d: %w", f.ID, i+1, errors.ErrUnsupported)
		}
		if err != nil {
			return 0, err
		}
	}
	return n, nil
}

// dictionary is large enough for all of dst, and for the longest match beyond it.
func dictionary(dst []byte) int { return min(len(dst)+lzma.MinDictCap, 1<<31-1) }

func decode1(dst []byte, src io.Reader, props byte, size uint64) (int, error) {
	header := binary.LittleEndian.AppendUint32([]byte{props}, uint32(dictionary(dst)))
	header = binary.LittleEndian.AppendUint64(header, size)
	r, err := lzma.ReaderConfig{DictCap: dictionary(dst)}.NewReader(io.MultiReader(bytes.NewReader(header), src))
	if err != nil {
		return 0, fault.Corruptf("lzma: %v", err)
	}
	return fault.ReadAll("lzma", dst, r)
}

func decode2(dst []byte, src io.Reader) (int, error) {
	r, err := lzma.Reader2Config{DictCap: dictionary(dst)}.NewReader2(src)
	if err != nil {
		return 0, fault.Corruptf("lzma: %v", err)
	}
	return fault.ReadAll("lzma", dst, r)
}
