package cli

import (
	"context"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// summary is what ls and info say of any object.
type summary struct {
	Path   text     `json:"path"`
	Kind   string   `json:"kind,omitempty"` // array, sparse, group, type, soft link or external link
	Shape  nd.Shape `json:"shape,omitzero"`
	Type   text     `json:"dtype,omitempty"`
	Chunks nd.Shape `json:"chunks,omitempty"`
	Shards nd.Shape `json:"shards,omitempty"`
	Codec  text     `json:"codec,omitempty"`
	Bytes  *int64   `json:"bytes,omitempty"` // of the cells, decoded; absent if they vary in length
	Null   bool     `json:"null,omitempty"`
	Dims   []text   `json:"dims,omitempty"`
	Target text     `json:"target,omitempty"`
	File   text     `json:"file,omitempty"`
	SameAs text     `json:"same_as,omitempty"`
	Error  text     `json:"error,omitempty"`
}

func summarize(ctx context.Context, obj ndslab.Object) summary {
	s := summary{Path: text(obj.Path())}
	switch obj := obj.(type) {
	case *ndslab.Group:
		s.Kind = "group"
	case *ndslab.NamedType:
		s.Kind, s.Type = "type", text(obj.Type().String())
	case *ndslab.Sparse:
		s.Kind = "sparse"
		s.Error = problem(summarizeSparse(ctx, obj, &s))
	case *ndslab.Array:
		s.Kind, s.Type, s.Codec, s.Null = "array", text(obj.Type().String()), text(obj.Codec()), obj.Null()
		s.Shape, s.Chunks, s.Shards = append(nd.Shape{}, obj.Shape()...), obj.Chunks(), obj.Shards()
		for _, name := range obj.Dims() {
			s.Dims = append(s.Dims, text(name))
		}
		if t := obj.Type(); !t.HasSpans() {
			s.Bytes = new(s.Shape.Bytes(t.Size))
		}
	}
	return s
}

// extent is an array's shape, for people.
func (s summary) extent() string {
	if s.Null {
		return "null"
	}
	return s.Shape.String()
}

// shorten cuts text to a width.
func shorten(s string, width int) string {
	if runes := []rune(s); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return s
}
