package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format/npy"
	"github.com/ndslab/ndslab/nd"
)

// Options say how to write an array.
type Options struct {
	Format   string // text, json, csv, npy or raw
	RawText  bool   // leave CSV text unguarded
	Terminal bool   // the output is a terminal
	Workers  int    // how many cores may print; 0 is all
}

// Stream writes an array whose cells come a run at a time, in C order.
type Stream struct {
	// Type is what the cells must be given as.
	Type nd.Type

	out    io.Writer
	job    *exec.Job
	head   []byte                                       // until it is written
	nest   *Nest                                        // nil for binary formats
	before func(b []byte, begun int, first bool) []byte // given what [Nest.step] returns
	cell   printer
	end    func(b []byte) []byte
}

// NewStream starts writing an array of the given type and shape.
func NewStream(out io.Writer, t nd.Type, shape nd.Shape, o Options) (*Stream, error) {
	s := &Stream{Type: t, out: out, job: exec.NewJob(exec.Config{Workers: o.Workers}), end: func(b []byte) []byte { return b }}
	switch o.Format {
	case "text":
		s.rows(shape, " ", true)
		s.cell = printerFor(t, Float, Text)
		if len(shape) < 2 {
			s.cell = printerFor(t, Float, lineOfText)
		}
	case "json":
		s.nest = NewNest(shape, ",")
		s.before, s.cell = s.nest.brackets, printerFor(t, jsonFloat, JSON)
		s.end = func(b []byte) []byte { return append(s.nest.End(b), '\n') }
	case "csv":
		s.csv(shape, o)
	case "npy", "raw":
		return s, s.binary(shape, o)
	default:
		return nil, fmt.Errorf("unknown format %q; there are text, json, csv, npy and raw", o.Format)
	}
	return s, nil
}

// rows puts the last axis along a line, or with only one axis, a cell on each.
func (s *Stream) rows(shape nd.Shape, separator string, planes bool) {
	if len(shape) < 2 {
		shape = nd.Shape{shape.Cells(), 1}
	}
	s.nest = NewNest(shape, "")
	s.before = func(b []byte, begun int, first bool) []byte {
		switch {
		case first:
			return b
		case begun == 0:
			return append(b, separator...)
		case begun > 1 && planes:
			b = append(b, '\n')
		}
		return append(b, '\n')
	}
	if shape.Cells() > 0 {
		s.end = func(b []byte) []byte { return append(b, '\n') }
	}
}

// lineOfText needs no quotes around text that has a line to itself.
func lineOfText(b []byte, a nd.Array, cell []byte) []byte {
	if text, ok := a.Value(cell).(string); ok {
		return append(b, Safe(text)...)
	}
	return Text(b, a, cell)
}

func (s *Stream) binary(shape nd.Shape, o Options) (err error) {
	switch {
	case o.Terminal:
		return errors.New(o.Format + " is binary; send it to a file (-o) or a pipe")
	case s.Type.HasSpans():
		return fmt.Errorf("%s cannot hold %v, which varies in length; use json", o.Format, s.Type)
	case s.Type.Contains(func(t nd.Type) bool { return t.Kind == nd.Nullable }):
		return fmt.Errorf("%s cannot hold the nulls of %v; use json or csv", o.Format, s.Type)
	case o.Format == "npy":
		s.Type = npy.StoredType(s.Type)
		s.head, err = npy.Header(s.Type, shape)
	}
	return err
}

// ShareSize is the bytes of cells that a worker prints at a time. Their text stays in its cache.
const ShareSize = 64 << 10

// Write writes the next cells, which are adjacent.
func (s *Stream) Write(ctx context.Context, cells nd.Array) error {
	data, _ := cells.Bytes()
	if err := s.writeHead(); err != nil {
		return err
	}
	if s.nest == nil {
		_, err := s.out.Write(data)
		return err
	}
	size := int64(s.Type.Size)
	return s.job.InOrder(ctx, s.job.Budget, func(_ context.Context, steps *exec.Ordered) error {
		for left := cells.Shape.Cells(); left > 0; {
			n := min(left, max(ShareSize/max(size, 1), 1))
			share, nest := data[:n*size], s.nest.fork(n)
			data, left = data[n*size:], left-n
			err := Print(steps, s.out, func(b []byte) []byte {
				for i := range n {
					begun, first := nest.step()
					b = s.cell(s.before(b, begun, first), &cells, share[i*size:][:size])
				}
				return b
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

var texts = sync.Pool{New: func() any { return new([]byte) }}

// Print adds a step that appends some text to a buffer on any worker, and writes it in its turn.
func Print(steps *exec.Ordered, out io.Writer, appendText func([]byte) []byte) error {
	return steps.Add(0, func(context.Context) (func() error, error) {
		text := texts.Get().(*[]byte)
		*text = appendText((*text)[:0])
		return func() error {
			defer texts.Put(text)
			_, err := out.Write(*text)
			return err
		}, nil
	})
}

// End writes what follows the last cell.
func (s *Stream) End() error {
	_, err := s.out.Write(s.end(s.head))
	return err
}

func (s *Stream) writeHead() error {
	_, err := s.out.Write(s.head)
	s.head = nil
	return err
}
