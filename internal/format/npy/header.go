package npy

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// A file is
//
//	magic    6 bytes
//	version  major and minor, a byte each
//	length   of the text: little-endian, 2 bytes in version 1, and 4 after it
//	text     a Python dictionary: Latin-1, or UTF-8 in version 3
//	cells
const (
	magic     = "\x93NUMPY"
	alignment = 64       // of the cells
	maxHeader = 16 << 20 // room for a record of some 500,000 members
	// growthDigits is the room kept for the first length, so that the cells
	// stay where they are as the array grows.
	growthDigits = 21
)

type header struct {
	version byte
	typ     nd.Type
	shape   nd.Shape
	fortran bool
	size    int64 // where the cells start
}

func readHeader(ctx context.Context, file storage.Reader) (header, error) {
	var lead [12]byte
	if file.Size() < int64(len(lead)) {
		return header{}, format.Corruptf("%d bytes are too few for an .npy file", file.Size())
	}
	if err := file.ReadAt(ctx, lead[:], 0); err != nil {
		return header{}, err
	}
	h := header{version: lead[6]}
	start, length := int64(12), int64(binary.LittleEndian.Uint32(lead[8:]))
	if h.version == 1 {
		start, length = 10, length&math.MaxUint16
	}
	switch h.size = start + length; {
	case string(lead[:6]) != magic:
		return h, format.Corruptf("not an .npy file")
	case h.version < 1 || h.version > 3 || lead[7] != 0:
		return h, format.Unsupportedf(".npy version %d.%d is not supported", h.version, lead[7])
	case h.size > file.Size():
		return h, format.Corruptf("the file ends within its header")
	case length > maxHeader:
		return h, format.Markf(format.ErrLimit, "a header of %d bytes passes the limit of %d", length, maxHeader)
	}
	text := make([]byte, length)
	err := file.ReadAt(ctx, text, start)
	if err == nil && h.version < 3 {
		text, err = charmap.ISO8859_1.NewDecoder().Bytes(text)
	}
	if err == nil {
		err = h.parse(string(text))
	}
	return h, err
}

func (h *header) parse(text string) error {
	v, err := parseLiteral(text)
	if err != nil {
		return err
	}
	dict, _ := v.(map[string]any)
	lengths, hasShape := dict["shape"].([]any)
	fortran, hasOrder := dict["fortran_order"].(bool)
	if !hasShape || !hasOrder || len(dict) != 3 {
		return format.Corruptf("the header does not hold just descr, fortran_order and shape")
	}
	h.fortran = fortran
	for _, length := range lengths {
		d, ok := length.(int64)
		if !ok {
			return format.Corruptf("the shape is not a tuple of integers")
		}
		h.shape = append(h.shape, d)
	}
	if err = h.shape.Check(); err == nil {
		h.typ, err = nd.ParseDescr(dict["descr"])
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return format.Corruptf("%w", err)
	}
	return err
}

// StoredType is the type in which a file holds cells of type t. It is t itself
// unless a record's members are out of order, which NumPy cannot describe.
func StoredType(t nd.Type) nd.Type {
	elem, _ := t.Unfold(nil)
	if _, err := elem.Descr(); err != nil {
		return t.Packed()
	}
	return t
}

// Header is what comes before the cells of a C-order array of a [StoredType].
func Header(t nd.Type, shape nd.Shape) ([]byte, error) {
	t, shape = t.Unfold(shape)
	descr, err := t.Descr()
	if err != nil {
		return nil, format.Unsupportedf("an .npy file cannot hold type %v; use HDF5, or choose another type or field", t)
	}
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %v, }", writeLiteral(descr, false), shape)
	if len(shape) > 0 {
		text += strings.Repeat(" ", growthDigits-len(strconv.FormatInt(shape[0], 10)))
	}
	version, lengthSize := byte(1), 2
	if len(text)+1+alignment > math.MaxUint16 {
		version, lengthSize = 2, 4
	}
	start := len(magic) + 2 + lengthSize
	text += strings.Repeat(" ", alignment-(start+len(text)+1)%alignment) + "\n"
	lead := binary.LittleEndian.AppendUint32(append([]byte(magic), version, 0), uint32(len(text)))
	return append(lead[:start], text...), nil
}
