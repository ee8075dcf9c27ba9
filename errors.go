package ndslab

import (
	"github.com/ndslab/ndslab/internal/object"
)

// Kinds of failure, for errors.Is. Beside them, calls fail with fs.ErrNotExist
// (no such file), fs.ErrExist (a write without Overwrite), errors.ErrUnsupported,
// nd.ErrIndex, nd.ErrConvert, storage.ErrLocked and storage.ErrChanged.
var (
	ErrNoObject = object.ErrNoObject // the container has nothing at that path
	ErrCorrupt  = object.ErrCorrupt  // the stored bytes are damaged
	ErrKey      = object.ErrKey      // a key is missing or wrong
	ErrLimit    = object.ErrLimit    // the input is past a documented limit
	ErrMemory   = object.ErrMemory   // the budget, or the machine, is too small
)

// Error says where a call failed: in which File, at which Object inside it, and with which Err.
type Error = object.Error
