package zarr

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/nd"
)

type array struct {
	object
	meta *meta.Array
	dir  string // holds its files
	seen *seen  // nil in a transaction
}

func newArray(o object) (*array, error) {
	m, err := o.Array()
	a := &array{object: o, meta: m, dir: o.folder(o.path)}
	if o.reading {
		a.seen = &seen{versions: map[uint64]uint64{}}
	}
	return a, err
}

func (a *array) Info() *format.Info { return &a.meta.Info }

func (a *array) Attrs(context.Context) ([]format.Attr, error) { return a.ReadAttrs(a.meta), nil }

func (a *array) Details(ctx context.Context) ([]format.Detail, error) {
	details, err := a.object.Details(ctx)
	details = append(details, format.Detail{Name: "first chunk key", Value: a.meta.Key(make([]int64, len(a.meta.Files)))})
	if a.meta.Order != nil {
		details = append(details, format.Detail{Name: "axis order", Value: a.meta.Order})
	}
	if a.meta.NoFill {
		details = append(details, format.Detail{Name: "fill value", Value: "undefined"})
	}
	if shards := a.meta.Shards; len(shards) > 0 {
		where := map[bool]string{true: "start", false: "end"}[shards[0].AtStart]
		details = append(details, format.Detail{Name: "shard index", Value: where})
	}
	return details, err
}

// Plan opens each file on a worker. Whichever is the last to do so checks that
// they all belonged to this array.
func (a *array) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	var unopened atomic.Int64
	var missing atomic.Bool
	opened := func(ctx context.Context) error {
		// Remote arrays are never replaced in one step, so they would be seen to lose files first.
		if unopened.Add(-1) == 0 && (missing.Load() || !a.remote()) {
			return a.checkUnchanged(ctx)
		}
		return nil
	}
	unopened.Add(1)
	for box := range a.meta.Files.Touched(sel) {
		unopened.Add(1)
		err := p.Later(func(ctx context.Context, p format.Planner) error {
			file, err := a.findFile(ctx, box.Lo)
			if err != nil {
				return err
			}
			p.Cleanup(file.close)
			if file.missing() {
				missing.Store(true)
			}
			if err := opened(ctx); err != nil {
				return err
			}
			if err := a.checkSeen(ctx, box, file); err != nil {
				return err
			}
			return a.planBox(ctx, file, box, 0, sel, p)
		})
		if err != nil {
			return err
		}
	}
	return opened(ctx)
}

// findFile is openFile, but tries both keys if the array does not say which it has. That needs no listing.
func (a *array) findFile(ctx context.Context, cell []int64) (extent, error) {
	file, err := a.openFile(ctx, cell)
	if err != nil || !file.missing() || !a.meta.MayNest {
		return file, err
	}
	nested := array{object: a.object, meta: a.meta.Nested(), dir: a.dir}
	return nested.openFile(ctx, cell)
}

// settleKeys finds which keys an array has that does not say, so that an edit gives its chunks the same.
func (a *array) settleKeys(ctx context.Context) error {
	if !a.meta.MayNest {
		return nil
	}
	entries, err := a.store.List(ctx, a.dir)
	var nested, flat bool
	for _, e := range entries {
		if strings.Trim(e.Name, "0123456789.") == "" {
			nested, flat = nested || e.Dir, flat || !e.Dir
		}
	}
	if nested && flat {
		return format.Unsupportedf("some of the array's chunks are nested in folders and some are not; copy it first")
	}
	if nested {
		a.meta = a.meta.Nested()
	}
	return err
}

// planBox plans the part of sel that lies in a chunk, or in a shard at some depth.
func (a *array) planBox(ctx context.Context, in extent, box nd.Box, depth int, sel nd.Selection, p format.Planner) error {
	at, from, _ := sel.Clip(box)
	switch {
	case in.missing():
		return p.Fill(at, a.meta.Info.Fill)
	case depth == len(a.meta.Shards):
		c, err := a.chunk(in, box)
		if err != nil {
			return err
		}
		return p.Chunk(at, from.Within(box.Lo), c)
	}
	s, err := a.openShard(ctx, in, depth)
	if err != nil {
		return err
	}
	for inner := range s.Grid.Touched(from) {
		part, err := s.find(s.Slot(inner.Lo))
		if err == nil {
			err = a.planBox(ctx, part, inner, depth+1, sel, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// chunk describes the chunk that is stored in an extent.
func (a *array) chunk(in extent, box nd.Box) (*format.Chunk, error) {
	info := &a.meta.Info
	blob := format.Blob{File: in.file, Offset: in.offset, Length: in.length, Codec: a.meta.Chain, Size: info.Chunks.Bytes(info.Type.Size)}
	c := &format.Chunk{Origin: box.Lo, Shape: info.Chunks, Type: info.Type, Order: a.meta.Order, Key: in.fileKey}
	if info.Type.HasSpans() {
		c.Assemble, c.Tag = assembleSpans, spanLayout{}
		if blob.Size = -1; len(blob.Codec) == 0 {
			blob.Size = blob.Length
		}
	}
	c.Parts = []format.Blob{blob}
	if len(blob.Codec) == 0 && blob.Length != blob.Size {
		return nil, format.Corruptf("chunk at %v: %d bytes are stored for cells that take %d", nd.Shape(box.Lo), blob.Length, blob.Size)
	}
	return c, nil
}

const errReplaced = conflict("the array was removed or replaced after it was opened; open it again")

// checkUnchanged tells a missing chunk from a missing array, and this array's
// chunks from those of one that has taken its place.
func (a *array) checkUnchanged(ctx context.Context) error {
	file, err := a.store.Open(ctx, a.dir+"/"+a.File)
	if err == nil {
		defer file.Close()
		if file.Version() == a.version {
			return nil
		}
	} else if unlessMissing(err) != nil {
		return err
	}
	_, err = a.reread(ctx)
	return err
}

// reread gives the documents as they now are, if only the attributes or the shape have changed.
func (a *array) reread(ctx context.Context) (node, error) {
	now, err := a.readNode(ctx, a.path)
	if errors.Is(err, format.ErrNoObject) {
		return now, errReplaced
	} else if err != nil {
		return now, err
	}
	id, err := a.identify(ctx, a.path)
	if err == nil && (id != a.id || !now.SameLayout(a.Node) || !now.Shape().Box().Covers(a.Shape().Box())) {
		err = errReplaced
	}
	return now, err
}

// Column implements [format.Dataset]. The members of records are stored together.
func (*array) Column(string) (format.Dataset, error) { return nil, format.ErrNoObject }
