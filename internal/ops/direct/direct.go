// Package direct encodes the whole chunks of a write, for another library to
// store in a file that it owns.
package direct

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Write is cells on their way into a chunked array.
type Write struct {
	Shape  nd.Shape // of the array
	Grid   nd.Grid
	Fill   nd.Array // a scalar of the stored type, for the cells past the array's edge
	Codec  codec.Chain
	Corner []int64 // where in the array the first cell goes
	Cells  nd.Array
}

// Batch is some of the chunks of a Write, encoded.
type Batch struct {
	Chunks []Chunk `json:"chunks"`
	// Total counts the whole chunks of the Write.
	Total int64 `json:"total"`
	// Rest is the cells in chunks that the Write covers only in part. No two boxes share a chunk.
	Rest []Box `json:"rest"`
}

// Box is the cells from Lo up to Hi, counted from the Write's corner.
type Box struct {
	Lo []int64 `json:"lo"`
	Hi []int64 `json:"hi"`
}

// Chunk is one encoded chunk, and the cells that it holds.
type Chunk struct {
	Box
	Origin []int64 `json:"origin"` // in the array
	Offset int64   `json:"offset"` // in the batch's memory
	Size   int64   `json:"size"`
}

// A batch gives each worker about this much, so that little time is lost at its end.
const (
	bytesEach  = 16 << 20
	chunksEach = 4
	maxChunks  = 1 << 14
)

// Encode encodes as many whole chunks as suit the job's budget, in C order from the
// one numbered first. It calls allocate at most once, for the memory that holds them.
func (w *Write) Encode(ctx context.Context, j *exec.Job, first int64, allocate func(n int) ([]byte, error)) (*Batch, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	box, whole := w.boxes()
	if whole.Empty() {
		return &Batch{Chunks: []Chunk{}, Rest: []Box{w.relative(box)}}, nil
	}
	counts := w.Grid.Counts(whole.Shape())
	b := &Batch{Total: counts.Cells(), Rest: []Box{}}
	if first < 0 || first >= b.Total {
		return nil, format.Markf(nd.ErrIndex, "the write has %d whole chunks, and none numbered %d", b.Total, first)
	}
	for _, rest := range box.Subtract(whole) {
		b.Rest = append(b.Rest, w.relative(rest))
	}

	bound := w.bound()
	work, rest := j.Split(j.Limit() / 2)
	if err := work.Fits(2 * bound); err != nil {
		return nil, err
	}
	n := int64(j.Workers()) * max(bytesEach/bound, chunksEach)
	n = min(n, rest.Limit()/bound, maxChunks, b.Total-first)
	if err := rest.Reserve(ctx, n*bound); err != nil {
		return nil, err
	}
	defer rest.Release(n * bound)
	out, err := allocate(int(n * bound))
	if err != nil {
		return nil, err
	}
	var used atomic.Int64
	b.Chunks = make([]Chunk, n)
	length := codec.SeriesLength(nd.Shape(w.Grid).Bytes(w.Fill.Type.Size), b.Total)
	return b, j.Each(ctx, int((n+length-1)/length), func(ctx context.Context, task int) error {
		if err := work.Reserve(ctx, 2*bound); err != nil {
			return err
		}
		defer work.Release(2 * bound)
		var series codec.Series
		for i := int64(task) * length; i < min(int64(task+1)*length, n); i++ {
			chunk := w.chunk(whole, counts, first+i)
			err := w.encode(&series, chunk, chunk.Intersect(whole), bound, func(data []byte) {
				size := int64(len(data))
				offset := used.Add(size) - size
				copy(out[offset:], data)
				b.Chunks[i] = Chunk{w.relative(chunk.Intersect(whole)), chunk.Lo, offset, size}
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *Write) check() error {
	rank := len(w.Shape)
	if rank == 0 || len(w.Grid) != rank || len(w.Corner) != rank || len(w.Cells.Shape) != rank || slices.Min(w.Grid) < 1 {
		return format.Markf(nd.ErrIndex, "cells %v at %v and chunks of %v do not suit shape %v", w.Cells.Shape, w.Corner, w.Grid, w.Shape)
	}
	if nd.Shape(w.Grid).Bytes(w.Fill.Type.Size) > math.MaxInt32 {
		return format.Markf(format.ErrLimit, "chunks of %v take 2 GiB or more", w.Grid)
	}
	sel := w.Cells.Shape.All()
	for i := range sel {
		sel[i].Start = w.Corner[i]
	}
	return sel.Check(w.Shape)
}

// boxes gives all the cells, and those in chunks that have no other cell of the array.
func (w *Write) boxes() (box, whole nd.Box) {
	box = nd.Box{Lo: w.Corner, Hi: slices.Clone(w.Corner)}
	whole = box.Clone()
	for i, n := range w.Grid {
		box.Hi[i] += w.Cells.Shape[i]
		whole.Lo[i] = (box.Lo[i] + n - 1) / n * n
		whole.Hi[i] = box.Hi[i]
		if box.Hi[i] < w.Shape[i] {
			whole.Hi[i] -= box.Hi[i] % n
		}
	}
	return box, whole
}

func (w *Write) relative(box nd.Box) Box {
	box = box.Clone()
	for i, start := range w.Corner {
		box.Lo[i] -= start
		box.Hi[i] -= start
	}
	return Box{box.Lo, box.Hi}
}

// chunk is the nth in C order of those in whole.
func (w *Write) chunk(whole nd.Box, counts nd.Shape, n int64) nd.Box {
	index := w.Grid.Index(whole.Lo)
	for i, count := range slices.Backward(counts) {
		index[i] += n % count
		n /= count
	}
	return w.Grid.Chunk(index)
}

// bound is the most that a chunk takes at any stage.
func (w *Write) bound() int64 {
	size := nd.Shape(w.Grid).Bytes(w.Fill.Type.Size)
	for _, c := range w.Codec {
		size = max(size, int64(c.Bound(int(size))))
	}
	return size
}

// encode gives keep the stored bytes of a chunk, of which part lies in the array.
func (w *Write) encode(series *codec.Series, chunk, part nd.Box, bound int64, keep func([]byte)) error {
	src, dst := exec.NewBuffer(bound), exec.NewBuffer(bound)
	defer src.Free()
	defer dst.Free()
	data := src.B[:chunk.Shape().Bytes(w.Fill.Type.Size)]
	if err := w.gather(nd.Wrap(w.Fill.Type, chunk.Shape(), data), chunk, part); err != nil {
		return err
	}
	for _, c := range w.Codec {
		n, err := series.Encode(c, dst.B, data)
		if err != nil {
			return err
		}
		data = dst.B[:n]
		src, dst = dst, src
	}
	keep(data)
	return nil
}

func (w *Write) gather(cells nd.Array, chunk, part nd.Box) error {
	for _, outside := range chunk.Subtract(part) {
		fill, err := w.Fill.Broadcast(outside.Shape())
		if err == nil {
			err = nd.Copy(cells.Slice(outside.Within(chunk.Lo)), fill)
		}
		if err != nil {
			return err
		}
	}
	if err := nd.Copy(cells.Slice(part.Within(chunk.Lo)), w.Cells.Slice(part.Within(w.Corner))); err != nil {
		return err
	}
	if !cells.Type.Equal(nd.Float32) || !w.Cells.Type.Equal(nd.Float64) {
		return nil
	}
	// Libraries differ on a value just past the largest: some round it, and some make it infinite.
	values, err := nd.Values[float32](cells.Slice(part.Within(chunk.Lo)))
	if slices.ContainsFunc(values, func(v float32) bool { return v == math.MaxFloat32 || v == -math.MaxFloat32 }) {
		return format.Markf(nd.ErrConvert, "a value is at the limit of float32")
	}
	return err
}
