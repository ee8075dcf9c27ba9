// Package concat joins arrays, or groups of them, in many files along an axis that they
// have. The result is a container like any other, so all that reads one works on it.
package concat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/storage"
)

// Spec says what to join. The root package documents it.
type Spec struct {
	Path string
	Dim  string
	Axis int
}

// Name is what a joined object gives as its format.
const Name = "concat"

// Open joins files. It reads their metadata, their coordinate, and the arrays that
// must agree, and keeps as many of them open as there is room for.
func Open(ctx context.Context, files []string, spec Spec, opts *object.Options) (object.Object, error) {
	r, err := newRecipe(ctx, files, spec, opts)
	if err != nil {
		return nil, err
	}
	o := r.options
	o.Decode = opts != nil && opts.Decode
	return object.OpenTarget(ctx, locate.Unstored(r, r.label(), r.near, o), o)
}

// recipe is the format of one join. To open it is to survey the files as they now are.
type recipe struct {
	Spec
	files   []string
	options locate.Options
	near    format.Place // the first file
}

func newRecipe(ctx context.Context, files []string, spec Spec, opts *object.Options) (*recipe, error) {
	o, err := locate.Settle(opts)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, errors.New("there are no files to join")
	}
	if files, err = join.Expand(ctx, files, o); err != nil {
		return nil, err
	}
	first, err := locate.Find(ctx, files[0], o)
	o.Workers = join.Workers(ctx, o)
	o.Decode = false // the files are reconciled as they are stored
	return &recipe{Spec: spec, files: files, options: o, near: first.Place}, err
}

func (r *recipe) label() string {
	first, last := storage.Redact(r.files[0]), storage.Redact(r.files[len(r.files)-1])
	if len(r.files) == 1 {
		return fmt.Sprintf("concat(%s)", first)
	}
	return fmt.Sprintf("concat(%s to %s)", first, last)
}

func (r *recipe) Open(ctx context.Context, _ format.Place, opts format.Options) (format.Container, error) {
	now := *r
	now.options.At = opts.At
	c, err := now.survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.build(nil); err != nil {
		openFiles.drop(c.all)
		return nil, err
	}
	return c, nil
}

func (*recipe) Name() string         { return Name }
func (*recipe) Extensions() []string { return nil }

func (r *recipe) Capabilities() format.Capabilities {
	return format.Capabilities{History: !r.options.At.IsZero()}
}

var errReadOnly = format.Unsupportedf("joined files can only be read")

func (*recipe) Detect(context.Context, format.Place, bool) (bool, error) { return false, nil }

func (*recipe) Begin(context.Context, format.Place, format.Options) (format.Tx, error) {
	return nil, errReadOnly
}

func (*recipe) Join(context.Context, format.Place, format.Options, []byte) (format.Guest, error) {
	return nil, errReadOnly
}

func (*recipe) Dismiss(context.Context, format.Place, format.Options, []byte) error {
	return errReadOnly
}

func (*recipe) Vacuum(context.Context, format.Place, string, format.Options, time.Time) ([]string, error) {
	return nil, errReadOnly
}
