package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Kinds of failure, for errors.Is. Beside them, calls fail with fs.ErrNotExist
// (no such file), fs.ErrExist (a write without Overwrite), errors.ErrUnsupported,
// nd.ErrIndex, nd.ErrConvert, storage.ErrLocked and storage.ErrChanged.
var (
	ErrNoObject = format.ErrNoObject // the container has nothing at that path
	ErrCorrupt  = format.ErrCorrupt  // the stored bytes are damaged
	ErrKey      = format.ErrKey      // a key is missing or wrong
	ErrLimit    = format.ErrLimit    // the input is past a documented limit
	ErrMemory   = exec.ErrMemory     // the budget, or the machine, is too small
)

// Error says where a call failed.
type Error struct {
	File   string // the container, without any secret that its URL holds
	Object string // the path inside it
	Err    error
}

func (e *Error) Error() string {
	return e.File + strings.TrimSuffix(e.Object, "/") + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Is makes a file that is cut short an [ErrCorrupt], whichever format has read past its end.
func (e *Error) Is(target error) bool {
	return target == ErrCorrupt && errors.Is(e.Err, io.ErrUnexpectedEOF) && !errors.Is(e.Err, storage.ErrChanged)
}

// Guard runs work, and gives its error, or panic, a place if it has none yet.
func Guard(file, item string, work func() error) error {
	err := exec.Guard(work)
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	return &Error{File: file, Object: item, Err: err}
}

// withSuggestions adds to the error for a missing object the names that are most like it.
func withSuggestions(ctx context.Context, c format.Container, missing string, err error) error {
	for ; missing != "/"; missing = path.Dir(missing) {
		parent, lookupErr := c.Lookup(ctx, path.Dir(missing))
		if lookupErr != nil {
			continue
		}
		group, ok := parent.(format.Group)
		if !ok {
			break
		}
		links, _ := group.Links(ctx) // with none, there is just no hint
		names := nearest(path.Base(missing), links)
		if len(names) == 0 {
			break
		}
		return format.Markf(ErrNoObject, "%w; the nearest in %s: %s", err, path.Dir(missing), strings.Join(names, ", "))
	}
	return err
}

func nearest(name string, links []format.Link) []string {
	const most = 3
	type match struct {
		name     string
		distance int
	}
	var best []match
	for _, link := range links {
		if link.Name == name { // it is there, and leads nowhere
			return nil
		}
		if max(len(name), len(link.Name)) < 256 {
			best = append(best, match{link.Name, levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(link.Name))})
		}
	}
	slices.SortStableFunc(best, func(a, b match) int { return a.distance - b.distance })
	var names []string
	for _, m := range best[:min(len(best), most)] {
		if m.distance <= best[0].distance+1 {
			names = append(names, strconv.Quote(m.name))
		}
	}
	return names
}

// Damage is something that cannot be read.
type Damage struct {
	Path  string // of the object, inside the container
	Cells nd.Box // those of a damaged chunk; with a nil Lo, the damage is not to a chunk
	Err   error
}

func (d Damage) String() string {
	if d.Cells.Lo == nil {
		return d.Err.Error()
	}
	return fmt.Sprintf("%v (cells %v)", d.Err, d.Cells)
}
