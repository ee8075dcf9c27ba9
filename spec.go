package ndslab

import (
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Spec says how to store a new array. What is left out takes its format's default.
type Spec struct {
	// Type is the stored type. Cells are converted to it as they are written.
	Type nd.Type
	// Chunks is the shape of the blocks that are encoded together; the default is near 1 MiB.
	Chunks nd.Shape
	// Shards is the shape of the blocks of chunks that share a file, in Zarr.
	Shards nd.Shape
	// MaxShape is the shape that the array may grow to, with nd.Unlimited for an axis that has no bound.
	MaxShape nd.Shape
	// Codec is a chain in writing order, such as "shuffle,gzip:4", "zstd:3" or "none".
	Codec string
	// Fill is the scalar that cells never written read as.
	Fill nd.Array
	// Origin is the coordinates of index 0, in TileDB.
	Origin []int64
	// Dims names the axes.
	Dims []string
	// Attrs are the array's attributes.
	Attrs []Attr
	// Settings are choices particular to a format, which its page in the docs lists.
	Settings map[string]string
	// Overwrite lets this one array replace what has its name.
	Overwrite bool
}

func (s Spec) inner() object.Spec {
	return object.Spec{
		Type: s.Type, Chunks: s.Chunks, Shards: s.Shards, MaxShape: s.MaxShape, Codec: s.Codec, Fill: s.Fill,
		Origin: s.Origin, Dims: s.Dims, Attrs: s.Attrs, Settings: s.Settings, Overwrite: s.Overwrite,
	}
}
