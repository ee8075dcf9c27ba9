package netcdf

import (
	"io/fs"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Array is a dataset of a plain HDF5 file.
type Array struct {
	Path  string
	Shape nd.Shape
	Attrs []format.Attr
}

// Refers reports whether attributes tie an array to others.
func Refers(list []format.Attr) bool {
	return attrs(list).has(scalesAttr) || attrs(list).has(usersAttr)
}

// Attach gives the attributes that make one array the last scale of an axis of another.
func Attach(user Array, axis int, scale Array) (onUser, onScale []format.Attr, err error) {
	switch {
	case axis < 0 || axis >= len(user.Shape):
		return nil, nil, format.Markf(nd.ErrIndex, "shape %v has no axis %d", user.Shape, axis)
	case !slices.Equal(scale.Shape, user.Shape[axis:axis+1]):
		return nil, nil, format.Markf(fs.ErrInvalid, "the axis has %d cells, and the scale %s has shape %v", user.Shape[axis], scale.Path, scale.Shape)
	case user.Path == scale.Path || attrs(user.Attrs).isScale() || attrs(scale.Attrs).has(scalesAttr):
		return nil, nil, format.Markf(fs.ErrInvalid, "HDF5 attaches no scales to a scale")
	case attrs(scale.Attrs).has(classAttr) && !attrs(scale.Attrs).isScale():
		return nil, nil, format.Markf(fs.ErrInvalid, "%s is of another %s, and so cannot be a scale", scale.Path, classAttr)
	}
	lists, err := attrs(user.Attrs).scaleLists(len(user.Shape))
	if err != nil {
		return nil, nil, err
	}
	users, err := attrs(scale.Attrs).users()
	if err != nil {
		return nil, nil, err
	}
	if !slices.Contains(lists[axis], scale.Path) {
		lists[axis] = append(lists[axis], scale.Path)
	}
	if added := (tie{user.Path, axis}); !slices.Contains(users, added) {
		users = append(users, added)
	}
	onScale = attrs{{Name: classAttr, Value: nd.Scalar(scaleClass)}, {Name: usersAttr, Value: listUsers(users)}}
	if !attrs(scale.Attrs).has(nameAttr) {
		onScale = append(onScale, format.Attr{Name: nameAttr, Value: nd.Scalar(path.Base(scale.Path))})
	}
	return attrs{{Name: scalesAttr, Value: listScales(lists)}}, onScale, nil
}

// prepareScale gives the attributes that mark a scale the only form in which libhdf5 knows them.
func (t *tx) prepareScale(c *format.Change) {
	if !attrs(c.Attrs).isScale() {
		return
	}
	c.Attrs = slices.Clone(c.Attrs)
	for i, a := range c.Attrs {
		if text := values[string](attrs{a}, a.Name); a.Tag == nil && len(text) == 1 && (a.Name == classAttr || a.Name == nameAttr) {
			c.Attrs[i] = t.hdf5.CString(a.Name, text[0])
		}
	}
}
