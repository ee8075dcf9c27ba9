package copy

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// byName is what a copy does to the axes that have certain names.
type byName struct {
	indexes map[string]string
	chunks  map[string]int64
	unmet   map[string]bool // the names that no array has had so far
}

// takeNames moves what a spec says of named axes out of it.
func takeNames(spec *Spec) (*byName, error) {
	b := &byName{indexes: map[string]string{}, chunks: spec.DimChunks, unmet: map[string]bool{}}
	for name, n := range b.chunks {
		if b.unmet[name] = true; n < 1 || spec.Chunks != nil {
			return nil, format.Markf(fs.ErrInvalid, "chunks are given either by dimension, with lengths of 1 or more, or as one shape")
		}
	}
	if !strings.Contains(spec.Slice, "=") {
		return b, nil
	}
	for part := range strings.SplitSeq(spec.Slice, ",") {
		name, index, _ := strings.Cut(part, "=")
		name, index = strings.TrimSpace(name), strings.TrimSpace(index)
		if name == "" || index == "" || index == "..." || b.indexes[name] != "" {
			return nil, format.Markf(nd.ErrIndex, "a slice by dimension gives each name once, as in lat=0:90,time=3, and this is %q", spec.Slice)
		}
		b.indexes[name], b.unmet[name] = index, true
	}
	spec.Slice = ""
	return b, nil
}

func (b *byName) asked() bool { return len(b.indexes)+len(b.chunks) > 0 }

// slice is the Python indexes for an array, or "" if it is taken whole.
func (b *byName) slice(a *object.Array) string {
	indexes, cut := a.Dims(), false
	for i, name := range indexes {
		delete(b.unmet, name)
		if indexes[i] = ":"; b.indexes[name] != "" {
			indexes[i], cut = b.indexes[name], true
		}
	}
	if !cut {
		return ""
	}
	return strings.Join(indexes, ",")
}

// rechunk gives the chunks of an array that has one of the names, or else nil. On its
// other axes it keeps its own, or if it has none, gets what suits the named lengths.
func (b *byName) rechunk(info *format.Info) nd.Shape {
	free, named := slices.Clone(info.Shape), nd.Shape{}
	for i, name := range info.Dims {
		if n, ok := b.chunks[name]; ok {
			free[i], named = 1, append(named, min(n, max(info.Shape[i], 1)))
		}
	}
	if len(named) == 0 {
		return nil
	}
	chunks := slices.Clone(info.Chunks)
	if chunks == nil {
		chunks = nd.DefaultChunks(free, int(min(named.Bytes(info.Type.Size), 1<<30)))
	}
	for i, name := range info.Dims {
		if _, ok := b.chunks[name]; ok {
			chunks[i], named = named[0], named[1:]
		}
	}
	return chunks
}

func (b *byName) checkMet() error {
	if len(b.unmet) == 0 {
		return nil
	}
	return fmt.Errorf("%w: no array in the copy has the dimension %q", nd.ErrIndex, slices.Min(slices.Collect(maps.Keys(b.unmet))))
}

// limitsOf is the maximum shape of a part of an array, whose unlimited dimensions stay so.
func limitsOf(part, whole *format.Info) nd.Shape {
	if whole.MaxShape == nil {
		return nil
	}
	limits := slices.Clone(part.Shape)
	for i, name := range part.Dims {
		if whole.MaxShape[slices.Index(whole.Dims, name)] == nd.Unlimited {
			limits[i] = nd.Unlimited
		}
	}
	return limits
}
