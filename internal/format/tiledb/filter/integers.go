package filter

import (
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// integerLoops are the parts of the encoders that depend on both the size and the sign of an element.
type integerLoops interface {
	doubleDelta(w wire.Writer, src []byte) wire.Writer
	// extremes is the least and the greatest element, extended to 64 bits.
	extremes(window []byte) (least, most uint64)
	// narrow stores each element less least, in width bytes.
	narrow(dst, window []byte, least uint64, width int)
	// fall is the place in bytes of the first element that is less than the one before, or 0.
	fall(window []byte) int
}

type loopsFor[T wire.Integer] struct{}

var (
	signedLoops   = [...]integerLoops{1: loopsFor[int8]{}, 2: loopsFor[int16]{}, 4: loopsFor[int32]{}, 8: loopsFor[int64]{}}
	unsignedLoops = [...]integerLoops{1: loopsFor[uint8]{}, 2: loopsFor[uint16]{}, 4: loopsFor[uint32]{}, 8: loopsFor[uint64]{}}
)

func integersOf(t datatype.Type) integerLoops {
	if t.IsSigned() {
		return signedLoops[t.Size()]
	}
	return unsignedLoops[t.Size()]
}
