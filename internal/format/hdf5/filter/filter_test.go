package filter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
)

func roundTrip(t *testing.T, c codec.Codec, cells []byte) (encoded []byte) {
	t.Helper()
	encoded, decoded := make([]byte, c.Bound(len(cells))), make([]byte, len(cells))
	n, err := c.Encode(encoded, cells)
	if err == nil {
		_, err = c.Decode(decoded, encoded[:n])
	}
	if err != nil || !bytes.Equal(decoded, cells) {
		t.Fatalf("%v turns %x into %x, %v", c, cells, decoded, err)
	}
	return encoded[:n]
}

// Two cells of a 4-bit integer at bit 2, two big-endian ones of 12 bits, and a byte that is kept.
var nbitRecord = []uint32{26, 0, 2, 3, 6, 3, 0, 1, 1, 0, 4, 2, 1, 2, 4, 1, 2, 1, 12, 0, 5, 4, 1}

func TestNBit(t *testing.T) {
	c := Chain(message.Pipeline{{ID: NBit, Values: nbitRecord}}, 0, 6)[0]
	got := roundTrip(t, c, []byte{0x04, 0x02, 0x34, 0x05, 0x67, 0x89, 0x3c, 0x0e, 0xdc, 0x0b, 0xa9, 0x87})
	if want := []byte{0x12, 0x34, 0x56, 0x78, 0x9f, 0xed, 0xcb, 0xa9, 0x87, 0}; !bytes.Equal(got, want) {
		t.Errorf("packed as %x, want %x", got, want)
	}
}

func TestScaleOffsetLosesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		size, base, spread := 1<<rng.IntN(4), rng.Uint64()>>rng.IntN(65)-2, rng.UintN(65)
		values := []uint32{2, 0, 9, 0, uint32(size), rng.Uint32N(2), rng.Uint32N(2), rng.Uint32N(2), uint32(base), uint32(base >> 32)}
		var cells []byte
		for i := range 9 {
			cells = binary.LittleEndian.AppendUint64(cells, base+rng.Uint64()&ones(spread))[:(i+1)*size]
		}
		roundTrip(t, Chain(message.Pipeline{{ID: ScaleOffset, Values: values}}, 0, size)[0], cells)
	}
}

func TestUnknownFilterIsNamed(t *testing.T) {
	p := message.Pipeline{{ID: Shuffle}, {ID: 40000, Name: "mine; see the manual"}}
	_, err := Chain(p, 0, 4)[1].Decode(nil, nil)
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "filter-40000 (mine)") {
		t.Errorf("got %v", err)
	}
	if skipped := Chain(p, 2, 4); len(skipped) != 1 {
		t.Errorf("a chunk that skipped it has %v", skipped)
	}
}

func FuzzDecode(f *testing.F) {
	for id, values := range map[uint16][]uint32{NBit: nbitRecord, ScaleOffset: {0, 2, 5, 1, 4, 0, 1, 1, 0, 0}} {
		parameters, _ := binary.Append(nil, binary.LittleEndian, values)
		f.Add(id, parameters, append([]byte{5, 0, 0, 0, 8}, make([]byte, 30)...))
	}
	f.Fuzz(func(t *testing.T, id uint16, parameters, src []byte) {
		values := make([]uint32, len(parameters)/4)
		_, _ = binary.Decode(parameters, binary.LittleEndian, values)
		for _, c := range Chain(message.Pipeline{{ID: id, Values: values}}, 0, 4) {
			if n, err := c.Decode(make([]byte, 512), src); err == nil && n > 512 {
				t.Errorf("%v decodes %d bytes into 512", c, n)
			}
		}
	})
}
