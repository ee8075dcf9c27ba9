package schema

import (
	"errors"
	"fmt"
	"math"

	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/nd"
)

// maxCell keeps a cell within one filter chunk.
const maxCell = 1 << 30

// sound reports what would make an array of this schema unreadable.
func (s *Schema) sound() error {
	switch {
	case s.Version == 0:
		return errors.New("the schema has version 0")
	case len(s.Dims) == 0 || len(s.Dims) > nd.MaxRank:
		return fmt.Errorf("the array has %d dimensions; ndslab takes 1 to %d", len(s.Dims), nd.MaxRank)
	case s.TileOrder > ColMajor && s.CellOrder != Hilbert, s.CellOrder > ColMajor && (s.CellOrder != Hilbert || !s.Sparse):
		return fmt.Errorf("the array cannot have tile order %d and cell order %d", s.TileOrder, s.CellOrder)
	case s.Sparse && s.Capacity == 0:
		return errors.New("a sparse array cannot have capacity 0")
	case !s.Sparse && len(s.Attrs) == 0:
		return errors.New("a dense array needs an attribute")
	}
	for i := range s.Dims {
		if err := s.soundDim(i); err != nil {
			return fmt.Errorf("dimension %q: %w", s.Dims[i].Name, err)
		}
	}
	for _, f := range s.Attrs {
		switch {
		case f.Count == 0 || f.CellSize() > maxCell:
			return fmt.Errorf("attribute %q has %d values in a cell", f.Name, f.Count)
		case !f.Varies() && len(f.Fill) != f.CellSize(), len(f.Fill)%f.Type.Size() != 0:
			return fmt.Errorf("attribute %q has a fill value of %d bytes", f.Name, len(f.Fill))
		case f.Enum != "" && (f.Count != 1 || !f.Type.IsInteger() && f.Type != datatype.Bool):
			return fmt.Errorf("attribute %q has an enumeration, but is not an integer", f.Name)
		}
	}
	return nil
}

func (s *Schema) soundDim(i int) error {
	f := &s.Dims[i]
	switch size := f.Type.Size(); {
	case f.Varies() && s.Sparse && f.Type.IsText():
		return nil
	case f.Count != 1 || !f.Type.IsNumber() || !s.Sparse && f.Type.IsFloat():
		return fmt.Errorf("it cannot have type %v", f.Type)
	case len(f.Domain.Lo) != size || len(f.Domain.Hi) != size || f.Type.Compare(f.Domain.Lo, f.Domain.Hi) > 0:
		return errors.New("its domain is empty")
	case f.Extent != nil && f.Type.Compare(f.Extent, make([]byte, size)) <= 0:
		return errors.New("its tile extent is not above 0")
	case s.Current != nil && !f.Holds(s.Current[i]):
		return errors.New("its current domain passes its domain")
	}
	return nil
}

// Holds reports whether r is a range within the domain of a dimension that is not a string.
func (f *Field) Holds(r Range) bool {
	return f.Type.Compare(f.Domain.Lo, r.Lo) <= 0 && f.Type.Compare(r.Lo, r.Hi) <= 0 && f.Type.Compare(r.Hi, f.Domain.Hi) <= 0
}

// Index is how far a coordinate of an integer dimension lies above the domain's low end.
func (f *Field) Index(coord []byte) uint64 {
	return uint64(f.Type.Int(coord) - f.Type.Int(f.Domain.Lo))
}

// Coord is the reverse of Index.
func (f *Field) Coord(index uint64) []byte {
	return f.Type.PutInt(f.Type.Int(f.Domain.Lo) + int64(index))
}

// TileLength is the cells along one tile of an integer dimension.
func (f *Field) TileLength() uint64 {
	if f.Extent == nil {
		return min(f.Index(f.Domain.Hi), math.MaxUint64-1) + 1
	}
	return uint64(f.Type.Int(f.Extent))
}

// Check reports a schema that libtiledb would not create, or could not write to.
func (s *Schema) Check() error { return s.check(true) }

// CheckEvolved is Check for a later schema of an array. Its domain may have become
// shorter than a tile, which libtiledb minds only when it creates an array.
func (s *Schema) CheckEvolved() error { return s.check(false) }

func (s *Schema) check(creating bool) error {
	if err := s.sound(); err != nil {
		return err
	}
	names := map[string]bool{}
	for i, f := range append(s.Dims[:len(s.Dims):len(s.Dims)], s.Attrs...) {
		if names[f.Name] {
			return fmt.Errorf("two of the array's dimensions and attributes are named %q", f.Name)
		}
		names[f.Name] = true
		if err := f.Filters.Check(f.Type, f.Varies()); err != nil {
			return err
		}
		if i < len(s.Dims) && !f.Varies() && !f.Type.IsFloat() {
			if err := f.checkTiles(creating); err != nil {
				return fmt.Errorf("dimension %q: %w", f.Name, err)
			}
		}
	}
	return errors.Join(s.Offsets.Check(datatype.Uint64, false), s.Validity.Check(datatype.Uint8, false))
}

func (f *Field) checkTiles(creating bool) error {
	_, highest := f.Type.Limits()
	last, tile := f.Index(f.Domain.Hi), f.TileLength()
	switch {
	case last == math.MaxUint64:
		return errors.New("its domain cannot hold every value of its type")
	case creating && tile-1 > last:
		return fmt.Errorf("its tiles of %d are longer than its domain", tile)
	case tile-1-last%tile > f.Index(highest)-last:
		return fmt.Errorf("its last tile passes the highest %v; use a wider type or a shorter domain", f.Type)
	}
	return nil
}
