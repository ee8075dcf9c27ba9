package render

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// printer is a [Cell] for one type.
type printer func(b []byte, a *nd.Array, cell []byte) []byte

// printerFor prints plain numbers itself, several times as fast as a Cell can, and leaves the rest to other.
func printerFor(t nd.Type, float func(b []byte, v float64, bits int) []byte, other Cell) printer {
	size, spare := t.Size, 64-8*t.Size
	switch {
	case t.BigEndian || t.Labels != nil:
	case t.Kind == nd.Int:
		return func(b []byte, _ *nd.Array, cell []byte) []byte {
			return strconv.AppendInt(b, int64(recast.Bits(cell[:size]))<<spare>>spare, 10)
		}
	case t.Kind == nd.Uint:
		return func(b []byte, _ *nd.Array, cell []byte) []byte {
			return strconv.AppendUint(b, recast.Bits(cell[:size]), 10)
		}
	case t.Kind == nd.Float && size == 4:
		return func(b []byte, _ *nd.Array, cell []byte) []byte {
			return float(b, float64(math.Float32frombits(binary.LittleEndian.Uint32(cell))), 32)
		}
	case t.Kind == nd.Float && size == 8:
		return func(b []byte, _ *nd.Array, cell []byte) []byte {
			return float(b, math.Float64frombits(binary.LittleEndian.Uint64(cell)), 64)
		}
	}
	return func(b []byte, a *nd.Array, cell []byte) []byte { return other(b, *a, cell) }
}
