package format

import (
	"context"
	"errors"
)

// Sharing is how other processes, the guests, can write chunks of an array that one
// process, the host, commits. Only small byte strings travel between them:
//
//	host:   Create or Edit, and Invite
//	guests: Join; then, for as many chunks at a time as memory allows: write them, and
//	        until Need is 0, get that many bytes of the host's Reserve, and Place
//	guests: Receipt; Sync; Close
//	host:   Adopt each receipt; Commit
//
// Each chunk is written whole, by one guest. An invitation holds no key.
type Sharing uint8

// The ways of sharing.
const (
	// Alone formats take no guests.
	Alone Sharing = iota
	// Hosted guests write into the host's file, so its Tx stays open meanwhile.
	Hosted
	// Detached guests write files of their own, and never Need room. The host's Tx may
	// end after Invite; a later one takes the invitation up in Create or Edit.
	Detached
)

// Guest writes some chunks of a host's array. It cannot Resize, and every batch must
// have all its chunks' cells. Its own methods are for one goroutine, between batches.
type Guest interface {
	ArrayWriter
	// Need is how many bytes of the host's file the waiting chunks take.
	Need(ctx context.Context) (int64, error)
	// Place writes them at an address, and frees their memory. Values that vary in
	// length take two turns, since their cells hold addresses and are compressed after that.
	Place(ctx context.Context, addr int64) error
	// Receipt lists the chunks that have been stored since the last. It ends a Detached guest's writing.
	Receipt(ctx context.Context) ([]byte, error)
	// Sync makes durable what this process has placed in the host's file since the guest joined.
	Sync(ctx context.Context) error
	// Close discards what no receipt lists.
	Close() error
}

// OwnFiles gives a Detached guest the methods that it has no use for.
type OwnFiles struct{}

// Need implements [Guest].
func (OwnFiles) Need(context.Context) (int64, error) { return 0, nil }

// Place implements [Guest].
func (OwnFiles) Place(context.Context, int64) error { return errors.ErrUnsupported }

// Sync implements [Guest].
func (OwnFiles) Sync(context.Context) error { return nil }

// ErrShared refuses to resize an array that has guests.
var ErrShared = Unsupportedf("an array cannot be resized while many processes write it")
