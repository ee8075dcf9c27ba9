package tiledb

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/x448/float16"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// labels is an enumeration, which can also find the index of a value.
type labels struct {
	*schema.Enumeration
	once    sync.Once
	indexes map[string]int
}

func (l *labels) index(value []byte) (int, bool) {
	l.once.Do(func() {
		l.indexes = make(map[string]int, l.Values.Len())
		for i := range l.Values.Len() {
			l.indexes[string(l.Values.Cell(i))] = i
		}
	})
	i, ok := l.indexes[string(value)]
	return i, ok
}

// fill is the attribute's fill value, as one stored cell.
func (c *column) fill() format.Column {
	one := format.Column{Size: c.attr.CellSize()}
	if c.emptyFill && c.attr.Varies() {
		one.Add(nil)
	} else {
		one.Add(c.attr.Fill)
	}
	if c.attr.Nullable {
		one.Valid = []byte{0}
		if c.attr.FillValid {
			one.Valid[0] = 1
		}
	}
	return one
}

// isBlank reports a text that is one NUL. TileDB has no empty fill value, so that stands for one.
func (c *column) isBlank(value []byte) bool {
	return len(value) == 1 && value[0] == 0 && isText(c.value)
}

func (c *column) isHalf() bool { return c.value.Kind == nd.Float && c.value.Size == 2 }

// assemble sets the column's part of runs of cells to their stored values, or if there are none, to its fill value.
func (c *column) assemble(cells nd.Array, runs fragment.Runs, stored *format.Column) (err error) {
	fill := c.fill()
	if stored != nil && c.attr.Varies() {
		cells.Heap.Bytes = slices.Grow(cells.Heap.Bytes, len(stored.Data))
	}
	for lo, hi := range runs {
		if stored != nil {
			err = c.scatter(cells, lo, *stored, lo, hi-lo)
		}
		for i := lo; stored == nil && i < hi && err == nil; i++ {
			err = c.scatter(cells, i, fill, 0, 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scatter sets the column's part of n adjacent cells, from cell at on, to the stored values from first on.
func (c *column) scatter(cells nd.Array, at int, stored format.Column, first, n int) error {
	size, step := c.value.Size, cells.Type.Size
	data := cells.Data[at*step+c.offset:]
	if c.attr.Nullable && n > 0 {
		copyFlags(data[size:], step, stored.Valid[first:], 1, n)
	}
	if c.labels == nil && stored.Size == size {
		copyStrided(data, step, stored.Data[first*size:], size, size, n)
		return nil
	}
	span := c.value.IsSpan()
	for i := range n {
		dst, value := data[i*step:][:size], stored.Cell(first+i)
		if c.labels != nil {
			index := uint64(c.attr.Type.Int(value))
			if stored.Null(first + i) {
				continue
			} else if index >= uint64(c.labels.Values.Len()) {
				return c.errNoLabel(value)
			}
			value = c.labels.Values.Cell(int(index))
		}
		switch {
		case c.isHalf():
			half := float16.Fromfloat32(math.Float32frombits(uint32(recast.Bits(value))))
			dst[0], dst[1] = byte(half), byte(half>>8)
		case !span:
			copy(dst, value)
		case c.value.Kind == nd.List && len(value)%c.value.Elem.Size != 0:
			return format.Corruptf("attribute %q: a cell of %d bytes is no list of %v", c.attr.Name, len(value), c.value.Elem)
		case !c.isBlank(value):
			cells.Heap.Put(dst, value)
		}
	}
	return nil
}

func (c *column) errNoLabel(index []byte) error {
	if slices.Equal(index, c.attr.Fill) {
		return fmt.Errorf("attribute %q: cells that were never written have no value in enumeration %q; read only the written region",
			c.attr.Name, c.attr.Enum)
	}
	return format.Corruptf("attribute %q: enumeration %q has no value at index %v", c.attr.Name, c.attr.Enum, c.attr.Type.Value(index))
}

// copyFlags copies n bytes that say whether a cell has a value, as 0 or 1.
//
//go:noinline
func copyFlags(dst []byte, dstStep int, src []byte, srcStep, n int) {
	for i := range n {
		dst[i*dstStep] = min(src[i*srcStep], 1)
	}
}

// copyStrided copies n values of size bytes.
func copyStrided(dst []byte, dstStep int, src []byte, srcStep, size, n int) {
	switch {
	case dstStep == size && srcStep == size:
		copy(dst, src[:n*size])
	case size == 1:
		for i := range n {
			dst[i*dstStep] = src[i*srcStep]
		}
	case size == 2:
		for i := range n {
			*(*[2]byte)(dst[i*dstStep:]) = [2]byte(src[i*srcStep:])
		}
	case size == 4:
		for i := range n {
			*(*[4]byte)(dst[i*dstStep:]) = [4]byte(src[i*srcStep:])
		}
	case size == 8:
		for i := range n {
			*(*[8]byte)(dst[i*dstStep:]) = [8]byte(src[i*srcStep:])
		}
	default:
		for i := range n {
			copy(dst[i*dstStep:][:size], src[i*srcStep:])
		}
	}
}

// gather is the column's part of adjacent cells, as stored. Cells outside the runs are zero, empty or null.
func (c *column) gather(cells nd.Array, runs fragment.Runs) (stored format.Column, err error) {
	n, size, step := int(cells.Shape.Cells()), c.value.Size, cells.Type.Size
	stored.Size = c.attr.CellSize()
	stored.Data = make([]byte, n*stored.Size)
	if c.attr.Varies() {
		stored.Offsets = make([]uint64, 1, n+1)
	}
	if c.attr.Nullable {
		stored.Valid = make([]byte, n)
	}
	skipTo := func(end int) {
		for c.attr.Varies() && len(stored.Offsets) <= end {
			stored.Add(nil)
		}
	}
	for lo, hi := range runs {
		data := cells.Data[lo*step+c.offset:]
		if c.attr.Nullable {
			copyFlags(stored.Valid[lo:], 1, data[size:], step, hi-lo)
		}
		if skipTo(lo); c.labels == nil && stored.Size == size {
			copyStrided(stored.Data[lo*size:], size, data, step, size, hi-lo)
			continue
		}
		for i := lo; i < hi; i++ {
			if err := c.store(&stored, i, data[(i-lo)*step:][:size], cells.Heap); err != nil {
				return stored, err
			}
		}
	}
	skipTo(n)
	return stored, nil
}

// store sets cell i of a column, or if its cells vary in length, adds it.
func (c *column) store(stored *format.Column, i int, value []byte, heap *nd.Heap) error {
	if c.value.IsSpan() {
		value = heap.Get(value)
	}
	switch {
	case c.labels != nil && stored.Null(i):
	case c.labels != nil:
		index, ok := c.labels.index(value)
		if !ok {
			return fmt.Errorf("%w: attribute %q: enumeration %q has no value %#v",
				nd.ErrConvert, c.attr.Name, c.attr.Enum, c.labels.show(value))
		}
		copy(stored.Cell(i), c.attr.Type.PutInt(int64(index)))
	case c.isHalf():
		recast.Slice[float32](stored.Data)[i] = float16.Frombits(uint16(recast.Bits(value))).Float32()
	case c.isBlank(value) && !stored.Null(i):
		return fmt.Errorf("attribute %q: %w", c.attr.Name, errBlank)
	default:
		stored.Add(value)
	}
	return nil
}

func (l *labels) show(value []byte) any {
	if l.Count == 1 {
		return l.Type.Value(value)
	}
	return string(value)
}

var errBlank = format.Unsupportedf("TileDB cannot hold a text that is one NUL, which reads as empty")

func checkText(text []byte) error {
	if string(text) == "\x00" {
		return errBlank
	}
	return nil
}
