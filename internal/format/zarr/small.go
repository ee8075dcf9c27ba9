package zarr

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/storage"
)

const (
	// smallFile is the size up to which a file's sync costs more for its folder and inode than for its bytes.
	smallFile = 64 << 10
	// So many small files wait for their syncs, which then find the blocks that they share written by the first.
	syncTogether = 256
)

// smallFiles writes the small files of arrays that lie in temporary folders, straight
// under their names, and syncs them later. It is safe for concurrent use.
type smallFiles struct {
	store storage.Depositor

	mu       sync.Mutex
	unsynced []storage.Claim
	syncing  sync.Mutex
}

// write makes a new file.
func (s *smallFiles) write(ctx context.Context, name string, data []byte) error {
	deposit, err := s.store.Deposit(ctx, name, data)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.unsynced = append(s.unsynced, storage.Claim{Deposit: deposit, From: name})
	due := len(s.unsynced) >= syncTogether
	s.mu.Unlock()
	if !due {
		return nil
	}
	return s.sync(ctx)
}

// sync makes the files so far durable. Only then may one be replaced or removed.
func (s *smallFiles) sync(ctx context.Context) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mu.Lock()
	files := s.unsynced
	s.unsynced = nil
	s.mu.Unlock()
	if len(files) == 0 {
		return nil
	}
	return s.store.Claim(ctx, files)
}

// forget drops the files of a folder that is about to be removed.
func (s *smallFiles) forget(dir string) {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced = slices.DeleteFunc(s.unsynced, func(c storage.Claim) bool { return strings.HasPrefix(c.From, dir+"/") })
}
