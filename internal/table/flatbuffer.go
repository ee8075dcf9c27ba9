package table

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// arrow-go allocates for as many fields and keys as a schema claims, which ends the
// process if the count is damaged. So the counts are checked here first.
//
// A FlatBuffers table starts with the distance back to its vtable: two sizes, and then
// a 16-bit position for each slot. Tables and vectors are reached by 32-bit forward
// offsets, and a vector starts with its length. The slots are those of Arrow's .fbs files.
const (
	footerSchema   = 1
	messageHeader  = 2
	schemaFields   = 1
	schemaMetadata = 2
	fieldChildren  = 5
	fieldMetadata  = 6

	maxSchemaBytes = 64 << 20
	maxNesting     = 64
)

var errClaims = errors.New("its schema claims more than it holds")

// flatbuffer's methods panic on damage, so they run under [decoding].
type flatbuffer struct {
	data []byte
	left int // how many more entries its vectors may have
}

func (f *flatbuffer) word(at int) int { return int(binary.LittleEndian.Uint32(f.data[at:])) }

// follow is where a table's slot points, or 0.
func (f *flatbuffer) follow(table, slot int) int {
	vtable := f.data[table-int(int32(f.word(table))):]
	if 4+2*slot >= int(binary.LittleEndian.Uint16(vtable)) {
		return 0
	}
	at := int(binary.LittleEndian.Uint16(vtable[4+2*slot:]))
	if at == 0 {
		return 0
	}
	return table + at + f.word(table+at)
}

// vector is the first entry and the length of the vector in a table's slot.
func (f *flatbuffer) vector(table, slot int) (first, length int) {
	if first = f.follow(table, slot); first == 0 {
		return 0, 0
	}
	if f.left -= f.word(first); f.left < 0 {
		panic(errClaims)
	}
	return first + 4, f.word(first)
}

func (f *flatbuffer) checkFields(table, fields, metadata, depth int) {
	if depth > maxNesting {
		panic(errClaims)
	}
	f.vector(table, metadata)
	first, length := f.vector(table, fields)
	for at := first; at < first+4*length; at += 4 {
		f.checkFields(at+f.word(at), fieldChildren, fieldMetadata, depth+1)
	}
}

// checkSchema reads size bytes of a footer or a message, and checks the schema in a slot of its root.
func checkSchema(in io.Reader, size uint32, slot int) ([]byte, error) {
	if size > maxSchemaBytes {
		panic(errClaims)
	}
	data, err := io.ReadAll(io.LimitReader(in, int64(size)))
	if err != nil {
		return nil, err
	}
	f := &flatbuffer{data, len(data) / 4}
	f.checkFields(f.follow(f.word(0), slot), schemaFields, schemaMetadata, 0)
	return data, nil
}

// checkFooter checks an Arrow file, which ends with its footer, the footer's size, and the magic.
func checkFooter(file *io.SectionReader) error {
	var end [4 + len(arrowFileMagic)]byte
	at := file.Size() - int64(len(end))
	if _, err := file.ReadAt(end[:], max(at, 0)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	size := binary.LittleEndian.Uint32(end[:])
	if string(end[4:]) != arrowFileMagic || int64(size) > at {
		return errors.New("the Arrow file has no footer; was it cut short?")
	}
	_, err := checkSchema(bufio.NewReader(io.NewSectionReader(file, at-int64(size), int64(size))), size, footerSchema)
	return err
}

// checkStream checks the first message, which follows the magic and its size. It returns the whole stream.
func checkStream(in io.Reader) (io.Reader, error) {
	var start [len(arrowStreamMagic) + 4]byte
	if _, err := io.ReadFull(in, start[:]); err != nil {
		return nil, err
	}
	message, err := checkSchema(in, binary.LittleEndian.Uint32(start[4:]), messageHeader)
	return io.MultiReader(bytes.NewReader(start[:]), bytes.NewReader(message), in), err
}
