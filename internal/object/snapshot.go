package object

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// snapshot is one state of an array. It holds no key and no location.
type snapshot struct {
	Layout string
	// Stamps has one for each file of an array whose files change one by one, and else
	// the array's version under "". It is nil if the store cannot tell.
	Stamps map[string]string
	// Times are those at which a format with history may show this state again.
	Times []int64 `json:",omitempty"`
}

var errStale = format.Changedf("the array has changed since it was opened; open it again")

// Snapshot describes the array's present state, for [Array.Pin]. name is the same for
// two snapshots only if they are of the same cells.
func (a *Array) Snapshot(ctx context.Context) (state []byte, name string, err error) {
	s := snapshot{Layout: a.layout()}
	if s.Stamps, err = a.stamps(ctx, nil); errors.Is(err, errors.ErrUnsupported) {
		s.Stamps, name = nil, rand.Text()
	} else if err != nil {
		return nil, "", err
	}
	c := a.Container
	facts := fmt.Sprint(c.Target.Place.Store.Traits().Root, a.Location(), a.viewNames, c.netcdf, c.Options.At, c.Options.FillMissing, s, name)
	if c.Target.Format.Capabilities().History {
		s.Times = a.times()
	}
	state, err = json.Marshal(s)
	sum := sha256.Sum256([]byte(facts))
	return state, hex.EncodeToString(sum[:16]), err
}

// layout is what gives the stored chunks their meaning.
func (a *Array) layout() string {
	info := a.Stored.(format.Dataset).Info()
	typ, _ := json.Marshal(a.Type()) // it cannot fail
	fill := a.Fill()
	if fill.Heap != nil {
		fill.Data = fill.Heap.Bytes
	}
	if fill.Type.Contains(func(t nd.Type) bool { return t.Kind == nd.Record }) {
		packed, _ := a.Fill().Convert(a.Type().Packed()) // to the same members
		fill.Data = packed.Data
	}
	return fmt.Sprint(a.Shape(), string(typ), info.Chunks, info.Shards, info.Codec, hex.EncodeToString(fill.Data))
}

// times gives that of the last write, which shuts out even one that was already under
// way, and the present, which is right if the schema has changed since then.
func (a *Array) times() []int64 {
	now := a.Container.Options.At
	if now.IsZero() {
		now = time.Now()
		time.Sleep(time.Millisecond) // so that no later write has that time
	}
	if last := a.Stored.(format.Dataset).Info().Written; last.UnixMilli() > 0 && last.Before(now) {
		return []int64{last.UnixMilli(), now.UnixMilli()}
	}
	return []int64{now.UnixMilli()}
}

// stamps names the state of the files that hold the selected cells of the stored array, or all.
func (a *Array) stamps(ctx context.Context, sel nd.Selection) (map[string]string, error) {
	return Ask(a.Handle, func() (map[string]string, error) {
		stored := a.Stored.(format.Dataset)
		if stamps, err := stored.Stamps(ctx, sel); stamps != nil || err != nil {
			return stamps, err
		}
		version, err := stored.Version(ctx)
		if err == nil && version == "" {
			err = errors.ErrUnsupported
		}
		return map[string]string{"": version}, err
	})
}

// Steady reports whether an array that gave a snapshot keeps to it unaided, as it does unless its files change one by one.
func Steady(state []byte) bool {
	var s struct{ Stamps map[string]string }
	err := json.Unmarshal(state, &s)
	_, whole := s.Stamps[""]
	return err == nil && whole
}

// Pin gives a view of the array whose reads give the cells of a snapshot, or fail with storage.ErrChanged.
func (a *Array) Pin(ctx context.Context, state []byte) (*Array, error) {
	var s snapshot
	if json.Unmarshal(state, &s) != nil || s.Layout == "" {
		return nil, a.Fail(format.Markf(fs.ErrInvalid, "that is not a snapshot of an array"))
	}
	pinned, err := a.pin(ctx, &s)
	for i := 0; i < len(s.Times) && errors.Is(err, errStale); i++ {
		options := a.Container.Options
		options.At = time.UnixMilli(s.Times[i])
		earlier, failure := As[*Array](a.reopen(ctx, options))
		if failure == nil {
			pinned, err = earlier.pin(ctx, &s)
			_ = earlier.Close() // it was only read
		} else if !format.IsDamage(failure) && !errors.Is(failure, fs.ErrInvalid) {
			return nil, failure
		}
	}
	return pinned, a.Fail(err)
}

func (a *Array) pin(ctx context.Context, s *snapshot) (*Array, error) {
	if a.layout() != s.Layout {
		return nil, errStale
	}
	if version, whole := s.Stamps[""]; whole {
		if now, err := a.Version(ctx); err != nil || now != version {
			return nil, cmp.Or(err, errStale)
		}
	} else if s.Stamps != nil {
		return a.restack(&stamped{a.Stored.(format.Dataset), s.Stamps})
	}
	return a.restack(a.Stored.(format.Dataset))
}

// restack is a's views over another dataset.
func (a *Array) restack(d format.Dataset) (*Array, error) {
	pinned, err := a.view(func(format.Dataset) (_ format.Dataset, err error) {
		for i := 0; i < len(a.views) && err == nil; i++ {
			d, err = a.views[i](d)
		}
		return d, err
	})
	if err == nil {
		pinned.views = a.views
	}
	return pinned, err
}

// stamped is a dataset that checks, after each read, that its files are as they were.
type stamped struct {
	format.Dataset
	want map[string]string
}

func (s *stamped) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	defer p.Confirm(nil, func(ctx context.Context) error {
		now, err := s.Stamps(ctx, sel)
		for file, stamp := range now {
			if err == nil && stamp != s.want[file] {
				return errStale
			}
		}
		return err
	})
	return s.Dataset.Plan(ctx, sel, p)
}
