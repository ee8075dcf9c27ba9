package render

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"

	"github.com/ndslab/ndslab/internal/format/npy"
	"github.com/ndslab/ndslab/nd"
)

// Options say how to write an array.
type Options struct {
	Format   string // text, json, csv, npy or raw
	RawText  bool   // leave CSV text unguarded
	Terminal bool   // the output is a terminal
}

// Stream writes an array whose cells come a run at a time, in C order.
type Stream struct {
	// Type is what the cells must be given as.
	Type nd.Type

	out    io.Writer
	buffer []byte
	before func(b []byte) []byte // nil for binary formats
	cell   Cell
	end    func(b []byte) []byte
}

// NewStream starts writing an array of the given type and shape.
func NewStream(out io.Writer, t nd.Type, shape nd.Shape, o Options) (*Stream, error) {
	s := &Stream{Type: t, out: out, end: func(b []byte) []byte { return b }}
	switch o.Format {
	case "text":
		s.rows(shape, " ", true)
		if s.cell = Text; len(shape) < 2 {
			s.cell = lineOfText
		}
	case "json":
		n := NewNest(shape, ",")
		s.before, s.cell, s.end = n.Next, JSON, func(b []byte) []byte { return append(n.End(b), '\n') }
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
	n := NewNest(shape, "")
	s.before = func(b []byte) []byte {
		switch begun, first := n.step(); {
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

// csv gives records a row each, under a header.
func (s *Stream) csv(shape nd.Shape, o Options) {
	var quoted bytes.Buffer
	quoter := csv.NewWriter(&quoted)
	text := func(b []byte, text string, guard bool) []byte {
		if guard && !o.RawText {
			text = Guard(text)
		}
		if o.Terminal {
			text = Safe(text)
		}
		if text == "" { // else it would be a null, or a blank line
			return append(b, `""`...)
		}
		quoted.Reset()
		_ = quoter.WriteAll([][]string{{text}}) // memory cannot fail
		return append(b, bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))...)
	}
	alone := len(s.Type.Fields) == 1 || s.Type.Kind != nd.Record && (len(shape) < 2 || shape[len(shape)-1] == 1)
	field := func(b []byte, a nd.Array, cell []byte) []byte {
		switch v := exactValue(a, cell).(type) {
		case nil:
			if alone { // a blank line would be skipped
				return append(b, `""`...)
			}
			return b
		case string:
			return text(b, v, true)
		case nd.Array, []any:
			return text(b, string(JSON(nil, a, cell)), false)
		default:
			return appendPlain(b, v)
		}
	}
	if s.cell = field; s.Type.Kind != nd.Record {
		s.rows(shape, ",", false)
		return
	}
	s.rows(nd.Shape{shape.Cells()}, "", false)
	for _, f := range s.Type.Fields {
		s.buffer = append(text(s.buffer, f.Name, true), ',')
	}
	s.buffer = append(bytes.TrimSuffix(s.buffer, []byte(",")), '\n')
	s.cell = func(b []byte, a nd.Array, cell []byte) []byte {
		for i, f := range a.Type.Fields {
			if i > 0 {
				b = append(b, ',')
			}
			b = field(b, a.Member(f), cell[f.Offset:])
		}
		return b
	}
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
		s.buffer, err = npy.Header(s.Type, shape)
	}
	return err
}

// Write writes the next cells, which are adjacent.
func (s *Stream) Write(cells nd.Array) error {
	if s.before == nil {
		data, _ := cells.Bytes()
		if err := s.flush(); err != nil {
			return err
		}
		_, err := s.out.Write(data)
		return err
	}
	for cell := range cells.Cells() {
		if s.buffer = s.cell(s.before(s.buffer), cells, cell); len(s.buffer) >= 64<<10 {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// End writes what follows the last cell.
func (s *Stream) End() error {
	s.buffer = s.end(s.buffer)
	return s.flush()
}

func (s *Stream) flush() error {
	_, err := s.out.Write(s.buffer)
	s.buffer = s.buffer[:0]
	return err
}
