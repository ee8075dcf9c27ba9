package convention

import (
	"context"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// FileAttr starts the name of an attribute that holds the bytes of a file, for
// which the format had no place. The file's name follows.
const FileAttr = "NDSLAB_FILE:"

func fileIn(a format.Attr) (format.Attachment, bool) {
	name, ok := strings.CutPrefix(a.Name, FileAttr)
	if !ok || a.Err != nil || !a.Value.Type.Equal(nd.Uint8) || len(a.Value.Shape) != 1 {
		return format.Attachment{}, false
	}
	return format.Attachment{Name: name, Open: func(context.Context) (storage.Reader, error) {
		data, err := nd.Values[uint8](a.Value)
		return heldFile(data), err
	}}, true
}

// heldFile is a file in memory.
type heldFile []byte

func (h heldFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	if offset < 0 || offset+int64(len(p)) > h.Size() {
		return storage.PastEnd(len(p), offset)
	}
	copy(p, h[offset:])
	return nil
}

func (h heldFile) Size() int64 { return int64(len(h)) }

func (heldFile) Version() string { return "" }

func (heldFile) Close() error { return nil }

// FilesOf lists the files that go with an object, in its folder or in its attributes.
func FilesOf(ctx context.Context, o *object.Handle) ([]format.Attachment, error) {
	return object.Ask(o, func() ([]format.Attachment, error) {
		files, err := o.Container.Attachments(ctx, o.Name)
		if err != nil {
			return nil, err
		}
		attrs, err := o.Stored.Attrs(ctx)
		for _, a := range attrs {
			file, ok := fileIn(a)
			if ok && !slices.ContainsFunc(files, func(f format.Attachment) bool { return f.Name == file.Name }) {
				files = append(files, file)
			}
		}
		return files, format.UnlessDamage(err)
	})
}
