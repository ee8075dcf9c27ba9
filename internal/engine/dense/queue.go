package dense

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// queue gathers the pieces of one plan into tasks, and runs them.
type queue struct {
	reading
	ctx      context.Context
	group    *exec.Group // nil until there is more than one task
	cleanups []func()
	checks   []confirmation

	next   *bundle // nil until it has a piece
	weight int64
}

// bundle is the pieces of one task. They are pooled, since with tiny chunks they
// would be most of what a read allocates.
type bundle struct{ pieces []piece }

var bundles = sync.Pool{New: func() any { return new(bundle) }}

// gap is how many unwanted bytes are cheaper to read than to skip. On a local
// disk, a system call costs about as much as copying this many.
func (r reading) gap() int64 { return max(r.Traits().Gap, 16<<10) }

// fetchSize is the most that is worth fetching at once: locally what stays in
// the cache of a core, and remotely what outweighs a round trip.
func (r reading) fetchSize() int64 {
	size := int64(256 << 10)
	if r.Traits().Requests > 0 {
		size = 2 << 20
	}
	return min(size, r.Limit()/4)
}

// pieceOverhead is what handling a piece costs, in bytes decoded.
const pieceOverhead = 16 << 10

func (q *queue) add(pc piece) error {
	// A task starts only when another follows it, so that a read of one needs no group.
	if q.next != nil && !q.joins(&pc) {
		if err := q.flush(); err != nil {
			return err
		}
	}
	if q.next == nil {
		q.next = bundles.Get().(*bundle)
	}
	q.next.pieces = append(q.next.pieces, pc)
	q.weight += pieceOverhead + max(pc.memory, pc.dst.Shape.Bytes(pc.dst.Type.Size))
	return nil
}

// joins reports whether the task in hand has room for a piece. A remote task is
// one round of requests, so that the most are in flight.
func (q *queue) joins(pc *piece) bool {
	if q.Traits().Requests == 0 {
		return q.weight < q.taskSize
	}
	pieces := q.next.pieces
	return len(pieces) < maxMerged && q.follows(&pieces[0], &pieces[len(pieces)-1], pc)
}

func (q *queue) flush() error {
	b := q.next
	if b == nil {
		return nil
	}
	q.next, q.weight = nil, 0
	return q.start(func(ctx context.Context) error { return q.task(ctx, b) })
}

func (q *queue) start(task func(context.Context) error) error {
	if q.group == nil {
		q.group = q.NewGroup(q.ctx)
	}
	return q.group.Go(task)
}

// finish runs what is left, unless planning has failed, and waits for every task.
func (q *queue) finish(planning error) error {
	switch {
	case q.group == nil && planning != nil:
		return planning
	case q.group == nil && q.next == nil:
		return context.Cause(q.ctx)
	case q.group == nil:
		return exec.Guard(func() error { return q.task(q.ctx, q.next) })
	case planning != nil:
		q.group.Cancel(planning)
	default:
		_ = q.flush() // wait returns its error
	}
	return q.group.Wait()
}

func (r reading) task(ctx context.Context, b *bundle) error {
	defer func() {
		clear(b.pieces)
		b.pieces = b.pieces[:0]
		bundles.Put(b)
	}()
	for pieces := b.pieces; len(pieces) > 0 && ctx.Err() == nil; {
		n := r.mergeable(pieces)
		if last := pieces[n-1].dst; r.result != nil {
			r.result.Reach(ctx, last.Offset+extent(last)-r.origin)
		}
		if err := r.run(ctx, pieces[:n]); err != nil {
			return err
		}
		pieces = pieces[n:]
	}
	return context.Cause(ctx)
}

// maxMerged bounds the pieces that share a fetch.
const maxMerged = 1024

// mergeable counts the leading pieces that can be fetched together. It is at least 1.
func (r reading) mergeable(pieces []piece) int {
	n := 1
	for n < len(pieces) && r.follows(&pieces[0], &pieces[n-1], &pieces[n]) {
		n++
	}
	return n
}

// follows reports whether next can join a fetch that runs from first to last.
func (r reading) follows(first, last, next *piece) bool {
	if len(first.blobs) == 0 || len(next.blobs) != len(first.blobs) || max(first.memory, next.memory) > r.Limit()/2 {
		return false
	}
	var size int64
	for i, b := range next.blobs {
		// Pieces of one chunk have the same blobs, and share the fetch.
		before := last.blobs[i]
		gap, again := b.Offset-before.Offset-before.Length, b.Offset == before.Offset && b.Length == before.Length
		if b.File != before.File || gap < 0 && !again || gap > r.gap() {
			return false
		}
		size += b.Offset + b.Length - first.blobs[i].Offset
	}
	return size <= r.fetchSize() || next.blobs[0].Offset == first.blobs[0].Offset
}

// run fetches pieces that are mergeable, and places them.
func (r reading) run(ctx context.Context, pieces []piece) error {
	var done int64
	for i := range pieces {
		done += pieces[i].dst.Shape.Bytes(pieces[i].dst.Type.Size)
	}
	defer r.Advance(done)
	if r.cache != nil {
		var err error
		if pieces, err = r.cache.serve(pieces); err != nil || len(pieces) == 0 {
			return err
		}
	}
	first := &pieces[0]
	switch {
	case first.route == nil:
		first.dst.Zero()
		return nil
	case first.chunk == nil:
		return first.route.carry(first.dst, first.value)
	case first.window && len(pieces) == 1:
		if dst, ok := first.direct(first.dst, first.value); ok {
			return first.fail(first.blobs[0].File.ReadAt(ctx, dst, first.blobs[0].Offset))
		}
	}
	return r.fetch(ctx, pieces)
}

func (r reading) fetch(ctx context.Context, pieces []piece) error {
	first, last := &pieces[0], &pieces[len(pieces)-1]
	ranges := slices.Clone(first.blobs)
	var stored int64
	for i, b := range last.blobs {
		ranges[i].Length = b.Offset + b.Length - ranges[i].Offset
		stored = saturate(stored, ranges[i].Length)
	}
	memory := saturate(stored, slices.MaxFunc(pieces, func(a, b piece) int { return cmp.Compare(a.memory, b.memory) }).memory)
	if memory > r.Limit() { // the advice must also hold for a chunk that has not shrunk
		size := first.chunk.Shape.Bytes(first.chunk.Type.Size)
		memory = saturate(memory, max(size-stored, 0))
	}
	if err := r.Reserve(ctx, memory); err != nil {
		return first.fail(err)
	}
	defer func() { r.Release(memory) }()
	var held lease
	defer held.free()
	fetched, err := readBlobs(ctx, ranges, &held)
	if err != nil {
		return first.fail(err)
	}
	parts := make([][]byte, len(ranges))
	// One turn on a core serves all the pieces. If fetches took turns for each, they
	// would all end at once, and no request would be under way meanwhile.
	placeRest := func() error {
		for ; len(pieces) > 0; pieces = pieces[1:] {
			for k, b := range pieces[0].blobs {
				parts[k] = fetched[k][b.Offset-ranges[k].Offset:][:b.Length:b.Length]
			}
			if err := r.place(ctx, &pieces[0], parts); err != nil {
				return err
			}
		}
		return nil
	}
	for {
		err := r.Compute(placeRest)
		if err == nil {
			return nil
		}
		pc := &pieces[0]
		if errors.Is(err, errTooSmall) {
			r.Job = r.grown(pc.chunk)
			need := max(memory, saturate(stored, pc.encoded(r.Job).memory))
			r.Release(memory) // nobody waits while holding some
			if memory, err = 0, r.Reserve(ctx, need); err == nil {
				memory = need
				continue
			}
		}
		if r.scale == nil {
			return pc.fail(err)
		}
		pieces = pieces[1:]
	}
}

func readBlobs(ctx context.Context, blobs []format.Blob, held *lease) ([][]byte, error) {
	data := make([][]byte, len(blobs))
	for i, b := range blobs {
		if b.Length == 0 {
			continue
		}
		data[i] = held.take(b.Length)
		if err := b.File.ReadAt(ctx, data[i], b.Offset); err != nil {
			return nil, err
		}
	}
	return data, nil
}
