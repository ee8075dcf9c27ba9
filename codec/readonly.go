package codec

import (
	"errors"
	"fmt"
)

// ReadOnly gives a codec that only decodes its Encode, which always fails.
type ReadOnly struct{}

// Encode implements [Codec].
func (ReadOnly) Encode(_, _ []byte) (int, error) {
	return 0, fmt.Errorf("%w: the array's codec is read but not written; copy the array to give it another", errors.ErrUnsupported)
}

func (ReadOnly) readOnly() {}

// Writable reports whether a codec can encode.
func Writable(c Codec) bool {
	switch c.(type) {
	case Missing, Szip, interface{ readOnly() }:
		return false
	}
	return true
}
