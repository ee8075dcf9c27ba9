package copy

import (
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/internal/ops/convention"
)

// timeNames are those of NWB's times, most of which have no other mark.
var timeNames = lazy.Regexp(`^(timestamps|(starting|start|stop)_time|(spike|event)_times|obs_intervals)$`)

// indexTypes are NWB's arrays of row numbers.
var indexTypes = []string{"VectorIndex", "DynamicTableRegion", "ElementIdentifiers"}

// indexNames are the members that hold indexes, in anndata's categories and sparse matrices.
var indexNames = []string{"codes", "indices", "indptr"}

// noteExact marks an array that holds times, indexes or bits, and not measurements. A type
// that is asked for a tree is not meant for it. A group is noted before its members.
func (c *choice) noteExact(at string, attrs []format.Attr) {
	name := path.Base(at)
	exact := timeNames().MatchString(name) || c.encoded[path.Dir(at)] && slices.Contains(indexNames, name)
	for _, a := range attrs {
		switch a.Name {
		case "encoding-type", "h5sparse_format":
			c.encoded[at] = true
		case "categories", "flag_values", "flag_masks":
			exact = true
		case "neurodata_type":
			exact = exact || slices.Contains(indexTypes, convention.TextOf(a))
		default:
			exact = exact || isUnsigned(a)
		}
	}
	if exact {
		c.exact[c.ids[at]] = true
	}
}
