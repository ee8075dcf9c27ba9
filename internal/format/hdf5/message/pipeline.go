package message

import "github.com/ndslab/ndslab/internal/format/hdf5/wire"

// MaxFilters is the length of the longest pipeline: a chunk's mask has a bit for each.
const MaxFilters = 32

// Optional is the flag of a filter that a chunk may skip.
const Optional = 1

// Filter is one step of a pipeline.
type Filter struct {
	ID     uint16
	Flags  uint16
	Name   string // may be empty
	Values []uint32
}

// Pipeline is the filters of a dataset, in the order of writing.
//
//	1: version, count, 6 reserved; each filter: ID (2), name length (2), flags (2),
//	   value count (2), name padded to 8, values (4 each) padded to 8
//	2: version, count; each filter likewise, with no padding, and no name if its ID is below 256
type Pipeline []Filter

// ParsePipeline parses a filter pipeline message.
func ParsePipeline(data []byte) (Pipeline, error) {
	c := wire.Sizes{}.Cursor("a filter pipeline", data)
	version, n := c.Version(1, 2), int(c.U8())
	if version == 1 {
		c.Skip(6)
	}
	if n > MaxFilters {
		c.Failf("%d filters are more than the limit of %d", n, MaxFilters)
	}
	p := make(Pipeline, n)
	for i := range p {
		f := &p[i]
		f.ID = uint16(c.U16())
		name := 0
		if version == 1 || f.ID >= 256 {
			name = c.U16()
		}
		f.Flags = uint16(c.U16())
		count := c.U16()
		f.Name = string(wire.CutText(c.Bytes(name)))
		if !c.Fits(int64(count), 4) {
			break
		}
		f.Values = make([]uint32, count)
		for j := range f.Values {
			f.Values[j] = c.U32()
		}
		if version == 1 {
			c.Skip(count % 2 * 4)
		}
	}
	return p, c.Err()
}
