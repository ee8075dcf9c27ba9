package collective

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// packedRows is rows on their way to another rank, in the array's type.
type packedRows struct {
	Count      int64
	Data, Heap []byte
}

// join opens this rank's share, and sends away the rows that another will write.
func (w *sharedWrite) join(ctx context.Context, message []byte, send [][]byte) (err error) {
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
	if w.share.Head == 0 {
		return nil
	}
	head, err := rowsOf(w.rows, 0, w.share.Head).Convert(w.out.Info().Type)
	if err != nil {
		return fmt.Errorf("%s: %w", w.name, err)
	}
	packed := packedRows{Count: w.share.Head, Data: head.Data}
	if head.Heap != nil {
		packed.Heap = head.Heap.Bytes
	}
	send[w.share.Owner], err = encode(packed)
	return err
}

func rowsOf(a nd.Array, start, stop int64) nd.Array {
	sel := a.Shape.All()
	sel[0] = nd.Between(start, stop)
	return a.Slice(sel)
}

// placed is cells, and the row of the array that they start at.
type placed struct {
	first int64
	cells nd.Array
}

// owned is the rows that this rank writes: its own from the start of a chunk, and
// those that later ranks sent to complete its last.
func (w *sharedWrite) owned(tails [][]byte) ([]placed, error) {
	if len(w.rows.Shape) == 0 {
		return []placed{{0, w.rows}}, nil
	}
	info, first, count := w.out.Info(), w.share.First, w.rows.Shape[0]
	parts := []placed{{first + w.share.Head, rowsOf(w.rows, w.share.Head, count)}}
	for _, message := range tails {
		if len(message) == 0 {
			continue
		}
		var packed packedRows
		if err := decode(message, &packed); err != nil {
			return nil, err
		}
		rows := nd.Wrap(info.Type, append(nd.Shape{packed.Count}, info.Shape[1:]...), packed.Data)
		if rows.Heap != nil {
			rows.Heap.Bytes = packed.Heap
		}
		parts = append(parts, placed{first + count, rows})
		count += packed.Count
	}
	return parts, nil
}

// room is how many bytes of chunks may wait for a place. More would save no time,
// since an exchange costs so much less than encoding them.
func (w *sharedWrite) room() int64 { return min(w.options.Memory/4, 64<<20) }

// divide cuts this rank's chunks into batches.
func (w *sharedWrite) divide(tails [][]byte) (err error) {
	if w.rows.Type.Kind == nd.Invalid || w.rows.Shape.Cells() == 0 {
		return nil
	}
	if w.parts, err = w.owned(tails); err != nil {
		return err
	}
	info, grid := w.out.Info(), w.out.Layout().Grid
	mine := info.Shape.Box()
	if last := w.parts[len(w.parts)-1]; len(grid) > 0 {
		mine.Lo[0], mine.Hi[0] = w.parts[0].first, last.first+last.cells.Shape[0]
	}
	batch := nd.Slabs(grid.Counts(info.Shape), w.room()/max(dense.Footprint(info.Type, nd.Shape(grid)), 1))
	for i := range batch {
		batch[i] *= grid[i]
	}
	for box := range batch.Touched(mine.Selection()) {
		w.boxes = append(w.boxes, box.Intersect(mine))
	}
	return nil
}

// gather puts the cells of a box into dst.
func (w *sharedWrite) gather(box nd.Box, dst nd.Array) error {
	for _, part := range w.parts {
		held := part.cells.Shape.All()
		if len(held) > 0 {
			held[0].Start = part.first
		}
		if at, from, ok := held.Clip(box); ok {
			if err := nd.Copy(dst.Slice(from.Within(box.Lo)), part.cells.Slice(at)); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	return nil
}

// encodeMore encodes batches until there is something to place, and says how much.
func (w *sharedWrite) encodeMore(ctx context.Context) (int64, error) {
	_, j := w.options.Job(ctx).Inner().Split(w.room())
	for ; ; w.boxes = w.boxes[1:] {
		if need, err := w.out.Need(ctx); err != nil || need > 0 || len(w.boxes) == 0 {
			return need, err
		}
		if err := j.WriteChunks(ctx, w.out, w.boxes[0], w.gather); err != nil {
			return 0, err
		}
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
