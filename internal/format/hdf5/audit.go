package hdf5

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
)

// maxGap is how many numbers past a missing source an audit tries.
const maxGap = 64

// numberedEnd is the first number for which a mapping has no source.
type numberedEnd struct {
	stored message.Mapping
	block  int64
}

// Audit implements format.Container. A virtual dataset with numbered sources ends before
// the first that is missing, so a read cannot tell that one was lost. A later one shows it.
func (c *container) Audit(ctx context.Context, path string) (found []error, err error) {
	o, err := c.main.lookup(ctx, path)
	if err != nil || o.header.Find(header.Layout) == nil {
		return nil, format.UnlessDamage(err)
	}
	bare := dataset{object: o}
	if err := bare.parse(ctx); err != nil || bare.layout.Class != message.Virtual {
		return nil, format.UnlessDamage(err)
	}
	opened, err := o.classify(ctx, nil)
	d, ok := opened.(*dataset)
	if err != nil || !ok || c.opts.FillMissing {
		return nil, format.UnlessDamage(err)
	}
	for _, end := range d.virtual.ends {
		for block := end.block + 1; block <= end.block+maxGap; block++ {
			later := numbered(end.stored, block)
			if _, err := d.virtual.source(ctx, later); isMissing(err) {
				continue
			} else if format.UnlessDamage(err) != nil {
				return nil, err
			}
			found = append(found, format.Markf(format.ErrNoObject, "virtual source %q is missing, so the array ends there, without %q", numbered(end.stored, end.block), later))
			break
		}
	}
	return found, nil
}
