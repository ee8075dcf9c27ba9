package convention

import (
	"context"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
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
		return folder.HeldFile(data), err
	}}, true
}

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
