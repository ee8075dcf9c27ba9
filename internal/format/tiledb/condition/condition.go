// Package condition reads and writes the conditions of TileDB's delete commits.
// One says which cells to keep, and is a tree of two kinds of node:
//
//	u8 0, u8 operator (and, or), u64 count, nodes
//	u8 1, u8 operator, u32 + field name, u64 + value, and for a set u64 + the offsets of its members
package condition

import (
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/nd"
)

// maxDepth is above anything that a parsed condition reaches.
const maxDepth = 1000

// The operators of the two kinds of node, by their codes.
var (
	joins = []format.Op{format.And, format.Or}
	tests = []format.Op{
		format.Less, format.LessEqual, format.Greater, format.GreaterEqual,
		format.Equal, format.NotEqual, format.In, format.NotIn,
	}
)

const always, never = 253, 254

// Parse reads a condition on the given fields.
func Parse(content []byte, fields []format.Field) (format.Cond, error) {
	r := wire.Reader{Rest: content}
	c := parse(&r, fields, 0)
	return c, r.Err()
}

func parse(r *wire.Reader, fields []format.Field, depth int) (c format.Cond) {
	switch kind, code := r.U8(), int(r.U8()); {
	case depth > maxDepth:
		r.Fail(format.Markf(format.ErrLimit, "its condition is nested more than %d deep", maxDepth))
	case kind == 0 && code < len(joins):
		c.Op = joins[code]
		for n := r.Count(8, 10); n > 0 && r.Err() == nil; n-- {
			c.Args = append(c.Args, parse(r, fields, depth+1))
		}
	case kind == 1 && (code < len(tests) || code == always || code == never):
		return parseTest(r, code, fields)
	default:
		r.Failf("its condition has a node of kind %d with operator %d", kind, code)
	}
	return c
}

func parseTest(r *wire.Reader, code int, fields []format.Field) format.Cond {
	name, value := r.Text(4), r.Sized(8)
	c := format.Cond{Field: slices.IndexFunc(fields, func(f format.Field) bool { return f.Name == name })}
	if c.Field < 0 {
		r.Fail(format.Unsupportedf("its condition tests %q, which the array does not have; read it at a time when it did", name))
		return format.Cond{}
	}
	t := fields[c.Field].Type
	number := t.IsNumber() || t.Kind == nd.Time || t.Kind == nd.Duration
	if number {
		c.Values.Size = t.Size
	}
	switch code {
	case always:
		c.Op = format.NotIn
		return c
	case never:
		c.Op = format.In
		return c
	}
	members := format.Column{Data: value, Offsets: []uint64{0, uint64(len(value))}}
	if c.Op = tests[code]; c.Op == format.In || c.Op == format.NotIn {
		var err error
		if members.Offsets, err = schema.CloseOffsets(r.Sized(8), len(value), datatype.Uint8); err != nil {
			r.Fail(err)
		}
	} else if len(value) == 0 && number && (c.Op == format.Equal || c.Op == format.NotEqual) {
		c.Op += format.IsNull - format.Equal // libtiledb writes this, though it cannot read it back
		return c
	}
	for i := 0; i < members.Len() && r.Err() == nil; i++ {
		if member := members.Cell(i); number && len(member) != t.Size {
			r.Failf("its condition compares %q with a value of %d bytes", name, len(member))
		} else {
			c.Values.Add(member)
		}
	}
	return c
}

// Encode is the reverse of Parse, for a condition with no IsNull, NotNull or Within.
func Encode(c format.Cond, fields []format.Field) []byte {
	var w wire.Writer
	encode(&w, c, fields)
	return w
}

func encode(w *wire.Writer, c format.Cond, fields []format.Field) {
	if c.Op == format.In || c.Op == format.NotIn {
		c = settleSet(c, fields[c.Field].Type)
	}
	if code := slices.Index(joins, c.Op); code >= 0 {
		w.Bytes([]byte{0, byte(code)})
		w.Len(8, len(c.Args))
		for _, arg := range c.Args {
			encode(w, arg, fields)
		}
		return
	}
	w.Bytes([]byte{1, byte(slices.Index(tests, c.Op))})
	w.Text(4, fields[c.Field].Name)
	w.Sized(8, c.Values.Data)
	if c.Op == format.In || c.Op == format.NotIn {
		w.Len(8, 8*c.Values.Len())
		for i, at := 0, 0; i < c.Values.Len(); i, at = i+1, at+len(c.Values.Cell(i)) {
			w.Len(8, at)
		}
	}
}

// settleSet rewrites the sets that libtiledb cannot read, which are those of no
// bytes, and those that it would misread: it compares floats by their bytes.
func settleSet(c format.Cond, t nd.Type) format.Cond {
	zero := make([]byte, c.Values.Size)
	with := func(op format.Op) format.Cond {
		one := format.Cond{Op: op, Field: c.Field, Values: format.Column{Size: c.Values.Size}}
		one.Values.Add(zero)
		return one
	}
	switch {
	case c.Values.Len() == 0 && c.Op == format.In:
		return format.Cond{Op: format.And, Args: []format.Cond{with(format.Equal), with(format.NotEqual)}}
	case c.Values.Len() == 0:
		return format.Cond{Op: format.Or, Args: []format.Cond{with(format.Equal), with(format.NotEqual)}}
	case len(c.Values.Data) == 0:
		return with(c.Op - format.In + format.Equal)
	case t.Kind == nd.Float:
		negative := append(slices.Clone(zero[1:]), 0x80)
		for member := range slices.Chunk(c.Values.Data, t.Size) {
			if slices.Equal(member, zero) || slices.Equal(member, negative) {
				c.Values.Data = slices.Concat(c.Values.Data, zero, negative)
				break
			}
		}
	}
	return c
}
