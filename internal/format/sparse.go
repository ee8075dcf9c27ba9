package format

import (
	"context"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/nd"
)

// Sparse is an array that stores only the cells that were written. It is a pile
// of fragments, each of which holds cells in global order, cut into tiles.
type Sparse interface {
	Object
	// Schema describes the array. Callers do not change it.
	Schema(ctx context.Context) (*Schema, error)
	// History is what had been written when the array was opened.
	History(ctx context.Context) (*History, error)
}

// Schema describes a sparse array, as read or as it is to be created.
type Schema struct {
	Fields     []Field // the dimensions, and then the attributes
	Rank       int     // how many are dimensions
	TileOrder  Order
	CellOrder  Order
	Capacity   int // cells in a full tile
	Duplicates bool
}

// Order is a way to sort cells by their coordinates.
type Order uint8

// The orders.
const (
	RowMajor Order = iota
	ColMajor
	Hilbert
)

// Field is a dimension or an attribute.
type Field struct {
	Name     string
	Type     nd.Type // never Nullable, and with no Labels
	Nullable bool
	Enum     *Enum      // if the cells are indexes into a list of values
	Codec    codec.Spec // nil lets the format choose
	Domain   Column     // of a dimension that is not text: its lowest and highest coordinate
	Current  Column     // the part of Domain that may be written to for now, if not all
	Extent   Column     // of a dimension cut into space tiles: their length
}

// Enum is the values that a field's cells stand for.
type Enum struct {
	Type    nd.Type
	Values  Column
	Ordered bool
}

// Column is one field's cells, end to end.
type Column struct {
	Size    int // bytes in a cell; 0 if they vary
	Data    []byte
	Offsets []uint64 // if they vary: where in Data each starts, and where the last ends
	Valid   []byte   // if they may be null: 0 for each that is
}

// Two more fields that a [Fragment] may have, both of uint64 times.
const (
	Written = -1 // when each cell was written
	Deleted = -2 // when each cell was deleted, or all ones
)

// History is the writes and deletes that make up a sparse array.
type History struct {
	Fragments []Fragment // of two cells written at one time, the later fragment's wins
	Deletes   []Delete   // oldest first
	Now       uint64     // per-cell times after this have not happened yet
}

// Delete removes the cells written no later than Time, but for those that meet Keep.
type Delete struct {
	Time uint64
	Keep Cond
	Tag  any // the format's own, for [Tiles.Applied]
}

// Fragment is the cells of one write, or of several that were merged.
type Fragment struct {
	Name        string
	First, Last uint64   // the times of its cells; without Timed, all count as First
	Timed       bool     // it has the field Written, and may hold several versions of a cell
	Marked      bool     // it has the field Deleted
	Bounds      []Column // for each dimension, the lowest and highest coordinate
	Tiles       int
	Cells       int64
	Open        func(ctx context.Context) (Tiles, error)
}

// Tiles is an open fragment. It reads metadata when asked for it, and its errors name the fragment.
type Tiles interface {
	// Bounds is, for each dimension, the lowest and highest coordinate of each tile in turn.
	Bounds(ctx context.Context) ([]Column, error)
	// Cells counts the cells of a tile.
	Cells(tile int) int
	// Has is false for a field that was added later, and so reads as its fill value.
	Has(field int) bool
	// Stats describes a numeric attribute. It is nil if nothing is known.
	Stats(ctx context.Context, field int) ([]TileStats, error)
	// Sums is the sum of each tile of an attribute that has Stats, as the bits of an
	// int64, uint64 or float64. One of integers is wrong if it overflowed on the way.
	Sums(ctx context.Context, field int) ([]uint64, error)
	// TextBounds is the least and greatest cell of each tile in turn, or null
	// where that is not known. It is empty if nothing is.
	TextBounds(ctx context.Context, field int) (Column, error)
	// Locate tells where a field's tiles lie.
	Locate(ctx context.Context, field int) (func(tile int) (Stored, error), error)
	// Applied reports whether the field Deleted already accounts for d.
	Applied(ctx context.Context, d Delete) (bool, error)
	Close() error
}

// TileStats describes the cells of one attribute in one tile.
type TileStats struct {
	Known    bool   // Min and Max bound every cell that is not null, and none is NaN
	Min, Max uint64 // the bytes of a cell, little-endian
	Nulls    int
}

// Stored is one field of one tile.
type Stored struct {
	Parts []Blob
	Size  int64 // the bytes of the assembled Column, and of what Assemble needs to make it
	Plain bool  // it has one part, which decodes to just its cells, all of one size
	// Assemble makes the cells from the decoded parts, whose memory it may change
	// and share. It has checked the number of cells, and their offsets.
	Assemble func(parts [][]byte) (Column, error)
}

// Cond is a condition on cells. A null meets only IsNull.
type Cond struct {
	Op     Op
	Field  int    // an index into Schema.Fields
	Values Column // one for a comparison; pairs of ends, both included, for Within
	Args   []Cond // for And and Or
}

// Op is the operator of a [Cond].
type Op uint8

// The operators. And of nothing is true, and Or of nothing is false.
const (
	And Op = iota
	Or
	Less
	LessEqual
	Greater
	GreaterEqual
	Equal
	NotEqual
	In
	NotIn
	Within
	IsNull
	NotNull
)

// SparseEditor is a sparse array that is about to change.
type SparseEditor interface {
	Sparse
	// Time is when the change counts as made.
	Time() uint64
	// Extend notes that the new cells are numbered from the array's last, so that
	// the commit fails if another writer adds such cells first.
	Extend()
	// Exclusive notes that the change follows from all the cells that there are, so that
	// the commit fails if another writer changes any first.
	Exclusive()
	// Append starts a fragment.
	Append() TileWriter
	// Merge starts a fragment that replaces all others. Its tiles have the field
	// Written and, if marked, Deleted, which accounts for all of the array's deletes.
	Merge(marked bool) TileWriter
	// Delete removes the cells that fail keep, which has no IsNull, NotNull or Within.
	// It fails with errors.ErrUnsupported, and changes nothing, if it cannot store that.
	Delete(keep Cond) error
}

// TileWriter writes one fragment, as a [Batch] writes a box. The engine calls
// Split on many workers, encodes the parts, and calls Put in global order.
type TileWriter interface {
	// Start comes first. Since the writer was made, s may have come to have longer
	// Enums, and if the array is new, more fields that are Nullable.
	Start(ctx context.Context, s *Schema) error
	// Split turns a tile into parts to encode, which may share its memory. There
	// is a Column for each field, and then for Written and Deleted if it has them.
	// Every tile but the last is full.
	Split(tile []Column) (*Payload, error)
	// Put finds the place for an encoded tile, and returns the function that writes it.
	Put(p *Payload) (write func(ctx context.Context) error, err error)
	// Finish ends the fragment, after every write. One with no tiles is left out.
	Finish(ctx context.Context) error
}
