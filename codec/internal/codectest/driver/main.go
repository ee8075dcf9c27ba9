// Driver runs the codecs for interop/codec. For each case on standard input it
// checks that Encoded decodes to Data, and prints what Data encodes to.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/ndslab/ndslab/codec/internal/codectest"
)

func main() {
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); in.More(); {
		var c codectest.Case
		if err := in.Decode(&c); err != nil {
			log.Fatal(err)
		}
		encoded, err := run(c)
		if err == nil {
			err = out.Encode(encoded)
		}
		if err != nil {
			log.Fatalf("%s%s on %d bytes: %v", c.Codec, c.Fields, len(c.Data), err)
		}
	}
}

// run returns nil for a codec that only decodes.
func run(c codectest.Case) ([]byte, error) {
	codec, err := c.New()
	if err != nil {
		return nil, err
	}
	bound := codec.Bound(len(c.Data))
	if len(c.Encoded) > bound {
		return nil, errors.New("the peer's encoding is longer than Bound")
	}
	dst := make([]byte, len(c.Data))
	n, err := codec.Decode(dst, c.Encoded)
	if err != nil {
		return nil, err
	} else if !bytes.Equal(dst[:n], c.Data) {
		return nil, errors.New("decoded to other bytes")
	}
	dst = make([]byte, bound)
	if n, err = codec.Encode(dst, c.Data); errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	return dst[:n], err
}
