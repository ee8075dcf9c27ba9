package format

import "github.com/ndslab/ndslab/nd"

// Grained is a Dataset that decodes other boxes than its Info.Chunks, or whose first chunk starts before index 0.
type Grained interface {
	// Grain is the boxes that cost as much to read in part as whole, and how far
	// into the first of them index 0 lies. It may be only nearly right.
	Grain() (grid nd.Grid, phase []int64)
}
