package zarr

import (
	"context"
	"hash/maphash"
	"sync"

	"github.com/ndslab/ndslab/nd"
)

const errEdited = conflict("cells that were read have since been changed; open the array again")

// seen is the version that each of an array's files had when it was first read, both as hashes.
type seen struct {
	mu       sync.Mutex
	versions map[uint64]uint64
}

var seenSeed = maphash.MakeSeed()

// note reports whether a file is as it was first seen. It remembers no more than most files.
func (s *seen) note(name, version string, most int64) (same bool) {
	key, now := maphash.String(seenSeed, name), maphash.String(seenSeed, version)
	s.mu.Lock()
	defer s.mu.Unlock()
	was, known := s.versions[key]
	if !known && int64(len(s.versions)) < most {
		s.versions[key] = now
	}
	return !known || was == now
}

// checkSeen fails if the file for a box is not the one that an earlier read met.
func (a *array) checkSeen(ctx context.Context, box nd.Box, file extent) error {
	const entryBytes = 64
	if a.seen == nil || a.seen.note(a.meta.Key(box.Lo), file.version, a.opts.Cache/entryBytes) {
		return nil
	}
	now, err := a.reread(ctx)
	if err != nil {
		return err
	}
	// An append stores the last files anew, with the cells that they had.
	if !a.Shape().Box().Covers(box.Intersect(now.Shape().Box())) {
		return nil
	}
	return errEdited
}
