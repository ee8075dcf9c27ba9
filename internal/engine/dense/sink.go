package dense

import (
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/nd"
)

// sink places the blocks of a chunk as they are decoded, while they are in cache.
// A block is a range of the chunk's bytes, which is at most two boxes an axis.
type sink struct {
	route *route
	size  int64 // of a stored cell
	axes  []sinkAxis
	dst   nd.Array // with one axis for each of axes
	src   nd.Array // the same cells, over the buffer

	buffer   *exec.Buffer
	from, to int64 // the bytes of the chunk that the buffer holds; equal if there is nothing to place
	boxes    []sinkBox
	shape    nd.Shape // reused for each box
}

type sinkAxis struct {
	want   nd.Range
	stride int64 // in cells of the chunk
	first  int64 // the cells before the first one wanted, along the later axes
}

// sinkBox is count steps along an axis, and all that is wanted of the later ones.
type sinkBox struct {
	axis     int
	count    int64
	cell, at int64 // where it starts in the chunk, and in the result's memory
}

func newSink(pc *piece) *sink {
	shape, from, dst := storedOrder(pc.chunk, pc.from, pc.dst)
	s := &sink{route: pc.route, size: int64(pc.chunk.Type.Size), dst: dst, src: nd.Array{Type: pc.chunk.Type}}
	s.dst.Shape, s.dst.Strides = nil, nil
	// Start with an axis of one cell, and go outwards. An axis that is taken whole,
	// and whose rows are adjacent in the result too, joins the next one.
	axis, length, step := sinkAxis{want: nd.Between(0, 1), stride: 1}, int64(1), int64(dst.Type.Size)
	push := func() {
		s.axes = slices.Insert(s.axes, 0, axis)
		s.dst.Shape = slices.Insert(s.dst.Shape, 0, axis.want.Count)
		s.dst.Strides = slices.Insert(s.dst.Strides, 0, step)
		s.src.Strides = slices.Insert(s.src.Strides, 0, axis.want.Step*axis.stride*s.size)
	}
	for i, r := range slices.Backward(from) {
		if axis.want.Count == length && (r.Count == 1 || r.Step == 1 && dst.Strides[i] == length*step) {
			axis.want, length = nd.Range{Start: r.Start * length, Count: r.Count * length, Step: 1}, length*shape[i]
			continue
		}
		push()
		axis = sinkAxis{want: r, stride: axis.stride * length, first: axis.first + axis.want.Start*axis.stride}
		length, step = shape[i], dst.Strides[i]
	}
	push()
	s.shape = make(nd.Shape, len(s.axes))
	return s
}

// find lists the wanted boxes among cells lo to hi of a sub-array that starts at
// the given cell of the chunk and byte of the result.
func (s *sink) find(axis int, lo, hi, cell, at int64) {
	a := s.axes[axis]
	partly := func(i, lo, hi int64) {
		if k := a.want.Before(i); lo < hi && a.want.Before(i+1) > k {
			s.find(axis+1, lo-i*a.stride, hi-i*a.stride, cell+i*a.stride, at+k*s.dst.Strides[axis])
		}
	}
	first, end := (lo+a.stride-1)/a.stride, hi/a.stride // the steps that are there whole
	if first > end {
		partly(end, lo, hi)
		return
	}
	partly(first-1, lo, first*a.stride)
	if k, stop := a.want.Before(first), a.want.Before(end); k < stop {
		start := cell + (a.want.Start+k*a.want.Step)*a.stride + a.first
		s.boxes = append(s.boxes, sinkBox{axis, stop - k, start, at + k*s.dst.Strides[axis]})
	}
	partly(end, end*a.stride, hi)
}

// Next implements codec.Sink.
func (s *sink) Next(offset, n int) []byte {
	from, to := int64(offset), int64(offset+n)
	s.boxes = s.boxes[:0]
	s.find(0, from/s.size, (to+s.size-1)/s.size, 0, s.dst.Offset)
	if len(s.boxes) == 0 {
		return nil
	}
	// A cell that the last block ended in is waiting at the start of the buffer.
	carried := from % s.size
	if b, last := s.boxes[0], len(s.axes)-1; carried == 0 && s.route.verbatim() && b.axis == last &&
		b.count*s.size == int64(n) && b.cell*s.size == from && s.dst.Strides[last] == s.size && s.axes[last].want.Step == 1 {
		s.from, s.to = 0, 0
		return s.dst.Data[b.at:][:n:n]
	}
	s.from, s.to = from-carried, to
	if need := s.to - s.from; s.buffer == nil || int64(len(s.buffer.B)) < need {
		larger := exec.NewBuffer(need)
		if s.buffer != nil {
			copy(larger.B, s.buffer.B[:min(carried, int64(len(s.buffer.B)))])
			s.buffer.Free()
		}
		s.buffer = larger
	}
	return s.buffer.B[carried:][:n:n]
}

// Done implements codec.Sink.
func (s *sink) Done() error {
	if s.from == s.to {
		return nil
	}
	data, unfinished := s.buffer.B[:s.to-s.from], s.to%s.size
	if unfinished > 0 {
		s.boxes = s.boxes[:0]
		s.find(0, s.from/s.size, s.to/s.size, 0, s.dst.Offset)
	}
	for _, b := range s.boxes {
		dst, src := s.dst, s.src
		dst.Shape = s.shape[:copy(s.shape, dst.Shape[b.axis:])]
		dst.Shape[0], dst.Strides, dst.Offset = b.count, dst.Strides[b.axis:], b.at
		src.Shape, src.Strides, src.Data, src.Offset = dst.Shape, src.Strides[b.axis:], data, b.cell*s.size-s.from
		if err := s.route.carry(dst, src); err != nil {
			return err
		}
	}
	copy(data, data[int64(len(data))-unfinished:])
	return nil
}

func (s *sink) close() { s.buffer.Free() }
