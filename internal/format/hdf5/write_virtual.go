package hdf5

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// createVirtual makes a dataset that has mappings in the place of cells.
func (t *tx) createVirtual(ctx context.Context, n *node, spec format.Spec) (format.ArrayWriter, error) {
	if spec.Type.HasSpans() || len(spec.Shape) == 0 {
		return nil, format.Unsupportedf("a virtual dataset needs an axis, and cells of one size")
	}
	// Without this, libhdf5 would take a percent sign to start a block's number.
	escaped := strings.NewReplacer("%", "%%")
	mappings := make([]message.Mapping, len(spec.Virtual))
	for i, m := range spec.Virtual {
		file, err := t.relativeName(ctx, m.Source.File)
		if err != nil {
			return nil, err
		}
		// The source's cells are a box too, so that the mapping stays right if it grows.
		mappings[i] = message.Mapping{
			File: escaped.Replace(file), Path: escaped.Replace(m.Source.Path),
			Source: hyperslab(m.Box.Shape().Box()), Virtual: hyperslab(m.Box),
		}
	}
	spec.Like, spec.Chunks, spec.Codec, spec.MaxShape = nil, nil, codec.Spec{}, spec.Shape
	if err := t.createArray(ctx, n, spec); err != nil {
		return nil, err
	}
	id := make([]byte, t.sink.Offset+4)
	t.heapMu.Lock()
	t.heap.Add(ctx, id, message.EncodeMappings(t.sink.Sizes, mappings))
	t.heapMu.Unlock()
	d := &n.array.d
	d.layout = message.Layout{Class: message.Virtual, Addr: int64(wire.Uint(id[:t.sink.Offset])), HeapIndex: uint32(wire.Uint(id[t.sink.Offset:]))}
	d.fill.AllocTime = message.AllocByChunk
	return virtualWriter{n.array}, nil
}

func hyperslab(box nd.Box) message.Selection {
	s := message.Selection{Kind: message.Regular}
	for i, n := range box.Shape() {
		s.Slabs = append(s.Slabs, message.Slab{Start: box.Lo[i], Stride: 1, Count: 1, Block: n})
	}
	return s
}

// relativeName leads from the folder of the file being written to another file, so that the two can move together.
func (t *tx) relativeName(ctx context.Context, name string) (string, error) {
	c := container{store: t.at.Store}
	// A ".." leads out of the folder that a symbolic link points to.
	from, err := c.resolve(ctx, path.Dir(t.at.Name))
	if err != nil {
		return "", err
	}
	to, err := c.resolve(ctx, path.Dir(name))
	if err != nil {
		return "", err
	}
	if from == to && path.Base(name) == path.Base(t.at.Name) {
		return ".", nil
	}
	relative, err := filepath.Rel(from, path.Join(to, path.Base(name)))
	return filepath.ToSlash(relative), err
}

// virtualWriter is a new virtual dataset.
type virtualWriter struct{ format.ArrayWriter }

var errVirtual = format.Unsupportedf("a virtual dataset has no cells of its own")

func (virtualWriter) Plan(context.Context, nd.Selection, format.Planner) error { return errVirtual }
func (virtualWriter) Resize(context.Context, nd.Shape, bool) error             { return errVirtual }
func (virtualWriter) Begin(context.Context, nd.Box) (format.Batch, error)      { return nil, errVirtual }
