package picture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/render"
	"github.com/ndslab/ndslab/nd"
)

// Subject is an array to draw, with what its file says of it. Close its Array afterwards.
type Subject struct {
	Array *ndslab.Array
	label string
	axes  []coordinate // one for each axis, or none
}

// coordinate is what an axis is called, and where its indexes lie.
type coordinate struct {
	name string
	at   []float64 // nil if they lie nowhere in particular
}

// maxCoordinates bounds the memory for one axis. A longer one is drawn by its indexes.
const maxCoordinates = 1 << 24

// Find gives the cells that a field and Python indexes, either of which may be empty, pick
// from an array or from the signal of a NeXus group. The object must have been opened with opts.
func Find(ctx context.Context, obj ndslab.Object, field, indexes string, opts *ndslab.Options) (*Subject, error) {
	var axes []coordinate
	a, err := signalOf(ctx, obj, &axes, 0)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	texts, err := textAttrs(ctx, a)
	if err != nil {
		return nil, err
	}
	if _, scaled := texts["DIMENSION_LIST"]; axes == nil && (scaled || a.Dims() != nil) {
		if axes, err = dimensionsOf(ctx, a, opts); err != nil {
			return nil, err
		}
	}
	s := &Subject{label: labelOf(cmp.Or(field, strings.Trim(path.Base(a.Path()), "/"), "value"), texts)}
	if s.Array, err = a.Select(field, indexes); err != nil || axes == nil {
		return s, err
	}
	sel, single, _ := nd.ParseSelection(cmp.Or(indexes, "..."), a.Shape()) // Select has checked them
	for i, r := range sel {
		c := coordinate{name: axes[i].name}
		for k := int64(0); axes[i].at != nil && k < r.Count; k++ {
			c.at = append(c.at, axes[i].at[r.Start+k*r.Step])
		}
		if !slices.Contains(single, i) {
			s.axes = append(s.axes, c)
		}
	}
	return s, nil
}

// textAttrs is each attribute's texts. One that holds none, or cannot be read, labels nothing.
func textAttrs(ctx context.Context, obj ndslab.Object) (map[string][]string, error) {
	attrs, err := obj.Attrs(ctx)
	texts := map[string][]string{}
	for _, a := range attrs {
		if texts[a.Name] = nil; a.Err != nil || a.Null || a.Value.Shape.Cells() > nd.MaxRank {
			continue
		}
		for cell := range a.Value.Cells() {
			switch v := a.Value.Value(cell).(type) {
			case string, int64, uint64:
				texts[a.Name] = append(texts[a.Name], fmt.Sprint(v))
			}
		}
	}
	return texts, err
}

func first(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return strings.TrimSpace(texts[0])
}

func labelOf(name string, texts map[string][]string) string {
	const longest = 40
	if long := first(texts["long_name"]); long != "" && len(long) <= longest {
		name = long
	}
	if units := first(texts["units"]); units != "" && name != units && !strings.Contains(name, "("+units+")") && !strings.Contains(name, "["+units+"]") {
		name += " (" + units + ")"
	}
	return render.Safe(name)
}

// signalOf opens an array again, or finds the one that a group says to draw, and its axes.
func signalOf(ctx context.Context, obj ndslab.Object, axes *[]coordinate, depth int) (*ndslab.Array, error) {
	const deepest = 8
	if a, ok := obj.(*ndslab.Array); ok {
		return a.Select("", "")
	}
	g, ok := obj.(*ndslab.Group)
	if !ok {
		return nil, fmt.Errorf("%v: it is not a dense array, so it has no fields or slices to draw", obj)
	}
	texts, err := textAttrs(ctx, g)
	if err != nil {
		return nil, err
	}
	signal := first(texts["signal"])
	name := cmp.Or(signal, first(texts["default"]))
	if name == "" || depth > deepest {
		return nil, fmt.Errorf("%v: it is a group with no NeXus signal or default; name an array in it", g)
	}
	member, err := g.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer member.Close()
	if a, ok := member.(*ndslab.Array); ok && signal != "" {
		listed := strings.Join(slices.Concat(texts["axes"], texts[signal+"_axes"]), ",")
		names := strings.FieldsFunc(listed, func(r rune) bool { return r == ',' || r == ':' })
		if shape := a.Shape(); len(names) == len(shape) {
			for i, name := range names {
				c, err := coordinateOf(ctx, g, strings.TrimSpace(name), shape[i])
				if err != nil {
					return nil, err
				}
				*axes = append(*axes, c)
			}
		}
	}
	return signalOf(ctx, member, axes, depth+1)
}

// dimensionsOf finds a netCDF variable's coordinates, in its group or one above.
func dimensionsOf(ctx context.Context, a *ndslab.Array, opts *ndslab.Options) ([]coordinate, error) {
	location, ok := strings.CutSuffix(a.Location(), a.Path())
	if !ok || a.Path() == "/" {
		return nil, nil
	}
	meant := *opts
	meant.Decode = true
	root, err := ndslab.OpenGroup(ctx, location, &meant)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	inner, err := object.Of(root).(*object.Group).NetCDF(ctx)
	if err != nil {
		return nil, err
	}
	view := &ndslab.Group{Public: object.Publish(inner)}
	defer view.Close()
	obj, err := view.Open(ctx, a.Path())
	if err != nil {
		return nil, err
	}
	defer obj.Close()
	variable, ok := obj.(*ndslab.Array)
	if !ok || len(variable.Dims()) != len(a.Shape()) {
		return nil, nil
	}
	axes := make([]coordinate, len(a.Shape()))
	for i, name := range variable.Dims() {
		for dir := a.Path(); name != "" && dir != "/" && axes[i].at == nil; {
			dir = path.Dir(dir)
			if where := path.Join(dir, name); where != a.Path() {
				if axes[i], err = coordinateOf(ctx, view, where, a.Shape()[i]); err != nil {
					return nil, err
				}
			}
		}
		axes[i].name = cmp.Or(axes[i].name, render.Safe(name))
	}
	return axes, nil
}

// coordinateOf reads the places of n indexes, or the edges between them. It gives the zero
// value if there is no such array, or if its values do not all rise or all fall.
func coordinateOf(ctx context.Context, g *ndslab.Group, name string, n int64) (none coordinate, _ error) {
	obj, err := g.Open(ctx, name)
	if errors.Is(err, ndslab.ErrNoObject) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	defer obj.Close()
	a, ok := obj.(*ndslab.Array)
	if !ok || n > maxCoordinates || !slices.Contains([]nd.Kind{nd.Int, nd.Uint, nd.Float}, a.Type().Kind) ||
		!slices.Equal(a.Shape(), nd.Shape{n}) && !slices.Equal(a.Shape(), nd.Shape{n + 1}) {
		return none, nil
	}
	cells, err := a.Read(ctx, nil)
	if err != nil {
		return none, err
	}
	at, err := nd.Values[float64](cells)
	if err != nil {
		return none, err
	}
	if int64(len(at)) > n {
		for i := range n {
			at[i] = at[i]/2 + at[i+1]/2
		}
	}
	if at = at[:n]; !monotonic(at) {
		return none, nil
	}
	texts, err := textAttrs(ctx, a)
	return coordinate{labelOf(path.Base(name), texts), at}, err
}

func monotonic(at []float64) bool {
	for i, v := range at {
		if !(math.Abs(v) < 1e300) || i > 0 && (v == at[i-1] || v > at[i-1] != (at[1] > at[0])) {
			return false
		}
	}
	return true
}
