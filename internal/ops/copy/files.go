package copy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/nd"
)

// copyFiles copies the files that go with an object, whose members are given.
func (c *copier) copyFiles(ctx context.Context, from *object.Handle, to string, members []format.Link) error {
	if c.spec.Slice != "" || c.spec.Field != "" {
		return nil
	}
	files, err := convention.FilesOf(ctx, from)
	if err != nil {
		return c.lose(ctx, object.Damage{Path: from.Name, Err: err})
	}
	for _, file := range files {
		if c.choice.skips(object.MemberPath(from.Name, file.Name)) {
			continue
		}
		if err := c.copyFile(ctx, file, to, members); err != nil {
			if err := c.lose(ctx, object.Damage{Path: from.Name, Err: from.Fail(fmt.Errorf("its file %q: %w", file.Name, err))}); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFile stores a file as a file if it can, and else in an attribute.
func (c *copier) copyFile(ctx context.Context, file format.Attachment, to string, members []format.Link) error {
	r, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	first, _, _ := strings.Cut(file.Name, "/")
	if !slices.ContainsFunc(members, func(l format.Link) bool { return strings.EqualFold(l.Name, first) }) {
		if err := c.tx.Attach(ctx, to, file); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	// Attributes stay in memory until the commit.
	if most := min(c.tx.Options.Memory/8, 64<<20); c.heldBytes+r.Size() > most {
		return format.Markf(object.ErrLimit, "%s keeps files in attributes, at most %d bytes in all, and this has %d; exclude it", c.tx.Target.Format.Name(), most, r.Size())
	}
	data := make([]byte, r.Size())
	if len(data) > 0 {
		if err := r.ReadAt(ctx, data, 0); err != nil {
			return err
		}
	}
	c.heldBytes += r.Size()
	err = c.tx.SetAttrs(ctx, to, []format.Attr{{Name: convention.FileAttr + file.Name, Value: nd.Wrap(nd.Uint8, nd.Shape{r.Size()}, data)}})
	if c.spec.NoAttrs && errors.Is(err, errors.ErrUnsupported) { // the cells alone are wanted
		return nil
	}
	return withoutAttrsHint(err)
}
