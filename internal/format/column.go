package format

import "github.com/ndslab/ndslab/nd"

// NewColumn makes a column with no cells, for values of type t.
func NewColumn(t nd.Type) Column {
	if t.IsSpan() {
		return Column{}
	}
	return Column{Size: t.Size}
}

// Len counts the cells.
func (c *Column) Len() int {
	if c.Size == 0 {
		return max(len(c.Offsets)-1, 0)
	}
	return len(c.Data) / c.Size
}

// Cell is the bytes of cell i. They share the column's memory.
func (c *Column) Cell(i int) []byte {
	if c.Size == 0 {
		return c.Data[c.Offsets[i]:c.Offsets[i+1]]
	}
	return c.Data[i*c.Size : (i+1)*c.Size]
}

// Null reports whether cell i is null.
func (c *Column) Null(i int) bool { return c.Valid != nil && c.Valid[i] == 0 }

// Add appends a cell to a column that has no nulls.
func (c *Column) Add(cell []byte) {
	c.Data = append(c.Data, cell...)
	if c.Size == 0 {
		if len(c.Offsets) == 0 {
			c.Offsets = append(c.Offsets, 0)
		}
		c.Offsets = append(c.Offsets, uint64(len(c.Data)))
	}
}

// Slice views the cells from lo up to hi.
func (c Column) Slice(lo, hi int) Column {
	if c.Size > 0 {
		c.Data = c.Data[lo*c.Size : hi*c.Size]
	} else if len(c.Offsets) > 0 {
		c.Offsets = c.Offsets[lo : hi+1]
	}
	if c.Valid != nil {
		c.Valid = c.Valid[lo:hi]
	}
	return c
}

// Bytes is the memory that the cells take.
func (c *Column) Bytes() int64 {
	data := uint64(len(c.Data))
	if n := len(c.Offsets); n > 0 {
		data = c.Offsets[n-1] - c.Offsets[0]
	}
	return int64(data) + int64(8*len(c.Offsets)+len(c.Valid))
}
