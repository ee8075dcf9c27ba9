package classic

import (
	"bufio"
	"context"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// The versions, as the byte that follows the magic.
const (
	magic = "CDF"

	versionClassic = 1
	versionOffset  = 2 // offsets have 64 bits
	versionData    = 5 // so have all counts, and there are more types
)

// The tags of the header's lists.
const dimensionsTag, variablesTag, attributesTag = 10, 11, 12

const (
	// maxHeader is the most that is held in memory to describe a file.
	maxHeader = 64 << 20
	// maxBytes is beyond any file, and small enough that offsets cannot overflow.
	maxBytes = 1 << 60
)

// types are in the order of their codes, from 1. The first six are in every version.
var types = []nd.Type{nd.Int8, {Kind: nd.Bytes, Size: 1, ASCII: true}, nd.Int16, nd.Int32, nd.Float32, nd.Float64, nd.Uint8, nd.Uint16, nd.Uint32, nd.Int64, nd.Uint64}

// header is all of a file but its cells.
type header struct {
	version    byte
	attrs      []format.Attr
	variables  []*variable
	recordSize int64
}

type dimension struct {
	name   string
	length int64 // 0 for the record dimension
}

// parser reads a header. After an error it gives zeros.
type parser struct {
	in      io.Reader
	left    int64 // of the file
	used    int64
	version byte
	err     error
}

// stream reads a file from its start.
type stream struct {
	read     func(p []byte, offset int64) error
	at, size int64
}

func (s *stream) Read(p []byte) (int, error) {
	if p = p[:min(int64(len(p)), s.size-s.at)]; len(p) == 0 {
		return 0, io.EOF
	}
	if err := s.read(p, s.at); err != nil {
		return 0, err
	}
	s.at += int64(len(p))
	return len(p), nil
}

func readHeader(ctx context.Context, file format.ReaderAt, size int64) (*header, error) {
	in := &stream{read: func(p []byte, offset int64) error { return file.ReadAt(ctx, p, offset) }, size: size}
	p := &parser{in: bufio.NewReaderSize(in, 32<<10), left: size}
	lead := p.bytes(4)
	if !isMagic(lead) {
		p.failf("it is not a classic netCDF file")
		return nil, p.err
	}
	p.version = lead[3]
	h := &header{version: p.version}
	records := p.integer(p.countSize())
	var dims []dimension
	p.list(dimensionsTag, func() { dims = append(dims, dimension{p.name(), p.count()}) })
	h.attrs = p.attrs()
	p.list(variablesTag, func() { h.variables = append(h.variables, p.variable(dims)) })
	if p.err != nil {
		return nil, p.err
	}
	streaming := records == -1 || p.version != versionData && records == math.MaxUint32
	return h, h.layOut(records, streaming, p.used, size)
}

func isMagic(lead []byte) bool {
	return len(lead) == 4 && string(lead[:3]) == magic && slices.Contains([]byte{versionClassic, versionOffset, versionData}, lead[3])
}

func (p *parser) failf(text string, args ...any) {
	if p.err == nil {
		p.err = format.Corruptf(text, args...)
	}
}

// bytes reads n bytes, and the padding that follows them.
func (p *parser) bytes(n int64) []byte {
	if n > p.left || pad(n) > p.left {
		p.failf("the header is cut short at byte %d", p.used)
	} else if p.err == nil && p.used+n > maxHeader {
		p.err = format.Markf(format.ErrLimit, "the header has more than %d bytes", maxHeader)
	}
	if p.err != nil {
		return nil
	}
	data := make([]byte, pad(n))
	_, p.err = io.ReadFull(p.in, data)
	p.left, p.used = p.left-pad(n), p.used+pad(n)
	return data[:n]
}

func pad(n int64) int64 { return (n + 3) &^ 3 }

func (p *parser) integer(size int64) (v int64) {
	for _, b := range p.bytes(size) {
		v = v<<8 | int64(b)
	}
	return v
}

func (p *parser) countSize() int64 {
	if p.version == versionData {
		return 8
	}
	return 4
}

func (p *parser) natural(size int64) int64 {
	v := p.integer(size)
	if v < 0 || v > maxBytes {
		p.failf("the header has the number %d before byte %d", v, p.used)
		return 0
	}
	return v
}

func (p *parser) count() int64 { return p.natural(p.countSize()) }

func (p *parser) name() string { return strings.TrimRight(string(p.bytes(p.count())), "\x00") }

func (p *parser) list(tag int64, element func()) {
	found, n := p.integer(4), p.count()
	if found != tag && (found != 0 || n != 0) {
		p.failf("the header has the tag %d before byte %d, where %d belongs", found, p.used, tag)
	}
	for ; n > 0 && p.err == nil; n-- {
		element()
	}
}

func (p *parser) cellType() nd.Type {
	const classicTypes = 6
	code := p.integer(4)
	if code < 1 || code > int64(len(types)) || code > classicTypes && p.version != versionData {
		p.failf("the type %d is unknown", code)
		return nd.Int8
	}
	t := types[code-1]
	t.BigEndian = t.Size > 1
	return t
}

// attrs gives one number as a scalar, and characters as one text.
func (p *parser) attrs() (attrs []format.Attr) {
	p.list(attributesTag, func() {
		name, t, shape := p.name(), p.cellType(), nd.Shape{p.count()}
		data := p.bytes(shape.Bytes(t.Size))
		value := nd.Wrap(t, shape, data)
		switch {
		case t.Kind == nd.Bytes && len(data) == 0:
			value = nd.Scalar("")
		case t.Kind == nd.Bytes:
			value = nd.Wrap(nd.Type{Kind: nd.Bytes, Size: len(data)}, nil, data)
		case shape[0] == 1:
			value = nd.Wrap(t, nil, data)
		}
		attrs = append(attrs, format.Attr{Name: name, Value: value})
	})
	return attrs
}

func (p *parser) variable(dims []dimension) *variable {
	v := &variable{name: p.name()}
	rank := p.count()
	if rank > nd.MaxRank {
		p.failf("the variable %q has %d axes", v.name, rank)
	}
	for axis := int64(0); axis < rank && p.err == nil; axis++ {
		id := p.count()
		if id >= int64(len(dims)) || dims[id].length == 0 && axis > 0 {
			p.failf("axis %d of the variable %q cannot have the dimension %d", axis, v.name, id)
			break
		}
		v.info.Shape, v.info.Dims = append(v.info.Shape, dims[id].length), append(v.info.Dims, dims[id].name)
	}
	v.attrs, v.info.Type = p.attrs(), p.cellType()
	p.bytes(p.countSize()) // its size, which may have overflowed
	if p.version == versionClassic {
		v.begin = p.natural(4)
	} else {
		v.begin = p.natural(8)
	}
	return v
}

// layOut gives the record variables their length, and checks that no cell has two meanings.
func (h *header) layOut(records int64, streaming bool, headerSize, fileSize int64) error {
	var fixed, growing []*variable
	names := map[string]bool{}
	for _, v := range h.variables {
		shape := v.info.Shape
		v.info.MaxShape = slices.Clone(shape)
		if v.record = len(shape) > 0 && shape[0] == 0; v.record {
			growing, shape, v.info.MaxShape[0] = append(growing, v), shape[1:], nd.Unlimited
		} else {
			fixed = append(fixed, v)
		}
		if v.size = shape.Bytes(v.info.Type.Size); v.size > maxBytes || h.recordSize > maxBytes {
			return format.Corruptf("the variable %q has the shape %v, which no file holds", v.name, v.info.Shape)
		} else if names[v.name] || v.name == "" || v.name == "." || v.name == ".." || strings.Contains(v.name, "/") {
			return format.Corruptf("a variable cannot have the name %q, or two have", v.name)
		}
		if names[v.name] = true; v.record {
			h.recordSize += pad(v.size)
		}
	}
	end := headerSize
	for _, v := range slices.Concat(fixed, growing) {
		if v.begin < end {
			return format.Corruptf("the variable %q begins at byte %d, within what comes before it", v.name, v.begin)
		}
		end = v.begin + v.size
	}
	if len(growing) == 0 {
		return nil
	} else if len(growing) == 1 { // its records have no padding
		h.recordSize = growing[0].size
	}
	if streaming {
		records = max(fileSize-growing[0].begin, 0) / h.recordSize
	}
	if records < 0 || records > maxBytes/h.recordSize || records > 1 && end-growing[0].begin > h.recordSize {
		return format.Corruptf("the file cannot have %d records of %d bytes", records, h.recordSize)
	}
	for _, v := range growing {
		v.info.Shape[0] = records
	}
	return nil
}
