// Package fault holds the errors that package codec shares with its algorithms.
package fault

import (
	"errors"
	"fmt"
)

// Package codec exports these two.
var (
	ErrCorrupt  = errors.New("damaged data")
	ErrTooLarge = errors.New("data decodes to more than its stated size")
)

// Corruptf describes damage, and marks it with [ErrCorrupt].
func Corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}
