package remote

import (
	"fmt"
	"io/fs"
	"strings"
)

// Unknown judges a storage option that a store does not have. A name with a dot
// is from a TileDB configuration, which holds much that is for other parts.
func Unknown(scheme, name string) error {
	if strings.Contains(name, ".") && !strings.HasPrefix(name, "vfs."+scheme+".") {
		return nil
	}
	return fmt.Errorf("%s:// has no storage option %q", scheme, name)
}

// At adds to an error, if there is one, what was being done and where.
func At(op, location string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: location, Err: err}
}
