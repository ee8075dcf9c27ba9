package zarr

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
)

// Attachments implements format.Container.
func (*container) Attachments(context.Context, string) ([]format.Attachment, error) {
	return nil, nil
}

// Attach implements format.Tx.
func (t *tx) Attach(_ context.Context, _ string, a format.Attachment) error {
	return format.Unsupportedf("Zarr has no place for the file %q", a.Name)
}
