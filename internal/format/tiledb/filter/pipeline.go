// Package filter encodes and decodes TileDB's tiles: the filter pipeline, the
// chunks that it works on, encryption, and the generic tiles that hold metadata.
package filter

import (
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// Kind is the code of a filter, as stored.
type Kind uint8

// The filters.
const (
	None Kind = iota
	Gzip
	Zstd
	LZ4
	RLE
	Bzip2
	DoubleDelta
	BitWidth
	Bitshuffle
	Shuffle
	PositiveDelta
	encryption
	MD5
	SHA256
	Dictionary
	FloatScale
	XOR
	_
	WebP
	Delta
)

// compressors are the codes by which the compression filters name themselves again in their options.
var compressors = map[Kind]uint8{Gzip: 1, Zstd: 2, LZ4: 3, RLE: 4, Bzip2: 5, DoubleDelta: 6, Dictionary: 7, Delta: 8}

// Filter is one step of a pipeline.
type Filter struct {
	Kind   Kind
	Level  int32         // compressors
	As     datatype.Type // Delta and DoubleDelta: what to see the cells as; Any for their own type
	Window uint32        // BitWidth and PositiveDelta, in bytes

	Scale, Offset float64 // FloatScale
	Width         uint64  // FloatScale: the bytes in a stored integer

	options string // of WebP, or of a filter that ndslab lacks, as stored
}

// New is a filter with libtiledb's default options.
func New(kind Kind) Filter {
	f := Filter{Kind: kind, As: datatype.Any}
	switch {
	case compressors[kind] != 0:
		f.Level = -1
	case kind == BitWidth:
		f.Window = 256
	case kind == PositiveDelta:
		f.Window = 1024
	case kind == FloatScale:
		f.Scale, f.Width = 1, 8
	}
	return f
}

// Pipeline is filters in the order of writing.
type Pipeline struct {
	Filters []Filter
	Whole   bool // each tile is one chunk
}

// Of is the pipeline of these filters.
func Of(filters ...Filter) Pipeline { return Pipeline{Filters: filters} }

const (
	chunkTarget = 64 << 10 // libtiledb cuts tiles into chunks of this size, whatever the pipeline says
	maxFilters  = 32
)

// Read takes a pipeline from a record of the given format version:
//
//	u32 chunk size, u32 count, then for each filter: u8 kind, u32 size, options
func Read(r *wire.Reader, version uint32) Pipeline {
	p := Pipeline{Whole: r.U32() == 0}
	n := r.Count(4, 5)
	if n > maxFilters {
		r.Fail(format.Markf(format.ErrLimit, "a pipeline has %d filters; the limit is %d", n, maxFilters))
		return p
	}
	for range n {
		f := New(Kind(r.U8()))
		options := wire.Reader{Rest: r.Sized(4)}
		f.readOptions(&options, version)
		if options.Err() != nil {
			r.Fail(options.Err())
		}
		if f.Kind != None {
			p.Filters = append(p.Filters, f)
		}
	}
	return p
}

func (f *Filter) readOptions(r *wire.Reader, version uint32) {
	switch {
	case compressors[f.Kind] != 0:
		// libtiledb obeys this code rather than the kind.
		code := r.U8()
		f.Level = int32(r.U32())
		if f.Kind == Delta && version >= 19 || f.Kind == DoubleDelta && version >= 20 {
			f.As = datatype.Read(r)
		}
		if code == 0 {
			f.Kind = None
		} else if code != compressors[f.Kind] {
			r.Failf("filter %v names compressor %d", f, code)
		}
	case f.Kind == BitWidth || f.Kind == PositiveDelta:
		f.Window = r.U32()
	case f.Kind == FloatScale:
		f.Scale, f.Offset, f.Width = math.Float64frombits(r.U64()), math.Float64frombits(r.U64()), r.U64()
	default:
		f.options = string(r.Rest)
	}
}

// Write adds the pipeline to a record of the given format version.
func (p Pipeline) Write(w *wire.Writer, version uint32) {
	if p.Whole {
		w.U32(0)
	} else {
		w.U32(chunkTarget)
	}
	w.Len(4, len(p.Filters))
	for _, f := range p.Filters {
		options := wire.Writer(f.options)
		switch {
		case compressors[f.Kind] != 0:
			options.U8(compressors[f.Kind])
			options.U32(uint32(f.Level))
			if f.Kind == Delta && version >= 19 || f.Kind == DoubleDelta && version >= 20 {
				options.U8(uint8(f.As))
			}
		case f.Kind == BitWidth || f.Kind == PositiveDelta:
			options.U32(f.Window)
		case f.Kind == FloatScale:
			options.Bytes(recast.Slice[byte]([]float64{f.Scale, f.Offset}))
			options.U64(f.Width)
		}
		w.U8(uint8(f.Kind))
		w.Sized(4, options)
	}
}

// output is the element type that the next filter sees.
func (f Filter) output(in datatype.Type) datatype.Type {
	switch {
	case f.Kind == XOR:
		return signed[in.Size()]
	case f.Kind == FloatScale:
		return signed[int(f.Width)]
	case (f.Kind == Delta || f.Kind == DoubleDelta) && f.As != datatype.Any:
		return f.As
	}
	return in
}

var signed = map[int]datatype.Type{1: datatype.Int8, 2: datatype.Int16, 4: datatype.Int32, 8: datatype.Int64}

// Packs reports whether the pipeline folds the offsets of variable-length cells
// of type t into their values, so that the offsets' own tile is empty.
func (p Pipeline) Packs(t datatype.Type, version uint32) bool {
	if len(p.Filters) == 0 || t != datatype.ASCII && (t != datatype.UTF8 || version < 17) {
		return false
	}
	first := p.Filters[0].Kind
	return first == RLE && version >= 12 || first == Dictionary && version >= 13
}

// Compresses reports whether any filter is a compressor.
func (p Pipeline) Compresses() bool {
	return slices.ContainsFunc(p.Filters, func(f Filter) bool { return compressors[f.Kind] != 0 })
}

// Check reports a pipeline that libtiledb would not take for cells of type t.
func (p Pipeline) Check(t datatype.Type, varying bool) error {
	if len(p.Filters) > maxFilters {
		return format.Markf(format.ErrLimit, "a pipeline has %d filters; the limit is %d", len(p.Filters), maxFilters)
	}
	strings := varying && (t == datatype.ASCII || t == datatype.UTF8)
	for i, f := range p.Filters {
		ok := true
		switch f.Kind {
		case RLE:
			ok = !varying || strings && i == 0
		case Dictionary:
			ok = strings && i == 0
		case Delta, DoubleDelta:
			ok = !f.output(t).IsFloat() && t.Size()%f.output(t).Size() == 0
		case BitWidth, PositiveDelta:
			ok = (t.IsInteger() || t.IsTime() || t.IsBytes() || t == datatype.Bool) && int(f.Window) >= t.Size()
		case FloatScale:
			ok = t.IsFloat()
		case WebP:
			return errWebP
		}
		if !ok {
			return fmt.Errorf("TileDB cannot apply %v to %v as step %d; choose another codec", f, t, i+1)
		}
		if s, lacking := f.stage(t, t.Size(), math.MaxUint32).(missing); lacking && f.Kind != Dictionary {
			return s.error
		}
		t = f.output(t)
	}
	return nil
}

// Picky reports whether a filter refuses or rounds some values.
func (p Pipeline) Picky() bool {
	return slices.ContainsFunc(p.Filters, func(f Filter) bool { return f.Kind == FloatScale || f.Kind == PositiveDelta })
}

// Rounds reports whether cells may read back other than they were written.
func (p *Pipeline) Rounds() bool {
	return slices.ContainsFunc(p.Filters, func(f Filter) bool { return f.Kind == FloatScale })
}
