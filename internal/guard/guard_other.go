//go:build !unix

package guard

import "testing"

// Region is plain memory on this system.
type Region []byte

// New allocates n bytes.
func New(_ testing.TB, n int) Region { return make(Region, n) }
