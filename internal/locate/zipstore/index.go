package zipstore

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

const (
	// window is how much of the directory is read at once.
	window = 1 << 20
	// maxName bounds the work of finding a member's folders.
	maxName = 4096
)

// index is a zip's directory, by paths that begin with a slash.
type index struct {
	members map[string]*member
	folders map[string][]storage.Info
}

// member is a file in the zip.
type member struct {
	header        int64 // where its own header lies
	packed, size  int64
	crc           uint32
	method, flags uint16
	start         atomic.Int64 // where its bytes lie, once that header has been read
}

type readFunc func(ctx context.Context, p []byte, offset int64) error

func readIndex(ctx context.Context, read readFunc, size int64) (index, error) {
	source := &directory{ctx: ctx, read: read, size: size}
	archive, err := zip.NewReader(source, size)
	if source.failure != nil {
		return index{}, source.failure
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // cleaning keeps every name inside
		return index{}, format.Corruptf("the zip's directory cannot be read, so it may be cut short: %s", err.Error())
	}
	x := index{members: map[string]*member{}, folders: map[string][]storage.Info{"/": nil}}
	for _, f := range archive.File {
		header := source.headerOf(f)
		switch name, isDir := strings.CutSuffix(strings.ReplaceAll(f.Name, `\`, "/"), "/"); {
		case len(name) > maxName:
			return index{}, format.Markf(format.ErrLimit, "a name in the zip is longer than %d bytes", maxName)
		case header < 0 || header > size || f.CompressedSize64 > uint64(size-header) || int64(f.UncompressedSize64) < 0:
			return index{}, format.Corruptf("the zip's directory puts %.200q outside the file", name)
		case isDir:
			x.addFolder(path.Clean("/" + name))
		default: // of two with one name the last counts, which is how zarr-python changes a file
			x.members[path.Clean("/"+name)] = &member{
				header: header, packed: int64(f.CompressedSize64), size: int64(f.UncompressedSize64), crc: f.CRC32, method: f.Method, flags: f.Flags,
			}
		}
	}
	for name := range x.members {
		x.addFolder(path.Dir(name))
	}
	for name, m := range x.members {
		if _, clash := x.folders[name]; clash {
			return index{}, format.Corruptf("the zip has both a file and a folder named %.200q", name)
		}
		x.list(name, storage.Info{Size: m.size})
	}
	for _, entries := range x.folders {
		slices.SortFunc(entries, func(a, b storage.Info) int { return cmp.Compare(a.Name, b.Name) })
	}
	return x, nil
}

func (x index) addFolder(name string) {
	if _, known := x.folders[name]; !known {
		x.addFolder(path.Dir(name))
		x.folders[name] = nil
		x.list(name, storage.Info{Dir: true})
	}
}

func (x index) list(name string, info storage.Info) {
	info.Name = path.Base(name)
	x.folders[path.Dir(name)] = append(x.folders[path.Dir(name)], info)
}

// directory is the zip as archive/zip sees it, which reads a few bytes at a time.
type directory struct {
	ctx     context.Context
	read    readFunc
	size    int64
	held    []byte
	at      int64 // of held
	failure error // the store's, which is no fault of the zip

	asked *int64 // if set, a read only notes its offset here
}

func (d *directory) ReadAt(p []byte, offset int64) (int, error) {
	if d.asked != nil {
		*d.asked = offset
		return 0, io.EOF
	}
	if offset < 0 || offset >= d.size {
		return 0, io.EOF
	}
	if end := min(offset+int64(len(p)), d.size); offset < d.at || end > d.at+int64(len(d.held)) {
		d.at = max(min(offset, d.size-window), 0)
		d.held = make([]byte, min(max(d.at+window, end), d.size)-d.at)
		if err := d.read(d.ctx, d.held, d.at); err != nil {
			d.held, d.failure = nil, err
			return 0, err
		}
	}
	if n := copy(p, d.held[offset-d.at:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

// headerOf is where a member's own header lies. archive/zip tells that only by reading
// it, which would be a request for each member.
func (d *directory) headerOf(f *zip.File) int64 {
	d.asked = new(int64(-1))
	_, _ = f.DataOffset()
	return *d.asked
}
