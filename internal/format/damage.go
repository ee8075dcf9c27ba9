package format

import (
	"errors"
	"io"
	"io/fs"
	"slices"
)

// damage lists the failures that lie in what is stored, so that trying again would not help.
var damage = []error{
	ErrCorrupt,
	io.ErrUnexpectedEOF,   // a file is cut short
	fs.ErrNotExist,        // a file is gone
	ErrNoObject,           // a link leads nowhere
	errors.ErrUnsupported, // such as an unknown filter
	ErrLimit,
}

// UnlessDamage is for reading that only refines a job, or whose damage the job will meet itself.
func UnlessDamage(err error) error {
	if IsDamage(err) {
		return nil
	}
	return err
}

// IsDamage reports whether a job may list an error and go on, as salvage, verify and
// skip-bad do. Anything else, such as a denied or failed request, must stop the job.
func IsDamage(err error) bool {
	return slices.ContainsFunc(damage, func(kind error) bool { return errors.Is(err, kind) })
}
