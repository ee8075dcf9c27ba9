package condition

import (
	"bytes"
	"encoding/hex"
	"errors"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

var fields = []format.Field{{Name: "a", Type: nd.Int32}, {Name: "s", Type: nd.Text}, {Name: "e", Type: nd.Int8}}

// What libtiledb 2.30 stores for deleting a > 2, s == "" and e in [0], and then their Or.
var stored = []string{
	"01010100000061040000000000000002000000",
	"010501000000730000000000000000",
	"0107010000006501000000000000000008000000000000000000000000000000",
	"0000" + "0200000000000000" + "01010100000061040000000000000002000000" + "010501000000730000000000000000",
}

func TestStoredConditionsEncodeAsTheyWere(t *testing.T) {
	for i, op := range []format.Op{format.LessEqual, format.NotEqual, format.NotIn, format.And} {
		content, _ := hex.DecodeString(stored[i])
		c, err := Parse(content, fields)
		if err != nil || c.Op != op || !bytes.Equal(Encode(c, fields), content) {
			t.Errorf("%s: got %+v, %v", stored[i], c, err)
		}
		for n := range content {
			if _, err := Parse(content[:n], fields); !errors.Is(err, format.ErrCorrupt) {
				t.Errorf("%s cut to %d bytes: %v", stored[i], n, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range stored {
		content, _ := hex.DecodeString(s)
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		c, err := Parse(content, fields)
		if err == nil && c.Op >= format.Less && c.Op <= format.NotEqual && c.Values.Len() != 1 {
			t.Errorf("a comparison has %d values", c.Values.Len())
		}
	})
}
