package fragment

import (
	"bytes"
	"testing"

	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

func FuzzTexts(f *testing.F) {
	f.Add(append(recast.Slice[byte]([]uint64{24, 5, 0, 2, 2}), "abcde"...), uint8(3))
	f.Add(append(recast.Slice[byte]([]uint64{16, 5, 4, 2}), "abcde"...), uint8(2))
	f.Fuzz(func(t *testing.T, record []byte, tiles uint8) {
		texts, err := parseTexts(&wire.Reader{Rest: record}, int(tiles))
		if err == nil && texts != nil && (len(texts) != int(tiles) || !bytes.Contains(record, bytes.Join(texts, nil))) {
			t.Errorf("got %q for %d tiles", texts, tiles)
		}
	})
}
