package codec

import (
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// Chunk is what an array's chunks are before any codec.
type Chunk struct {
	Type  nd.Type
	Shape nd.Shape
}

// Binder is an added Codec that must know its array's chunks, as one that compresses images does.
type Binder interface {
	// Bind gives the codec that is then used for those chunks.
	Bind(c Chunk) Codec
}

// LossyCodec is an added Codec that may decode to other values than it was given.
type LossyCodec interface {
	Lossy() bool
}

// Bind tells the chain's codecs, in place, what they encode.
func (c Chain) Bind(chunk Chunk) Chain {
	for i, step := range c {
		if b, ok := step.(Binder); ok {
			c[i] = b.Bind(chunk)
		}
	}
	return c
}

// Lossy reports whether any step says that it loses values.
func (c Chain) Lossy() bool {
	return slices.ContainsFunc(c, func(step Codec) bool {
		l, ok := step.(LossyCodec)
		return ok && l.Lossy()
	})
}
