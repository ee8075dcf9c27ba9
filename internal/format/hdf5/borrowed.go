package hdf5

import (
	"context"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/filter"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/storage"
)

// DatasetAt opens the dataset whose header is at addr, in a file that libhdf5 has
// open and has flushed. It refuses one whose cells are not read exactly as they
// are stored, or lie in other files. cache bounds the metadata that it keeps.
func DatasetAt(ctx context.Context, r storage.Reader, addr, cache int64) (format.Dataset, error) {
	// The file has no name, so its store is an empty one.
	c, err := newContainer(ctx, format.Place{Store: storage.NewMemory()}, r, format.Options{Cache: cache})
	if err != nil {
		return nil, err
	}
	o, err := c.main.object(ctx, addr)
	if err != nil {
		return nil, err
	}
	opened, err := o.classify(ctx, nil)
	if err != nil {
		return nil, err
	}
	d, ok := opened.(*dataset)
	if !ok || !d.stored.Plain() || d.virtual != nil || d.header.Find(header.ExternalFiles) != nil {
		return nil, format.Unsupportedf("the object at address %d is not a dataset of plain cells in its own file", addr)
	}
	return d, nil
}

// Filter is one step of a dataset's pipeline, as libhdf5 reports it.
type Filter struct {
	ID     uint16   `json:"id"`
	Values []uint32 `json:"values"`
}

// Encoding is the codecs that make a chunk which skips none of the filters.
func Encoding(filters []Filter, cellSize int) (codec.Chain, error) {
	var p message.Pipeline
	for _, f := range filters {
		p = append(p, message.Filter{ID: f.ID, Values: f.Values})
	}
	chain := filter.Chain(p, 0, cellSize)
	if len(p) > message.MaxFilters || len(chain) != len(p) || filter.Unwritable(p, cellSize) != 0 {
		return nil, format.Unsupportedf("ndslab cannot encode with the filters %v", filters)
	}
	return chain, nil
}
