package collective

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// place writes this rank's share, a wave at a time.
func (w *sharedWrite) place(ctx context.Context, message []byte) error {
	for wave := 0; wave == 0 || wave < w.share.Waves; wave++ {
		sent, err := w.step(ctx, func(send [][]byte) error {
			if wave == 0 {
				if err := w.join(ctx, message); err != nil {
					return err
				}
			}
			return w.dispatch(ctx, wave, send)
		})
		pending := func() error { return w.receive(wave, sent) }
		for pending != nil && err == nil {
			pending, err = w.round(ctx, pending)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// join opens this rank's share.
func (w *sharedWrite) join(ctx context.Context, message []byte) (err error) {
	if err := decode(message, &w.share); err != nil {
		return err
	}
	if w.out, err = w.target.Format.Join(ctx, w.target.Place, format.Options{}, w.share.Invitation); err != nil {
		return err
	}
	if w.guest == nil {
		w.guest = w.out
	}
	w.first = w.guest == w.out
	stored := w.out.Info().Type
	if asked := w.spec.Type.String() == stored.String(); w.share.Grows && w.share.Gives && !asked {
		return w.named(nd.CheckExact(w.cells, stored.Native()))
	}
	return nil
}

func (w *sharedWrite) named(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", w.name, err)
	}
	return nil
}

// dispatch sends away the cells of a wave that other ranks will write.
func (w *sharedWrite) dispatch(ctx context.Context, wave int, send [][]byte) (err error) {
	parcels := map[int][]outgoing{}
	for _, r := range w.share.Routes {
		if r.Wave != wave {
			continue
		}
		if mine := w.share.Block; w.share.Gives && r.Owner != w.comm.Rank() && mine.Overlaps(r.Chunk) {
			box := mine.Intersect(r.Chunk)
			fill := func(dst nd.Array) error { return nd.Copy(dst, w.cells.Slice(box.Within(mine.Lo))) }
			parcels[r.Owner] = append(parcels[r.Owner], outgoing{box, fill})
		}
		if w.old.Lo != nil && w.old.Overlaps(r.Chunk) {
			box := w.old.Intersect(r.Chunk)
			fill := func(dst nd.Array) error { return w.tx.Job(ctx).Inner().Read(ctx, w.stored, box.Selection(), dst) }
			parcels[r.Owner] = append(parcels[r.Owner], outgoing{box, fill})
		}
	}
	for to, parcel := range parcels {
		if send[to], err = pack(w.out.Info().Type, parcel); err != nil {
			return w.named(err)
		}
	}
	return nil
}

// receive takes in the cells of a wave, and lists the chunks that this rank writes in it.
func (w *sharedWrite) receive(wave int, messages [][]byte) error {
	w.pieces = map[string][]piece{}
	for _, message := range messages {
		pieces, err := unpack(w.out.Info().Type, message)
		if err != nil {
			return err
		}
		for _, p := range pieces {
			key := w.keyAround(p.box)
			w.pieces[key] = append(w.pieces[key], p)
		}
	}
	if all := w.out.Info().Shape.Box(); wave == 0 && w.share.Gives {
		for chunk := range w.out.Layout().Grid.Touched(w.share.Block.Selection()) {
			if w.share.Block.Covers(chunk.Intersect(all)) {
				w.chunks = append(w.chunks, chunk)
			}
		}
	}
	for _, r := range w.share.Routes {
		if r.Wave == wave && r.Owner == w.comm.Rank() {
			w.chunks = append(w.chunks, r.Chunk)
		}
	}
	// In this order a reader finds neighbouring chunks side by side.
	slices.SortFunc(w.chunks, func(a, b nd.Box) int { return slices.Compare(a.Lo, b.Lo) })
	return nil
}

// keyAround is the key of the chunk that holds a box.
func (w *sharedWrite) keyAround(box nd.Box) string {
	grid := w.out.Layout().Grid
	return keyOf(grid.Chunk(grid.Index(box.Lo)))
}

// roundPerWorker is the cells that a worker encodes before they get a place. The disk
// takes one round while the next is encoded, into the same memory.
const roundPerWorker = 4 << 20

// room is how many bytes may wait for a place, or travel at once. More would save
// no time, since an exchange costs so much less than encoding them.
func (w *sharedWrite) room() int64 { return min(w.options.Memory/4, 64<<20) }

// gather puts the cells of one chunk's box into dst.
func (w *sharedWrite) gather(box nd.Box, dst nd.Array) error {
	mine, info := box.Intersect(w.share.Block), w.out.Info()
	if !mine.Equal(box) {
		dst.Zero()
		if info.Fill.Type.Kind != nd.Invalid {
			fill, err := info.Fill.Broadcast(dst.Shape)
			if err == nil {
				err = nd.Copy(dst, fill)
			}
			if err != nil {
				return w.named(err)
			}
		}
		for _, p := range w.pieces[w.keyAround(box)] {
			if err := nd.Copy(dst.Slice(p.box.Within(box.Lo)), p.cells); err != nil {
				return w.named(err)
			}
		}
	}
	return w.named(nd.Copy(dst.Slice(mine.Within(box.Lo)), w.cells.Slice(mine.Within(w.share.Block.Lo))))
}

// someChunks is an array whose batch has the listed chunks, which need not make up a box.
type someChunks struct {
	format.ArrayWriter
	format.Batch
	list []nd.Box
}

func (s someChunks) Chunks() iter.Seq[nd.Box] { return slices.Values(s.list) }

func (s someChunks) Begin(ctx context.Context, box nd.Box) (_ format.Batch, err error) {
	s.Batch, err = s.ArrayWriter.Begin(ctx, box)
	return s, err
}

// encodeMore encodes batches until there is something to place, and says how much.
func (w *sharedWrite) encodeMore(ctx context.Context) (int64, error) {
	_, j := w.options.Job(ctx).Inner().Split(w.room())
	info := w.out.Info()
	size := max(dense.Footprint(info.Type, nd.Shape(w.out.Layout().Grid)), 1<<10) // no buffer is much smaller
	most := max(min(w.room()/size, int64(j.Tasks())*max(roundPerWorker/size, 4)), 1)
	for {
		if need, err := w.out.Need(ctx); err != nil || need > 0 || len(w.chunks) == 0 {
			return need, err
		}
		n := min(most, int64(len(w.chunks)))
		if err := j.WriteChunks(ctx, someChunks{ArrayWriter: w.out, list: w.chunks[:n]}, info.Shape.Box(), w.gather); err != nil {
			return 0, err
		}
		w.chunks = w.chunks[n:]
	}
}

// round runs what is pending, encodes more, and gets that a place in the file. It
// returns the work of writing it there, or nil once no rank has anything left.
// Work waits for the next round so that its error has a step to travel in.
func (w *sharedWrite) round(ctx context.Context, pending func() error) (func() error, error) {
	requests, err := w.step(ctx, func(send [][]byte) error {
		if err := pending(); err != nil {
			return err
		}
		need, err := w.encodeMore(ctx)
		if err != nil {
			return err
		}
		receipt, err := w.out.Receipt(ctx)
		send[0] = append(binary.LittleEndian.AppendUint64(nil, uint64(need)), receipt...)
		return err
	})
	if err != nil {
		return nil, err
	}
	address, err := w.host(ctx, func(send [][]byte) error { return w.allot(ctx, requests, send) })
	if len(address) == 0 {
		return nil, err
	}
	return func() error { return w.out.Place(ctx, int64(binary.LittleEndian.Uint64(address))) }, nil
}

// allot takes in the ranks' receipts, and gives each the address of the room that
// it needs. It sends nothing once none needs any.
func (w *sharedWrite) allot(ctx context.Context, requests, send [][]byte) error {
	return w.tx.Fill(ctx, w.tx.Path(w.name), func(host format.Tx, n format.Node) error {
		starts := make([]int64, len(requests)+1)
		for rank, request := range requests {
			starts[rank+1] = starts[rank] + int64(binary.LittleEndian.Uint64(request))
			if err := host.Adopt(ctx, n, request[8:]); err != nil {
				return err
			}
		}
		if starts[len(requests)] == 0 {
			return nil
		}
		address, err := host.Reserve(starts[len(requests)])
		for rank := range send {
			send[rank] = binary.LittleEndian.AppendUint64(nil, uint64(address+starts[rank]))
		}
		return err
	})
}

// leave closes this array's guest, unless the Collective keeps it.
func (w *sharedWrite) leave() {
	if w.out != nil && !w.first {
		_ = w.out.Close() // the first guest's Sync reports a failure to store its chunks
	}
}
