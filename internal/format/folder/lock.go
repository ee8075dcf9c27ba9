package folder

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// lock waits until no other writer commits to the container, or to one that symbolic
// links make the given folders a part of. Its list is empty if there is no container yet.
func (s *Stage) lock(ctx context.Context, dirs []string) (held []storage.Lock, err error) {
	roots := map[string]bool{}
	for _, dir := range append(dirs, s.root) {
		real, _, err := s.Outermost(ctx, dir)
		if err != nil {
			return nil, err
		}
		roots[real] = true
	}
	for _, root := range slices.Sorted(maps.Keys(roots)) { // in one order, so that no two wait for each other
		lock, err := acquire(ctx, s.store, root)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			unlock(held)
			return nil, err
		}
		held = append(held, lock)
	}
	return held, nil
}

func unlock(held []storage.Lock) {
	for _, lock := range held {
		lock.Unlock()
	}
}

// acquire locks a container, and mends what a writer that died with the lock has left.
func acquire(ctx context.Context, store storage.Store, root string) (storage.Lock, error) {
	lock, err := storage.Acquire(ctx, store, root+"/"+lockFile)
	if err != nil {
		return nil, err
	}
	if err := replay(ctx, store, root); err != nil {
		lock.Unlock()
		return nil, err
	}
	return lock, nil
}

// Outermost gives the container that a folder really lies in, with every symbolic
// link followed, and the folder's path in that.
func (s *Stage) Outermost(ctx context.Context, dir string) (root, inner string, err error) {
	real := dir
	if resolver, ok := s.store.(storage.Resolver); ok {
		if real, err = resolver.Resolve(ctx, dir); err != nil {
			return "", "", err
		}
	}
	if rest, ok := strings.CutPrefix(dir+"/", s.root+"/"); ok && real == dir {
		return s.root, path.Clean("/" + rest), nil
	}
	root = real
	for above := path.Dir(real); above != path.Dir(above); above = path.Dir(above) {
		if isGroup, err := s.isGroup(ctx, above); err != nil {
			return "", "", err
		} else if isGroup {
			root = above
		}
	}
	return root, path.Clean("/" + real[len(root):]), nil
}

// isGroup looks at a folder above an object only once, unless the Tx may yet make it a group.
func (s *Stage) isGroup(ctx context.Context, dir string) (bool, error) {
	if known, ok := s.above[dir]; ok && (known || len(s.drafts) == 0 || s.drafts[0].Folder().final != s.root) {
		return known, nil
	}
	kind, err := s.layout.Classify(ctx, s.store, dir)
	if format.UnlessDamage(err) != nil && !errors.Is(err, fs.ErrPermission) {
		return false, err
	}
	s.above[dir] = kind == format.GroupKind
	return s.above[dir], nil
}
