package format

import "context"

// Parter is a [Format] in which many processes can write parts of one dense
// array, and one more can commit them all at once. They share only the store, a
// ticket and receipts. Those are small, hold no key, and are good in any process
// that is given the same place and options. Nothing stays open between the calls,
// and each may be repeated after a failure.
type Parter interface {
	// Prepare starts the writing of the array at path: a new one, or if spec is nil,
	// the one that is there. It refuses what [Tx.CreateArray] or [Tx.EditArray] would,
	// and changes nothing that a reader can see. The write takes the time of this call.
	Prepare(ctx context.Context, at Place, opts Options, path string, spec *Spec) (ticket []byte, info *Info, err error)
	// Join starts one attempt at one part. Different parts must not share a cell.
	// They may share a chunk only if the layout is Exact, and then it is stored twice.
	Join(ctx context.Context, at Place, opts Options, ticket []byte) (PartWriter, error)
	// Publish commits the attempts whose receipts it is given, one for each part, and
	// sets attributes. It fails if any has vanished. It removes the other attempts.
	Publish(ctx context.Context, at Place, opts Options, ticket []byte, receipts [][]byte, attrs []Attr) error
	// Discard removes every attempt, unless they have been published.
	Discard(ctx context.Context, at Place, opts Options, ticket []byte) error
}

// PartWriter writes one attempt at a part. It cannot Grow, and as a Dataset reads only what it wrote itself.
type PartWriter interface {
	ArrayWriter
	// Receipt ends the attempt, whose finished batches are durable but unseen.
	Receipt(ctx context.Context) ([]byte, error)
	// Abort discards the attempt. After Receipt it does nothing.
	Abort()
}
