package netcdf

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	meant "github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// variable is a dataset with named axes, as long as its dimensions are.
type variable struct {
	format.Dataset
	info    format.Info
	attrs   attrs
	renamed bool
	padding nd.Array // the cells beyond the stored ones
}

func (v *view) variable(ctx context.Context, d format.Dataset, at string) (format.Object, error) {
	a, err := v.attrsAt(ctx, d, at)
	if err != nil {
		return nil, err
	} else if a.isBareDimension() {
		return nil, format.Markf(format.ErrNoObject, "this is a netCDF dimension, and has no values")
	}
	info := *d.Info()
	scales, err := v.scalesOf(ctx, a, at, len(info.Shape))
	if err != nil {
		return nil, err
	}
	info.Shape, info.Dims = slices.Clone(info.Shape), make([]string, len(scales))
	copy(info.Dims, d.Info().Dims)
	for axis, scale := range scales {
		if scale != "" {
			n, err := v.length(ctx, scale)
			if err != nil {
				return nil, err
			}
			info.Dims[axis], info.Shape[axis] = path.Base(scale), max(info.Shape[axis], n)
		} else if info.Dims[axis] == "" {
			info.Dims[axis] = phonyName(info.Shape, axis)
		}
	}
	return &variable{Dataset: d, info: info, attrs: a, renamed: strings.HasPrefix(path.Base(at), renamed), padding: padding(&info, a)}, nil
}

// Apart reports whether an object of a view has another name, or more cells, than the dataset that it shows.
func Apart(o format.Object) bool {
	v, ok := o.(*variable)
	return ok && (v.renamed || !slices.Equal(v.info.Shape, v.Dataset.Info().Shape))
}

// phonyName names an axis that has no scale, so that axes of one name have one length.
func phonyName(shape nd.Shape, axis int) string {
	if slices.Contains(shape[:axis], shape[axis]) {
		return fmt.Sprintf("phony_dim_%d_%d", shape[axis], axis)
	}
	return fmt.Sprintf("phony_dim_%d", shape[axis])
}

func padding(info *format.Info, a attrs) nd.Array {
	if value, err := a.get(fillAttr); err == nil {
		if value, single := value.Refit(nil); single {
			if fill, err := value.Convert(info.Type); err == nil {
				return fill
			}
		}
	}
	if fill, ok := meant.DefaultFill(info.Type); ok && info.Fill.Type.Kind == nd.Invalid {
		return fill
	}
	return info.Fill
}

func (v *variable) Info() *format.Info { return &v.info }

func (v *variable) Attrs(context.Context) ([]format.Attr, error) { return v.attrs.shown(), nil }

func (v *variable) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	stored := v.Dataset.Info().Shape.Box()
	if at, from, ok := sel.Clip(stored); ok {
		if err := p.Include(at, from, v.Dataset, ""); err != nil {
			return err
		}
	}
	for _, beyond := range v.info.Shape.Box().Subtract(stored) {
		if at, _, ok := sel.Clip(beyond); ok {
			if err := p.Fill(at, v.padding); err != nil {
				return err
			}
		}
	}
	return nil
}
