package main

// #include "entry.h"
import "C"

import (
	"context"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/stack"
	"github.com/ndslab/ndslab/nd"
)

//export go_open
func go_open(c *C.caller, location, options *C.const_char, out *C.ndslab_handle) C.int {
	loc := goString(location)
	open := configured(options, func(ctx context.Context, o *common) error {
		obj, err := ndslab.Open(ctx, loc, o.options())
		if err != nil {
			return err
		}
		return publish(out, obj, isRemote(loc))
	})
	return opening(c, loc, open)
}

// opening does work that opens a location, and can be done twice.
func opening(c *C.caller, loc string, open work) C.int {
	// A folder may be an array of many thousands of fragments.
	if found, err := os.Stat(loc); isRemote(loc) || err == nil && found.IsDir() {
		return watched(c, open)
	}
	return brief(c, open)
}

func isRemote(location string) bool { return strings.Contains(location, "://") }

//export go_open_member
func go_open_member(c *C.caller, id C.ndslab_handle, path *C.const_char, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, g *ndslab.Group) C.int {
		// An array with a history may have many thousands of fragments.
		return h.run(c, !object.Of(g).Base().Capabilities().History, func(ctx context.Context) error {
			member, err := g.Open(ctx, goString(path))
			if err != nil {
				return err
			}
			return publish(out, member, h.remote)
		})
	})
}

//export go_open_field
func go_open_field(c *C.caller, id C.ndslab_handle, name *C.const_char, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, a *ndslab.Array) C.int {
		return direct(c, func(context.Context) error {
			field, err := a.Field(goString(name))
			if err != nil {
				return err
			}
			return publish(out, field, h.remote)
		})
	})
}

func kindOf(value any) C.int {
	switch value.(type) {
	case *ndslab.Array:
		return C.NDSLAB_ARRAY
	case *ndslab.Group:
		return C.NDSLAB_GROUP
	case *ndslab.NamedType:
		return C.NDSLAB_TYPE
	case *ndslab.Sparse:
		return C.NDSLAB_SPARSE
	case *stack.Stack:
		return C.NDSLAB_STACK
	case *writer:
		return C.NDSLAB_WRITER
	}
	return 0
}

//export go_get_info
func go_get_info(c *C.caller, id C.ndslab_handle, info *C.ndslab_info) C.int {
	return using(c, id, func(h *held, value any) C.int {
		return direct(c, func(context.Context) error {
			if info == nil {
				return invalidf("the pointer for the info is NULL")
			}
			*info = C.ndslab_info{kind: kindOf(value)}
			if typed, ok := value.(interface{ Type() nd.Type }); ok {
				t := typed.Type()
				h.describe.Do(func() { h.typeText = C.CString(formatType(t)) })
				info._type, info.cell_size = h.typeText, C.int64_t(t.Size)
			}
			if shaped, ok := value.(interface{ Shape() nd.Shape }); ok {
				for i, length := range shaped.Shape() {
					info.shape[i], info.rank = C.int64_t(length), C.int(i+1)
				}
			}
			return nil
		})
	})
}

//export go_describe
func go_describe(c *C.caller, id C.ndslab_handle, topic *C.const_char, out *C.ndslab_bytes) C.int {
	name := goString(topic)
	return using(c, id, func(h *held, obj ndslab.Object) C.int {
		return h.run(c, name == "layout" || name == "names" || name == "links", func(ctx context.Context) error {
			answer, err := describe(ctx, obj, name)
			if err != nil {
				return err
			}
			return giveJSON(out, answer)
		})
	})
}

func describe(ctx context.Context, obj ndslab.Object, topic string) (any, error) {
	array, _ := obj.(*ndslab.Array)
	group, _ := obj.(*ndslab.Group)
	switch {
	case topic == "layout":
		return layout(obj), nil
	case topic == "details":
		details, err := obj.Details(ctx)
		byName := map[string]any{}
		for _, d := range details {
			byName[d.Name] = d.Value
		}
		return byName, err
	case topic == "names" && group != nil:
		links, err := group.Links(ctx)
		return names(links), err
	case topic == "links" && group != nil:
		links, err := group.Links(ctx)
		return wireLinks(links), err
	case topic == "stored_size" && array != nil:
		return array.StoredSize(ctx)
	case topic == "version" && array != nil:
		version, err := array.Version(ctx)
		return text(version), err
	}
	return nil, invalidf("%s has no topic %q", obj, topic)
}

// objectLayout is the topic "layout". It is asked of most objects that are opened, and a struct encodes faster than a map.
type objectLayout struct {
	Location  text   `json:"location"`
	Format    string `json:"format"`
	Scales    bool   `json:"scales"`
	JSONAttrs bool   `json:"json_attrs"`
	History   bool   `json:"history"`
	*arrayLayout
}

type arrayLayout struct {
	Chunks     nd.Shape `json:"chunks"`
	Shards     nd.Shape `json:"shards"`
	Codec      text     `json:"codec"`
	Origin     any      `json:"origin"`
	Dims       []text   `json:"dims"`
	Null       bool     `json:"null"`
	StoredType nd.Type  `json:"stored_type"`
	MaxShape   nd.Shape `json:"maxshape"`
	FillMasks  bool     `json:"fill_masks"`
	Columnar   bool     `json:"columnar"`
}

func layout(obj ndslab.Object) objectLayout {
	caps := object.Of(obj).Base().Capabilities()
	l := objectLayout{Location: text(obj.String()), Format: obj.Format(), Scales: caps.Scales, JSONAttrs: caps.JSONAttrs, History: caps.History}
	a, ok := obj.(*ndslab.Array)
	if !ok {
		return l
	}
	info := object.Of(a).(*object.Array).Data.Info()
	l.arrayLayout = &arrayLayout{
		Chunks: a.Chunks(), Shards: a.Shards(), Codec: text(a.Codec()), Origin: a.Origin(), Dims: recast[text](a.Dims()), Null: a.Null(),
		StoredType: a.StoredType(), MaxShape: a.MaxShape(), FillMasks: info.Masks, Columnar: info.Columnar,
	}
	if info.UnsignedOrigin && info.Origin != nil {
		unsigned := make([]uint64, len(info.Origin))
		for i, bits := range info.Origin {
			unsigned[i] = uint64(bits)
		}
		l.Origin = unsigned
	}
	return l
}

//export go_refresh
func go_refresh(c *C.caller, id C.ndslab_handle, out *C.ndslab_handle) C.int {
	return using(c, id, func(h *held, obj ndslab.Object) C.int {
		return watched(c, func(ctx context.Context) error {
			fresh, err := ndslab.Refresh(ctx, obj)
			if err != nil {
				return err
			}
			return publish(out, fresh, h.remote)
		})
	})
}

// names lists a group's members, as plain strings if it can: those encode much faster.
func names(links []ndslab.Link) any {
	all, valid := make([]string, len(links)), true
	for i, l := range links {
		all[i], valid = l.Name, valid && utf8.ValidString(l.Name)
	}
	if valid {
		return all
	}
	return recast[text](all)
}

// linkKinds names the kinds of link, in the order of their values.
var linkKinds = []string{"hard", "soft", "external"}

type wireLink struct {
	Name   text   `json:"name"`
	Kind   string `json:"kind"`
	Target text   `json:"target,omitempty"`
	File   text   `json:"file,omitempty"`
}

func wireLinks(links []ndslab.Link) []wireLink {
	wire := make([]wireLink, len(links))
	for i, l := range links {
		wire[i] = wireLink{text(l.Name), linkKinds[l.Kind], text(l.Target), text(l.File)}
	}
	return wire
}
