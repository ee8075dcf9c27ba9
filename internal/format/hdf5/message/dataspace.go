package message

import (
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// MaxRank is the most axes that HDF5 allows.
const MaxRank = 32

// Dataspace is the shape of a dataset or an attribute.
//
//	1: version, rank, flags, 5 reserved, lengths, [maximum lengths]
//	2: version, rank, flags, kind (scalar, simple, null), lengths, [maximum lengths]
type Dataspace struct {
	Version uint8
	Null    bool     // it has no cells
	Shape   nd.Shape // nil if it is scalar or null
	Max     nd.Shape // may hold wire.Unlimited; nil if it is not stored, and so equals Shape
}

// Cells counts the cells.
func (d Dataspace) Cells() int64 {
	if d.Null {
		return 0
	}
	return d.Shape.Cells()
}

// Limits is the shape that the space may grow to.
func (d Dataspace) Limits() nd.Shape {
	if d.Max == nil {
		return d.Shape
	}
	return d.Max
}

// ParseDataspace parses a dataspace message.
func ParseDataspace(s wire.Sizes, data []byte) (Dataspace, error) {
	const hasMax, null = 1, 2
	c := s.Cursor("a dataspace", data)
	d := Dataspace{Version: c.Version(1, 2)}
	rank, flags, kind := int(c.U8()), c.U8(), c.U8()
	if d.Version == 1 {
		c.Skip(4)
	} else if d.Null = kind == null; kind > null || kind != 1 && rank != 0 {
		c.Failf("kind %d with %d axes", kind, rank)
	}
	if rank > MaxRank {
		c.Failf("%d axes are more than the limit of %d", rank, MaxRank)
	}
	if rank == 0 || c.Err() != nil {
		return d, c.Err()
	}
	both := make(nd.Shape, 2*rank)
	d.Shape = both[:rank:rank]
	for i := range d.Shape {
		d.Shape[i] = c.Size()
	}
	if flags&hasMax != 0 {
		d.Max = both[rank:]
		for i := range d.Max {
			if d.Max[i] = c.Bound(c.Length); d.Max[i] != wire.Unlimited && d.Max[i] < d.Shape[i] {
				c.Failf("axis %d is longer than its maximum", i)
			}
		}
	}
	return d, c.Err()
}
