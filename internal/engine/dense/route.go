package dense

import (
	"slices"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// hop is one step from an included dataset to the one that includes it.
type hop struct {
	member string  // the member of each record to take, if any
	to     nd.Type // the type that cells have after it
}

// routes finds the way from stored cells to a result.
type routes struct {
	hops    []hop // innermost first
	discard bool
	blanks  *blanks               // if set, it takes the parts that have one value
	last    atomic.Pointer[route] // chunks nearly always share one type
}

// lastRoutes keeps the routes of a job's last read, since the next is nearly always to the same type.
type lastRoutes struct{ atomic.Pointer[typedRoutes] }

type typedRoutes struct {
	routes
	result nd.Type
}

func (l *lastRoutes) to(result nd.Type) *routes {
	last := l.Load()
	if last == nil || !last.result.Equal(result) {
		last = &typedRoutes{result: result}
		l.Store(last)
	}
	return &last.routes
}

// through is the routes of a dataset that is included in one of the given type.
func (rs *routes) through(member string, to nd.Type) *routes {
	return &routes{hops: slices.Concat([]hop{{member, to}}, rs.hops), discard: rs.discard, blanks: rs.blanks}
}

// route carries cells of one stored type into a result.
type route struct {
	from   nd.Type
	steps  []func(nd.Array) (nd.Array, error)
	copier *nd.Copier // nil if the cells are only to be decoded
}

func (rs *routes) find(to, from nd.Type) (*route, error) {
	if r := rs.last.Load(); r != nil && r.from.Equal(from) {
		return r, nil
	}
	r, t := &route{from: from}, from
	for _, h := range rs.hops {
		if h.member != "" {
			f, ok := t.Field(h.member)
			if !ok {
				return nil, format.Markf(format.ErrNoObject, "%v has no member %q", t, h.member)
			}
			r.steps, t = append(r.steps, func(a nd.Array) (nd.Array, error) { return a.Member(f), nil }), f.Type
		}
		// A type on the way matters only if it changes values and the result's type would not.
		if !nd.Lossless(t, h.to) && !h.to.Native().Equal(to.Native()) {
			r.steps, t = append(r.steps, func(a nd.Array) (nd.Array, error) { return a.Convert(h.to) }), h.to
		}
	}
	if !rs.discard {
		var err error
		if r.copier, err = nd.NewCopier(to, t); err != nil {
			return nil, err
		}
	}
	rs.last.Store(r)
	return r, nil
}

// verbatim reports whether stored bytes can go straight into the result.
func (r *route) verbatim() bool { return r.copier != nil && len(r.steps) == 0 && r.copier.Verbatim() }

func (r *route) carry(dst, src nd.Array) (err error) {
	if r.copier == nil {
		return nil
	}
	for _, step := range r.steps {
		if src, err = step(src); err != nil {
			return err
		}
	}
	return r.copier.Copy(dst, src)
}
