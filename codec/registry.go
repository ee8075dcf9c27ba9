package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// Plugin describes a codec that a program adds. Each function gets the bytes in a
// cell, and may be nil if the codec is not needed in that place. To be written,
// the codec implements [HDF5Filter] or [ZarrCodec]. Its String, if it has one,
// is shown to users.
type Plugin struct {
	Name string // in a [Spec], in lower case
	New  func(args []string, cellSize int) (Codec, error)

	HDF5ID   uint16
	FromHDF5 func(params []uint32, cellSize int) (Codec, error)

	ZarrID   string
	FromZarr func(config json.RawMessage, cellSize int) (Codec, error)
}

// HDF5Filter is an added Codec that HDF5 files can name.
type HDF5Filter interface {
	HDF5Filter() (id uint16, params []uint32)
}

// ZarrCodec is an added Codec that Zarr arrays can name.
type ZarrCodec interface {
	// ZarrCodec returns a configuration that marshals to a JSON object.
	ZarrCodec() (id string, config any)
}

var registry struct {
	sync.Mutex              // for writers alone
	plugins    atomic.Value // a []Plugin
}

// Register adds a codec for the whole program. It fails if the name is taken, or
// another plugin has one of the ids. Formats look at their own codecs first.
func Register(p Plugin) error {
	if spec, err := Parse(p.Name); err != nil || len(spec) != 1 || spec[0].Name != p.Name {
		return fmt.Errorf("%q cannot name a codec; use one word in lower case", p.Name)
	}
	registry.Lock()
	defer registry.Unlock()
	clash := func(q Plugin) bool {
		return q.Name == p.Name || p.HDF5ID != 0 && q.HDF5ID == p.HDF5ID || p.ZarrID != "" && q.ZarrID == p.ZarrID
	}
	if builtIn[p.Name] != nil || slices.ContainsFunc(plugins(), clash) {
		return fmt.Errorf("codec %s: its name or one of its ids is taken", p.Name)
	}
	registry.plugins.Store(append(slices.Clone(plugins()), p))
	return nil
}

// plugins returns those registered so far.
func plugins() []Plugin {
	all, _ := registry.plugins.Load().([]Plugin)
	return all
}

// ForHDF5 makes the added codec for an HDF5 filter, or else a [Missing].
func ForHDF5(id uint16, params []uint32, cellSize int) (Codec, error) {
	for _, p := range plugins() {
		if p.HDF5ID == id && p.FromHDF5 != nil {
			return p.FromHDF5(params, cellSize)
		}
	}
	return Missing{fmt.Sprint("filter-", id)}, nil
}

// ForZarr makes the added codec for a Zarr codec, or else a [Missing].
func ForZarr(id string, config json.RawMessage, cellSize int) (Codec, error) {
	for _, p := range plugins() {
		if p.ZarrID == id && p.FromZarr != nil {
			return p.FromZarr(config, cellSize)
		}
	}
	return Missing{id}, nil
}

// Missing stands for a codec that a file names and this program lacks, so that the
// array can still be described and its chunks copied. Using it fails with
// [errors.ErrUnsupported].
type Missing struct{ Name string }

func (c Missing) String() string { return c.Name }

// Bound implements [Codec].
func (Missing) Bound(n int) int { return n }

// Encode implements [Codec], and always fails.
func (c Missing) Encode(dst, src []byte) (int, error) { return c.Decode(dst, src) }

// Decode implements [Codec], and always fails.
func (c Missing) Decode(_, _ []byte) (int, error) {
	return 0, fmt.Errorf("%w: the codec %q is not built in; a Go program can add it with codec.Register", errors.ErrUnsupported, c.Name)
}
