package datatype

import "encoding/binary"

// Weigh totals the lengths that the variable-length values of stored cells state,
// without reading any. It leaves out a length above most, which is damage, and
// values within values.
func (t *Type) Weigh(stored []byte, most int64) int64 {
	return t.weigh(cells{stored, t.Size}, len(stored)/max(t.Size, 1), most)
}

func (t *Type) weigh(src cells, n int, most int64) (total int64) {
	if n == 0 {
		return 0
	}
	switch t.Class {
	case VarLen:
		for i := 0; i < n && t.Size >= 4; i++ {
			if size := int64(binary.LittleEndian.Uint32(src.at(i))) * int64(t.Base.Size); size <= most {
				total += size
			}
		}
	case Compound:
		for _, m := range t.Members {
			total += m.Type.weigh(src.member(m.Offset), n, most)
		}
	case Array:
		for i := range n {
			total += t.Base.Weigh(src.at(i)[:t.Size], most)
		}
	}
	return total
}
