package netcdf

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// noID stands for a dimension that has no number yet. It sorts last.
const noID = math.MaxInt64

// item is what netCDF's books say, or are to say, of an object.
type item struct {
	node format.Node
	kind format.Kind

	// These are of an array.
	cells   format.Dataset
	axes    []axis
	bare    bool    // it is a dimension with no coordinates
	id      int64   // its place among the dimensions, if it is one
	stored  attrs   // the books as the file has them
	numbers []int64 // of the dimensions of its axes, as the books give them

	// These are of an object that the change makes.
	fresh    bool
	put      bool        // it has been given its name
	named    bool        // the caller has named its axes
	copied   bool        // it copies a netCDF-4 variable, whatever that holds
	masked   bool        // its nulls are stored as the fill value
	implied  attrs       // what it gets unless the change sets attributes of those names
	replaces format.Node // see [format.Draft]

	placement
}

// axis is one axis of a variable. One that says nothing has no dimension.
type axis struct {
	own   bool   // the variable is the dimension
	name  string // of the dimension
	home  string // the path of the dimension's group, if that is known
	scale *item
}

// isScale reports whether the item is a dimension.
func (it *item) isScale() bool { return len(it.axes) > 0 && it.axes[0].own }

func (it *item) unlimited(axis int) bool {
	most := it.cells.Info().MaxShape
	return most == nil || most[axis] == nd.Unlimited
}

// bookNames are the attributes that tie variables to dimensions.
var bookNames = []string{classAttr, nameAttr, idAttr, coordinatesAttr, scalesAttr, usersAttr}

// describe finds the item of a node. A stored array that is damaged has no axes.
func (t *tx) describe(ctx context.Context, n format.Node) (*item, error) {
	if it := t.items[n]; it != nil {
		return it, nil
	}
	it := &item{node: n, kind: n.Kind(), id: noID}
	if it.kind == format.ArrayKind {
		stored, err := n.Stored(ctx)
		if d, ok := stored.(format.Dataset); ok && err == nil {
			it.cells, it.axes = d, make([]axis, len(d.Info().Shape))
			it.stored, err = t.hdf5.StoredAttrs(ctx, n, classAttr, nameAttr, idAttr, coordinatesAttr, scalesAttr)
		}
		if format.UnlessDamage(err) != nil {
			return nil, err
		}
		for _, a := range it.stored {
			if format.UnlessDamage(a.Err) != nil {
				return nil, a.Err
			}
		}
		it.absorb(it.stored)
	}
	t.items[n] = it
	return it, nil
}

// absorb learns an array's dimensions from the attributes that give them.
func (it *item) absorb(a attrs) {
	if len(it.axes) == 0 {
		return
	}
	scales, _ := a.scales(len(it.axes)) // if they are damaged, the axes have none
	for i, scale := range scales {
		if scale != "" {
			it.axes[i] = axis{name: path.Base(scale), home: path.Dir(scale)}
		}
	}
	if numbers := values[int64](a, coordinatesAttr); len(numbers) == len(it.axes) {
		it.numbers = numbers
	}
	if a.isScale() {
		it.axes[0], it.bare = axis{own: true}, a.isBareDimension()
		if id := values[int64](a, idAttr); len(id) == 1 {
			it.id = id[0]
		}
	}
}

// prepareAttrs is Prepare for attributes. The books are not stored as they are
// given: those of a new array, as of a copy, only say which dimensions it has.
func (t *tx) prepareAttrs(ctx context.Context, c *format.Change) error {
	it, err := t.describe(ctx, c.Node)
	if err != nil {
		return err
	}
	var books, others attrs
	for _, a := range c.Attrs {
		if it.kind == format.ArrayKind && it.reserves(a.Name, c.Attrs) {
			if books = append(books, a); !it.fresh || c.Op == format.RemoveAttrs {
				return format.Unsupportedf("netCDF keeps its dimensions in the attribute %q, which cannot be changed", a.Name)
			}
			continue
		}
		if c.Op == format.SetAttrs {
			if a, err = it.adapt(a); err != nil {
				return fmt.Errorf("attribute %q: %w", a.Name, err)
			}
			t.enhanced = t.enhanced || a.Value.Type.Kind != nd.Bytes && !isClassic(a.Value.Type)
		}
		others = append(others, a)
	}
	c.Attrs = others
	if err := t.Tx.Prepare(ctx, c); err != nil {
		return err
	}
	if !it.named {
		it.absorb(books)
	}
	return nil
}

// reserves reports whether an attribute, which comes with others, is a part of an array's books.
func (it *item) reserves(name string, others attrs) bool {
	if name == classAttr || name == nameAttr {
		return others.isScale() || it.isScale()
	}
	return slices.Contains(bookNames, name)
}
