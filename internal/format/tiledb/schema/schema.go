// Package schema reads and writes TileDB's array schemas and enumerations.
package schema

import (
	"bytes"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
)

// Format versions.
const (
	Written        = 22 // of new arrays: libtiledb 2.30 refuses a newer one
	OldestWritable = 16 // from here on, fragments have the layout that ndslab writes
	Newest         = 23
)

// Schema describes an array. It never changes once it is in use; see Clone.
type Schema struct {
	File       string // its own file's name, by which fragments refer to it
	Version    uint32
	Sparse     bool
	Duplicates bool
	TileOrder  Order
	CellOrder  Order
	Capacity   uint64 // cells in a full sparse tile

	Coords, Offsets, Validity filter.Pipeline

	Dims    []Field
	Attrs   []Field
	Labels  []Label
	Enums   []EnumFile
	Current []Range // the current domain; nil if none is set
}

// Order is a layout of tiles or cells.
type Order uint8

// The orders.
const (
	RowMajor Order = 0
	ColMajor Order = 1
	Hilbert  Order = 4
)

func (o Order) String() string {
	return map[Order]string{RowMajor: "row-major", ColMajor: "col-major", Hilbert: "hilbert"}[o]
}

// Varying is the Count of a field whose cells differ in length.
const Varying = math.MaxUint32

// Field is a dimension or an attribute.
type Field struct {
	Name    string
	Type    datatype.Type
	Count   uint32          // elements in a cell, or Varying
	Filters filter.Pipeline // a dimension with none uses the schema's Coords

	Domain Range  // of a dimension that is not a string
	Extent []byte // of a dimension's tiles; nil if it is all one

	Fill      []byte // of an attribute: one cell
	Nullable  bool
	FillValid bool
	Sorted    uint8  // 1 if the values rise, 2 if they fall
	Enum      string // the enumeration that the cells index, if any
}

// Varies reports whether the field's cells differ in length.
func (f *Field) Varies() bool { return f.Count == Varying }

// CellSize is the bytes in a cell, or 0 if they vary.
func (f *Field) CellSize() int {
	if f.Varies() {
		return 0
	}
	return int(f.Count) * f.Type.Size()
}

// DefaultFill is the cell that libtiledb gives an attribute with no fill value of its own.
func (f *Field) DefaultFill() []byte {
	if f.Varies() {
		return f.Type.DefaultFill()
	}
	return slices.Repeat(f.Type.DefaultFill(), int(f.Count))
}

// Range is the coordinates from Lo to Hi of one dimension, both included.
type Range struct{ Lo, Hi []byte }

// Label is a dimension label: an array of its own, whose values name coordinates.
type Label struct {
	Name, URI string
	record    []byte // as stored
}

// EnumFile names an enumeration, and its file in __schema/__enumerations.
type EnumFile struct{ Name, File string }

// New is a schema with libtiledb's defaults, and no fields.
func New() *Schema {
	zstd := filter.Of(filter.New(filter.Zstd))
	return &Schema{Version: Written, Capacity: 10000, Coords: zstd, Offsets: zstd, Validity: filter.Of(filter.New(filter.RLE))}
}

// Clone is a copy with no File, whose lists can be changed.
func (s *Schema) Clone() *Schema {
	c := *s
	c.File = ""
	c.Dims, c.Attrs, c.Enums = slices.Clone(s.Dims), slices.Clone(s.Attrs), slices.Clone(s.Enums)
	c.Labels, c.Current = slices.Clone(s.Labels), slices.Clone(s.Current)
	return &c
}

// Attr is the index of the attribute of this name, or -1.
func (s *Schema) Attr(name string) int {
	return slices.IndexFunc(s.Attrs, func(f Field) bool { return f.Name == name })
}

// Akin reports whether fragments of s can be read under t: evolution changes
// attributes, and how far dimensions reach, but never where cells lie.
func (s *Schema) Akin(t *Schema) bool {
	return s == t || s.Sparse == t.Sparse && s.TileOrder == t.TileOrder && s.CellOrder == t.CellOrder &&
		slices.EqualFunc(s.Dims, t.Dims, func(a, b Field) bool {
			return a.Type == b.Type && a.Count == b.Count && bytes.Equal(a.Domain.Lo, b.Domain.Lo) &&
				bytes.Equal(a.Extent, b.Extent) && (a.Extent != nil || bytes.Equal(a.Domain.Hi, b.Domain.Hi))
		})
}
