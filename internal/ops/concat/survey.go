package concat

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// file is what one file holds, as found when it was surveyed.
type file struct {
	name     string // for messages
	location string // the same however the file was spelled, and without secrets
	target   locate.Target
	options  locate.Options
	netcdf   bool   // it is read as netCDF shows it
	stamp    string // see stampNow

	// Each key is a path from the object that is joined, or [outside] and the name
	// of a coordinate that lies beyond it.
	keys    []string
	members map[string]*member
}

// outside starts the keys of what is checked, but is no part of the result.
const outside = "../"

// member is one object of one file.
type member struct {
	file  *file
	path  string // in the file's container
	kind  string
	attrs []format.Attr // until they have been compared
	named nd.Type       // of a named type

	// The rest are an array's.
	info    *format.Info
	meaning join.Meaning
	axis    int    // that is joined, or -1
	apart   bool   // netCDF shows it otherwise than HDF5 holds it
	state   []byte // its snapshot
	version string
	digest  string   // of its values, if it is not joined
	ends    nd.Array // the first and last cells of the coordinate that is joined
	cells   nd.Array // all of them, if they are few
}

func (m *member) blame(err error) error {
	return object.Guard(m.file.target.File, m.path, func() error { return err })
}

// survey reads all files, checks each against the first, and puts them in order.
func (r *recipe) survey(ctx context.Context) (*container, error) {
	c := &container{recipe: r, all: make([]*file, len(r.files)), shared: map[string]*join.Shared{}}
	if err := c.survey(exec.WithProgress(ctx, nil)); err != nil {
		openFiles.drop(c.all)
		return nil, err
	}
	return c, nil
}

func (c *container) survey(ctx context.Context) error {
	r := c.recipe
	surveyInput := func(ctx context.Context, i int) (*file, error) {
		return r.surveyFile(ctx, r.files[i], r.Path, func(f *file, top *object.Handle) {
			c.all[i], f.stamp = f, f.stampNow(ctx)
			openFiles.offer(f, top)
		})
	}
	first, err := surveyInput(ctx, 0)
	if err != nil {
		return err
	}
	for key, m := range first.members {
		c.shared[key] = join.NewShared(m.attrs)
	}
	c.first = first
	err = r.options.Job(ctx, r.near.Store).Each(ctx, len(r.files)-1, func(ctx context.Context, i int) error {
		f, err := surveyInput(ctx, i+1)
		if err != nil {
			return err
		}
		if f.target.Place.Store.Traits().Root != r.near.Store.Traits().Root {
			return format.Unsupportedf("%s and %s lie in different stores", first.name, f.name)
		}
		if err := agree(first, f); err != nil {
			return err
		}
		for key, m := range f.members {
			c.shared[key].Narrow(m.attrs)
			m.attrs = nil
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.coordinate = first.coordinate()
	return sortFiles(c.all, c.coordinate)
}

// surveyFile reads one file, and shows it to opened before it does.
func (r *recipe) surveyFile(ctx context.Context, location, inner string, opened func(*file, *object.Handle)) (*file, error) {
	top, err := join.Open(ctx, location, inner, r.options)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	f := &file{name: top.String(), location: canonical(top), target: top.Base().Container.Target, options: r.options, members: map[string]*member{}}
	if _, array := top.(*object.Array); !array && r.Dim == "" {
		return nil, top.Base().Fail(format.Markf(object.ErrWrongKind, "it is %s: name a dimension to join along, or give the path of an array", object.KindOf(top)))
	}
	if f.netcdf = r.Dim != "" && top.Base().Capabilities().Scales || join.HasScales(ctx, top); f.netcdf {
		if top, err = join.AsNetCDF(ctx, top); err != nil {
			return nil, err
		}
		defer top.Close()
	}
	opened(f, top.Base())
	if err := r.add(ctx, f, "/", top, nil); err != nil || r.Dim == "" {
		return f, err
	}
	if !slices.ContainsFunc(f.keys, func(key string) bool { return f.members[key].axis >= 0 }) {
		return nil, top.Base().Fail(fmt.Errorf("it has no dimension %q; it has %q", r.Dim, f.dims()))
	}
	if err := f.checkLengths(); err != nil {
		return nil, top.Base().Fail(err)
	}
	return f, r.addOutside(ctx, f, top)
}

// checkLengths refuses a group whose arrays differ in their length along the dimension,
// as after an append that was cut short. Joining those would shift one against another.
func (f *file) checkLengths() error {
	first := map[string]*member{} // by group
	for _, key := range f.keys {
		m := f.members[key]
		if m.axis < 0 {
			continue
		}
		if other := first[path.Dir(key)]; other == nil {
			first[path.Dir(key)] = m
		} else if a, b := other.info.Shape[other.axis], m.info.Shape[m.axis]; a != b {
			return fmt.Errorf("%s has %d cells along the dimension, and %s has %d", other.path, a, m.path, b)
		}
	}
	return nil
}

// length is that of the first joined array, along the joined axis.
func (f *file) length() int64 {
	for _, key := range f.keys {
		if m := f.members[key]; m.axis >= 0 {
			return m.info.Shape[m.axis]
		}
	}
	return 0
}

func canonical(obj object.Object) string {
	location := obj.Location()
	if c := obj.Base().Container; c.Options.Store == nil && storage.Scheme(location) == "" {
		if resolved, err := filepath.EvalSymlinks(c.Target.Place.Name); err == nil {
			location = resolved + strings.TrimSuffix(obj.Path(), "/")
		}
	}
	return strings.ToValidUTF8(storage.Redact(location), "\uFFFD")
}

// dims lists the names of all axes.
func (f *file) dims() (names []string) {
	for _, m := range f.members {
		if m.info != nil {
			names = append(names, m.info.Dims...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !join.Named(name) })
}

// addOutside adds the coordinates that lie in the groups above what is joined.
func (r *recipe) addOutside(ctx context.Context, f *file, top object.Object) error {
	for _, dim := range f.dims() {
		for at := top.Path(); at != "/" && f.members["/"+dim] == nil; {
			at = path.Dir(at)
			found, err := top.Base().Container.Find(ctx, path.Join(at, dim))
			if errors.Is(err, object.ErrNoObject) {
				continue
			} else if err != nil {
				return err
			}
			if a, ok := found.(*object.Array); ok && slices.Equal(a.Dims(), []string{dim}) {
				err, at = r.add(ctx, f, outside+dim, a, nil), "/"
			}
			if err := errors.Join(err, found.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

// add surveys an object and all beneath it. above is the IDs of the groups that it lies in.
func (r *recipe) add(ctx context.Context, f *file, key string, obj object.Object, above []string) error {
	const most = 100_000 // links can give a small file any number of paths
	m := &member{file: f, path: obj.Path(), kind: object.KindOf(obj), axis: -1}
	f.keys, f.members[key] = append(f.keys, key), m
	return obj.Base().Use(func() (err error) {
		if len(f.keys) > most {
			return format.Markf(object.ErrLimit, "a file to join may hold at most %d objects", most)
		}
		switch obj := obj.(type) {
		case *object.Array:
			return r.describe(ctx, m, obj)
		case *object.NamedType:
			m.named = obj.Type()
		case *object.Group:
			err = r.addMembers(ctx, f, key, obj, above)
		default:
			err = format.Unsupportedf("%s cannot be joined", m.kind)
		}
		if err == nil {
			m.attrs, err = obj.Base().Stored.Attrs(ctx)
		}
		return err
	})
}

func (r *recipe) addMembers(ctx context.Context, f *file, key string, g *object.Group, above []string) error {
	if slices.Contains(above, g.Stored.ID()) || len(above) >= object.MaxDepth {
		return object.ErrTooDeep
	}
	links, err := g.StoredLinks(ctx)
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Name == "." || link.Name == ".." || path.Base(link.Name) != link.Name {
			return format.Unsupportedf("a member named %q cannot be joined, as that is a path", link.Name)
		}
		member, err := g.Follow(ctx, link)
		if err != nil {
			return err
		}
		err = r.add(ctx, f, object.MemberPath(key, link.Name), member, append(slices.Clip(above), g.Stored.ID()))
		if err := errors.Join(err, member.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *recipe) describe(ctx context.Context, m *member, a *object.Array) (err error) {
	// A copy, so that the open dataset does not stay in memory.
	info := *a.Data.Info()
	switch m.info = &info; {
	case info.Lost != nil:
		return info.Lost
	case info.Null || convention.HasRefs(info.Type):
		return format.Unsupportedf("an array of references, or with no space, cannot be joined")
	}
	m.apart = a.Apart()
	if m.axis, err = r.axisOf(&info); err != nil {
		return err
	}
	if m.meaning, m.attrs, err = join.MeaningOf(ctx, a); err != nil {
		return err
	}
	if m.state, m.version, err = a.Snapshot(ctx); err != nil {
		return err
	}
	if m.axis < 0 {
		m.digest, err = digest(ctx, a, &m.meaning)
	} else if path.Base(m.path) == r.Dim && len(info.Shape) == 1 {
		err = m.readCoordinate(ctx, a)
	}
	return err
}

// axisOf is the axis to join an array along, or -1 if it lacks the dimension.
func (r *recipe) axisOf(info *format.Info) (int, error) {
	rank := len(info.Shape)
	if r.Dim == "" {
		if r.Axis < -rank || r.Axis >= rank {
			return 0, fmt.Errorf("%w: shape %v has no axis %d", nd.ErrIndex, info.Shape, r.Axis)
		}
		return (r.Axis + rank) % rank, nil
	}
	axis := slices.Index(info.Dims, r.Dim)
	if axis >= 0 && slices.Contains(info.Dims[axis+1:], r.Dim) {
		return 0, format.Unsupportedf("two of its axes are %q", r.Dim)
	}
	return axis, nil
}

// coordinate is the key of the array that orders the files, or "". Of several, the highest in the tree does.
func (f *file) coordinate() (found string) {
	for _, key := range f.keys {
		if f.members[key].ends.Type.Kind != nd.Invalid && (found == "" || strings.Count(key, "/") < strings.Count(found, "/")) {
			found = key
		}
	}
	return found
}
