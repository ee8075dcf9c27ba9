package tiledb

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/storage"
)

// Dimension labels travel as attachments: the files of their arrays, and
// labelsFile, which no array stores, for what the schema says of them.
const labelsFile = schema.LabelsDir + "/axes"

// labelsLost says why an array's dimension labels cannot travel, or is a [folder.ErrInFiles] if they can.
func (a *array) labelsLost() error {
	if len(a.Schema.Labels) == 0 {
		return nil
	}
	name := a.Schema.Labels[0].Name
	if a.Env.Key != nil || a.Env.Dated || !a.Schema.LabelsInside() {
		return format.Unsupportedf("a copy cannot hold dimension labels, such as %q, that are encrypted, lie elsewhere, or are read at an earlier time; "+
			"a copy of a slice, such as \":\", leaves them out", name)
	}
	return format.Markf(folder.ErrInFiles, "only a copy of the whole array can hold dimension labels, such as %q", name)
}

// labelFiles lists the attachments for the dimension labels of the array in dir.
func (c *container) labelFiles(ctx context.Context, dir string) ([]format.Attachment, error) {
	files, err := folder.ListFiles(ctx, c.env.Store, dir+"/"+schema.LabelsDir,
		func(_ context.Context, _ string, entries []storage.Info) ([]storage.Info, error) { return entries, nil })
	if len(files) == 0 || err != nil {
		return nil, err
	}
	a, err := c.openArray(ctx, dir)
	if err != nil || len(a.Schema.Labels) == 0 || a.Env.Key != nil {
		return nil, err
	}
	for i := range files {
		files[i].Name = schema.LabelsDir + "/" + files[i].Name
	}
	return slices.Insert(files, 0, format.Attachment{Name: labelsFile, Open: func(context.Context) (storage.Reader, error) {
		return folder.HeldFile(a.Schema.ExportLabels()), nil
	}}), nil
}

// importLabels gives a new array's schema the dimension labels of a labelsFile.
func (n *txNode) importLabels(ctx context.Context, a format.Attachment) error {
	const most = 1 << 20
	r, err := a.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.Size() > most {
		return format.Markf(format.ErrLimit, "it has %d bytes; the limit is %d", r.Size(), most)
	}
	data := make([]byte, r.Size())
	if err := r.ReadAt(ctx, data, 0); err != nil {
		return err
	}
	if err := n.change.Schema.ImportLabels(data); err != nil {
		return fmt.Errorf("%w; exclude %s to leave them out", err, schema.LabelsDir)
	}
	return nil
}
