package schema

import (
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// Parse reads the content of a schema file. The numbers say from which version a field exists.
//
//	u32 version, u8 duplicates (5), u8 sparse, u8 tile order, u8 cell order, u64 capacity,
//	pipelines for coordinates, offsets and validity (7), u8 dimension type (before 5),
//	u32 count + dimensions, u32 count + attributes, u32 count + labels (18),
//	u32 count + enumerations' names and files (20), current domain (22)
func Parse(content []byte) (*Schema, error) {
	r := &wire.Reader{Rest: content}
	s := &Schema{Version: r.U32()}
	if s.Version > Newest {
		return nil, format.Unsupportedf("the array has format version %d; ndslab reads 1 to %d", s.Version, Newest)
	}
	s.Duplicates = s.Version >= 5 && r.Bool()
	s.Sparse, s.TileOrder, s.CellOrder, s.Capacity = r.Bool(), Order(r.U8()), Order(r.U8()), r.U64()
	s.Coords, s.Offsets = filter.Read(r, s.Version), filter.Read(r, s.Version)
	if s.Version >= 7 {
		s.Validity = filter.Read(r, s.Version)
	}
	var shared datatype.Type
	if s.Version < 5 {
		shared = datatype.Read(r)
	}
	for n := r.Count(4, 7); n > 0 && r.Err() == nil; n-- {
		s.Dims = append(s.Dims, readDim(r, s.Version, shared))
	}
	for n := r.Count(4, 17); n > 0 && r.Err() == nil; n-- {
		s.Attrs = append(s.Attrs, readAttr(r, s.Version))
	}
	if s.Version >= 18 {
		for range r.Count(4, 28) {
			s.Labels = append(s.Labels, readLabel(r))
		}
	}
	if s.Version >= 20 {
		for range r.Count(4, 8) {
			s.Enums = append(s.Enums, EnumFile{Name: r.Text(4), File: r.Text(4)})
		}
	}
	if s.Version >= 22 {
		s.readCurrent(r)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	if err := s.sound(); err != nil {
		return nil, format.Corruptf("%w", err)
	}
	return s, nil
}

// readDim takes a dimension:
//
//	u32 + name, u8 type (5), u32 count (5), pipeline (5), u64 domain size (5), domain, u8 no extent, extent
func readDim(r *wire.Reader, version uint32, shared datatype.Type) Field {
	f := Field{Name: r.Text(4), Type: shared, Count: 1}
	size := uint64(2 * shared.Size())
	if version >= 5 {
		f.Type, f.Count, f.Filters, size = datatype.Read(r), r.U32(), filter.Read(r, version), r.U64()
	}
	if size > 0 {
		f.Domain = Range{r.Bytes(size / 2), r.Bytes(size - size/2)}
	}
	if !r.Bool() {
		f.Extent = r.Bytes(uint64(f.Type.Size()))
	}
	return f
}

// readAttr takes an attribute:
//
//	u32 + name, u8 type, u32 count, pipeline, u64 + fill (6), u8 nullable (7),
//	u8 fill validity (7), u8 order (17), u32 + enumeration (20)
func readAttr(r *wire.Reader, version uint32) Field {
	f := Field{Name: r.Text(4), Type: datatype.Read(r), Count: r.U32(), Filters: filter.Read(r, version)}
	if version >= 6 {
		f.Fill = r.Sized(8)
	} else if f.CellSize() <= 1<<16 {
		f.Fill = f.DefaultFill()
	}
	if version >= 7 {
		f.Nullable, f.FillValid = r.Bool(), r.Bool()
	}
	if version >= 17 {
		f.Sorted = r.U8()
	}
	if version >= 20 {
		f.Enum = r.Text(4)
	}
	return f
}

// readLabel takes a dimension label:
//
//	u32 dimension, u32 + name, u8 relative, u64 + URI, u32 + attribute, u8 order, u8 type, u32 count, u8 external
func readLabel(r *wire.Reader) (l Label) {
	start := r.Rest
	r.U32()
	l.Name = r.Text(4)
	r.U8()
	l.URI = r.Text(8)
	r.Sized(4)
	r.Bytes(7)
	l.record = start[:len(start)-len(r.Rest)]
	return l
}

// readCurrent takes the current domain: u32 version, u8 unset, u8 kind, ranges.
func (s *Schema) readCurrent(r *wire.Reader) {
	version, unset := r.U32(), r.Bool()
	if unset {
		return
	}
	if kind := r.U8(); version > 1 || kind != 0 {
		r.Fail(format.Unsupportedf("the array's current domain is of an unknown kind (%d, version %d)", kind, version))
	}
	s.Current = s.ReadRanges(r)
}

// ReadRange takes a range of a dimension: two cells, or for a string the u64
// size of both ends, the u64 size of the first, and their bytes.
func (f *Field) ReadRange(r *wire.Reader) Range {
	if !f.Varies() {
		return Range{r.Bytes(uint64(f.Type.Size())), r.Bytes(uint64(f.Type.Size()))}
	}
	both, first := r.U64(), r.U64()
	return Range{r.Bytes(first), r.Bytes(both - first)}
}

// ReadRanges takes a range for each dimension.
func (s *Schema) ReadRanges(r *wire.Reader) []Range {
	ranges := make([]Range, len(s.Dims))
	for i := range ranges {
		ranges[i] = s.Dims[i].ReadRange(r)
	}
	return ranges
}

// WriteRanges adds a range for each dimension.
func (s *Schema) WriteRanges(w *wire.Writer, ranges []Range) {
	for i, r := range ranges {
		if s.Dims[i].Varies() {
			w.Len(8, len(r.Lo)+len(r.Hi))
			w.Len(8, len(r.Lo))
		}
		w.Bytes(r.Lo)
		w.Bytes(r.Hi)
	}
}

// Encode is the reverse of Parse, for versions from OldestWritable on.
func (s *Schema) Encode() []byte {
	var w wire.Writer
	w.U32(s.Version)
	w.Bool(s.Duplicates)
	w.Bool(s.Sparse)
	w.Bytes([]byte{byte(s.TileOrder), byte(s.CellOrder)})
	w.U64(s.Capacity)
	for _, p := range []filter.Pipeline{s.Coords, s.Offsets, s.Validity} {
		p.Write(&w, s.Version)
	}
	w.Len(4, len(s.Dims))
	for _, f := range s.Dims {
		f.writeHead(&w, s.Version)
		w.Len(8, 2*len(f.Domain.Lo))
		w.Bytes(f.Domain.Lo)
		w.Bytes(f.Domain.Hi)
		w.Bool(f.Extent == nil)
		w.Bytes(f.Extent)
	}
	w.Len(4, len(s.Attrs))
	for _, f := range s.Attrs {
		f.writeAttr(&w, s.Version)
	}
	if s.Version >= 18 {
		w.Len(4, len(s.Labels))
		for _, l := range s.Labels {
			w.Bytes(l.record)
		}
	}
	if s.Version >= 20 {
		w.Len(4, len(s.Enums))
		for _, e := range s.Enums {
			w.Text(4, e.Name)
			w.Text(4, e.File)
		}
	}
	if s.Version >= 22 {
		w.U32(0)
		w.Bool(s.Current == nil)
		if s.Current != nil {
			w.U8(0)
			s.WriteRanges(&w, s.Current)
		}
	}
	return w
}

func (f *Field) writeHead(w *wire.Writer, version uint32) {
	w.Text(4, f.Name)
	w.U8(uint8(f.Type))
	w.U32(f.Count)
	f.Filters.Write(w, version)
}

func (f *Field) writeAttr(w *wire.Writer, version uint32) {
	f.writeHead(w, version)
	w.Sized(8, f.Fill)
	w.Bool(f.Nullable)
	w.Bool(f.FillValid)
	if version >= 17 {
		w.U8(f.Sorted)
	}
	if version >= 20 {
		w.Text(4, f.Enum)
	}
}
