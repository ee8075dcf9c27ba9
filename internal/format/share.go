package format

import (
	"context"

	"github.com/ndslab/ndslab/storage"
)

// Host is a [Tx] whose arrays other processes can help to write, straight into its
// file. Only the small byte strings below travel between them:
//
//	host:   Invite; CreateArray, or EditArray and Grow; Share
//	guests: Join; Array; then, for as many chunks at a time as memory allows:
//	        write them to the GuestArray, and until its Need is 0:
//	        tell the host the Need, get a part of one Reserve, and Place
//	guests: Receipt; and once for the file, Sync and Close
//	host:   Adopt each receipt; Commit
//
// Each chunk is written whole, by one process. The host may write others through its
// ArrayWriter, or be a guest as well. Guests must have stopped writing before an Abort.
type Host interface {
	// Invite makes the invitation to the file, which some step of the Tx has already
	// changed. It fails with errors.ErrUnsupported unless the store is a storage.Editor.
	Invite() ([]byte, error)
	// Share describes one of the Tx's arrays, which has its final shape.
	Share(w ArrayWriter) ([]byte, error)
	// Reserve hands out n adjacent bytes of the file, and gives the address of the first.
	Reserve(n int64) (int64, error)
	// Adopt makes a guest's chunks a part of the array.
	Adopt(w ArrayWriter, receipt []byte) error
}

// Joiner is a [Format] whose Tx is a [Host].
type Joiner interface {
	// Join opens the file of an invitation, in a store where the host's names mean the same.
	Join(ctx context.Context, store storage.Store, invitation []byte) (Guest, error)
}

// Guest is a file that another process is changing.
type Guest interface {
	// Array opens what [Host.Share] described.
	Array(description []byte) (GuestArray, error)
	// Sync makes what was placed durable. The host must not commit before it has returned.
	Sync(ctx context.Context) error
	Close() error
}

// GuestArray keeps what its batches encode in memory, until it is given a place.
// It cannot grow, and cannot be read: every batch must have all its chunks' cells.
// Its own methods are for one goroutine, between batches.
type GuestArray interface {
	ArrayWriter
	// Need is how many bytes of the file the waiting chunks take.
	Need(ctx context.Context) (int64, error)
	// Place writes them at an address, and frees their memory. Values that vary in
	// length take two turns, since their cells hold addresses and are compressed after that.
	Place(ctx context.Context, addr int64) error
	// Receipt lists the chunks that have been placed since the last.
	Receipt() []byte
}
