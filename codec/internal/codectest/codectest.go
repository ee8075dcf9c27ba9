// Package codectest reads the cases that interop/codec makes with the C libraries.
package codectest

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/ndslab/ndslab/codec"
)

// Case is some data and its encoding. It is a JSON object, with bytes in base64.
type Case struct {
	Codec   string          // the name of its type
	Fields  json.RawMessage // those of its type
	Data    []byte
	Encoded []byte
}

var types = []codec.Codec{
	codec.Adler32{}, codec.Bitshuffle{}, codec.Blosc{}, codec.Bzip2{}, codec.CRC32{}, codec.CRC32C{},
	codec.Delta{}, codec.Fletcher32{}, codec.Gzip{}, codec.LZ4{}, codec.LZ4HDF5{}, codec.LZ4Sized{},
	codec.LZF{}, codec.Shuffle{}, codec.Szip{}, codec.Zlib{}, codec.Zstd{},
}

// New makes the case's codec.
func (c Case) New() (codec.Codec, error) {
	for _, zero := range types {
		if t := reflect.TypeOf(zero); t.Name() == c.Codec {
			v := reflect.New(t)
			err := json.Unmarshal(c.Fields, v.Interface())
			return v.Elem().Interface().(codec.Codec), err
		}
	}
	return nil, fmt.Errorf("no codec %q", c.Codec)
}
