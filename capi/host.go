package main

// #include "entry.h"
// #include "ndslab_host.h"
// int run_host(ndslab_host serve, ndslab_host_request *request);
import "C"

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/ndslab/ndslab/storage"
)

//export go_set_host
func go_set_host(_ *C.caller, serve C.ndslab_host) C.int {
	if serve == nil {
		return C.NDSLAB_INVALID
	}
	storage.Register("host", func(_ context.Context, location string, _ map[string]string) (storage.Store, string, error) {
		_, name, _ := strings.Cut(location, "://")
		return hostStore{serve}, path.Clean("/" + name), nil
	})
	return C.NDSLAB_OK
}

// hostStore is the files that the front end lends.
type hostStore struct{ serve C.ndslab_host }

// hostInfo is the front end's description of a file or folder.
type hostInfo struct {
	Name    text
	Dir     bool
	Size    int64
	Seconds int64
	Version string
}

func (h hostInfo) info(name string) storage.Info {
	info := storage.Info{Name: name, Dir: h.Dir, Size: h.Size}
	if h.Seconds != 0 {
		info.ModTime = time.Unix(h.Seconds, 0)
	}
	return info
}

// ask makes a request, and decodes its answer unless that is nil.
func (s hostStore) ask(ctx context.Context, name string, request *C.ndslab_host_request, answer any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	request.name = C.CString(path.Clean("/" + name))
	status := C.run_host(s.serve, request)
	said := C.GoString(request.answer)
	C.free(unsafe.Pointer(request.name))
	C.free(unsafe.Pointer(request.answer))
	var err error
	switch status {
	case C.NDSLAB_OK:
		if answer == nil {
			return nil
		}
		return json.Unmarshal([]byte(said), answer)
	case C.NDSLAB_NO_FILE:
		err = fs.ErrNotExist
	case C.NDSLAB_CHANGED:
		err = storage.ErrChanged
	case C.NDSLAB_DENIED:
		err = fmt.Errorf("%w: %s", fs.ErrPermission, said)
	case C.NDSLAB_UNSUPPORTED:
		err = fmt.Errorf("%w: %s", errors.ErrUnsupported, said)
	default:
		err = errors.New(said)
	}
	return &fs.PathError{Op: "read", Path: name, Err: err}
}

func (s hostStore) Stat(ctx context.Context, name string) (storage.Info, error) {
	var info hostInfo
	err := s.ask(ctx, name, &C.ndslab_host_request{op: C.NDSLAB_HOST_STAT}, &info)
	return info.info(path.Base(name)), err
}

func (s hostStore) List(ctx context.Context, dir string) ([]storage.Info, error) {
	var entries []hostInfo
	err := s.ask(ctx, dir, &C.ndslab_host_request{op: C.NDSLAB_HOST_LIST}, &entries)
	var infos []storage.Info
	for _, e := range entries {
		if name := string(e.Name); name != "" && name != "." && name != ".." && !strings.Contains(name, "/") {
			infos = append(infos, e.info(name))
		}
	}
	slices.SortFunc(infos, func(a, b storage.Info) int { return cmp.Compare(a.Name, b.Name) })
	return infos, err
}

func (s hostStore) Open(ctx context.Context, name string) (storage.Reader, error) {
	r := &hostReader{store: s, name: name}
	if err := s.ask(ctx, name, &C.ndslab_host_request{op: C.NDSLAB_HOST_OPEN}, &r.info); err != nil {
		return nil, err
	} else if r.info.Dir {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return r, nil
}

var errLent = fmt.Errorf("%w: a file object or a mapper can only be read; to write, give a path or a URL", errors.ErrUnsupported)

func (hostStore) Create(context.Context, string) (storage.Writer, error) { return nil, errLent }
func (hostStore) Remove(context.Context, string) error                   { return errLent }

// Traits are a remote store's, since what is lent most often lies on one.
func (hostStore) Traits() storage.Traits {
	return storage.Traits{Requests: 16, Gap: 512 << 10, Root: "host://"}
}

type hostReader struct {
	store hostStore
	name  string
	info  hostInfo
}

func (r *hostReader) Size() int64     { return r.info.Size }
func (r *hostReader) Version() string { return fmt.Sprint(r.info.Size, " ", r.info.Version) }
func (r *hostReader) Close() error    { return nil }

func (r *hostReader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	length := int64(len(p))
	if length == 0 {
		return nil
	} else if offset < 0 || offset > r.Size()-length {
		return storage.PastEnd(len(p), offset)
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&p[0])
	err := r.store.ask(ctx, r.name, &C.ndslab_host_request{
		op: C.NDSLAB_HOST_READ, into: unsafe.Pointer(&p[0]), offset: C.int64_t(offset), length: C.int64_t(length), size: C.int64_t(r.Size()),
	}, nil)
	now := r.info
	if err == nil && length < r.Size() { // the other parts must be of the same version
		err = r.store.ask(ctx, r.name, &C.ndslab_host_request{op: C.NDSLAB_HOST_OPEN}, &now)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && (now.Size != r.info.Size || now.Version != r.info.Version) {
		return &fs.PathError{Op: "read", Path: r.name, Err: storage.ErrChanged}
	}
	return err
}
