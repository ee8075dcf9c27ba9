package copy

import (
	"slices"

	"github.com/ndslab/ndslab/internal/object"
)

// losslessCodec is one that every format has.
const losslessCodec = "shuffle,gzip:4"

// losesAgain reports whether a copy that kept an array's lossy codec would encode its cells
// anew. An added codec is kept only within one format.
func (c *copier) losesAgain(a *object.Array, asked object.Spec) bool {
	info := a.Data.Info()
	regrids := asked.Chunks != nil && !slices.Equal(asked.Chunks, info.Chunks) || c.spec.Slice != "" || c.spec.Field != ""
	return info.Lossy && a.Container.Target.Format == c.tx.Target.Format && (regrids || !asked.Type.Equal(info.Type))
}
