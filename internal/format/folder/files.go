package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// ErrInFiles marks the Lost of a format.Info that lies in the array's attachments, so that whatever takes those loses nothing.
var ErrInFiles = fmt.Errorf("it lies in other files: %w", errors.ErrUnsupported)

// HeldFile is a storage.Reader of a file in memory.
type HeldFile []byte

func (h HeldFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	if offset < 0 || offset+int64(len(p)) > h.Size() {
		return storage.PastEnd(len(p), offset)
	}
	copy(p, h[offset:])
	return nil
}

func (h HeldFile) Size() int64 { return int64(len(h)) }

func (HeldFile) Version() string { return "" }

func (HeldFile) Close() error { return nil }

// Filter picks, from the entries of the folder at a name that starts at the
// object's ("" for that itself), those that belong to no object.
type Filter func(ctx context.Context, name string, entries []storage.Info) ([]storage.Info, error)

// ListFiles gives the files beneath dir that the filter leaves. A store that never lists has none.
func ListFiles(ctx context.Context, store storage.Store, dir string, filter Filter) (files []format.Attachment, _ error) {
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		folder := dir
		if queue[0] != "" {
			folder += "/" + queue[0]
		}
		entries, err := store.List(ctx, folder)
		if queue[0] == "" && CannotList(store, err) {
			return nil, nil
		} else if err == nil {
			entries, err = filter(ctx, queue[0], entries)
		}
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			switch name := path.Join(queue[0], e.Name); {
			case IsOwn(e.Name):
			case e.Dir && !e.Link:
				queue = append(queue, name)
			default:
				files = append(files, format.Attachment{Name: name, Open: func(ctx context.Context) (storage.Reader, error) {
					if e.Dir { // it could lead anywhere, or back here
						return nil, format.Unsupportedf("it is a symbolic link to a folder of other files")
					}
					return store.Open(ctx, folder+"/"+e.Name)
				}})
			}
		}
	}
	return files, nil
}

// CannotList reports whether a listing failed because the store offers none, as
// is so of web servers and of many public buckets.
func CannotList(store storage.Store, err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) && store.Traits().Requests > 0
}

// StoreFile copies a file into dir. It refuses a name that would lead out of that.
func StoreFile(ctx context.Context, store storage.Store, dir string, a format.Attachment) error {
	if _, err := filepath.Localize(a.Name); err != nil || a.Name == "." || IsOwn(path.Base(a.Name)) {
		return format.Unsupportedf("a folder cannot hold a file named %q", a.Name)
	}
	r, err := a.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	w, err := store.Create(ctx, dir+"/"+a.Name)
	if err != nil {
		return err
	}
	defer w.Abort()
	buffer := make([]byte, min(r.Size(), 256<<10))
	for at := int64(0); at < r.Size(); at += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), r.Size()-at)]
		if err := r.ReadAt(ctx, buffer, at); err != nil {
			return err
		}
		if err := w.WriteAt(ctx, buffer, at); err != nil {
			return err
		}
	}
	return w.Commit(ctx, storage.Condition{})
}
