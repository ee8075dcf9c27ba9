package zarr

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/storage"
)

const (
	// smallFile is the size up to which a sync of its own costs a file more than to be read again from a local disk at a later one.
	smallFile = 1 << 20
	// tinyFile is the size up to which a file is held in memory, so that no worker waits while it is made.
	tinyFile = 64 << 10
	// Files wait for their syncs until they are so many, or so large that the page cache might not keep them.
	syncFiles, syncBytes = 1024, 32 << 20
)

// smallFiles writes the small files of arrays that lie in temporary folders, straight
// under their names, and syncs them later. It is safe for concurrent use.
type smallFiles struct {
	store storage.Depositor
	limit int64 // of a file's size, or 0 until it is known

	mu       sync.Mutex
	unsynced []storage.Claim
	bytes    int64 // of those
	syncing  sync.Mutex
}

// largest is the size up to which files are to come here, given the first array's folder. It is for the transaction's goroutine.
func (s *smallFiles) largest(dir string) int64 {
	if s.limit == 0 {
		if s.limit = tinyFile; s.store.Prompt(dir) {
			s.limit = smallFile
		}
	}
	return s.limit
}

// write makes a new file.
func (s *smallFiles) write(ctx context.Context, name string, data []byte) error {
	deposit, err := s.store.Deposit(ctx, name, data)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced = append(s.unsynced, storage.Claim{Deposit: deposit, From: name})
	s.bytes += deposit.Size
	return nil
}

// syncIfDue syncs the files so far, if enough of them wait and no sync is under way.
func (s *smallFiles) syncIfDue(ctx context.Context) error {
	s.mu.Lock()
	due := len(s.unsynced) >= syncFiles || s.bytes >= syncBytes
	s.mu.Unlock()
	if !due || !s.syncing.TryLock() {
		return nil
	}
	defer s.syncing.Unlock()
	return s.claim(ctx)
}

// sync makes the files so far durable. Only then may one be replaced or removed.
func (s *smallFiles) sync(ctx context.Context) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	return s.claim(ctx)
}

func (s *smallFiles) claim(ctx context.Context) error {
	s.mu.Lock()
	files := s.unsynced
	s.unsynced, s.bytes = nil, 0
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
