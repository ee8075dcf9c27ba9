package ndslab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// fileAttr starts the name of an attribute that holds the bytes of a file, for
// which the format had no place. The file's name follows.
const fileAttr = "NDSLAB_FILE:"

func fileIn(a format.Attr) (format.Attachment, bool) {
	name, ok := strings.CutPrefix(a.Name, fileAttr)
	if !ok || a.Err != nil || !a.Value.Type.Equal(nd.Uint8) || len(a.Value.Shape) != 1 {
		return format.Attachment{}, false
	}
	return format.Attachment{Name: name, Open: func(context.Context) (storage.Reader, error) {
		data, err := nd.Values[uint8](a.Value)
		return heldFile(data), err
	}}, true
}

// heldFile is a file in memory.
type heldFile []byte

func (h heldFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	if offset < 0 || offset+int64(len(p)) > h.Size() {
		return storage.PastEnd(len(p), offset)
	}
	copy(p, h[offset:])
	return nil
}

func (h heldFile) Size() int64   { return int64(len(h)) }
func (heldFile) Version() string { return "" }
func (heldFile) Close() error    { return nil }

// files lists the files that go with an object, in its folder or in its attributes.
func (o *object) files(ctx context.Context) ([]format.Attachment, error) {
	return ask(o, func() ([]format.Attachment, error) {
		files, err := o.container.Attachments(ctx, o.path)
		if err != nil {
			return nil, err
		}
		attrs, err := o.stored.Attrs(ctx)
		for _, a := range attrs {
			file, ok := fileIn(a)
			if ok && !slices.ContainsFunc(files, func(f format.Attachment) bool { return f.Name == file.Name }) {
				files = append(files, file)
			}
		}
		return files, unlessDamage(err)
	})
}

// copyFiles copies the files that go with an object, whose members are given.
func (c *copier) copyFiles(ctx context.Context, from *object, to string, members []format.Link) error {
	if c.spec.Slice != "" || c.spec.Field != "" {
		return nil
	}
	files, err := from.files(ctx)
	if err != nil {
		return c.lose(ctx, Damage{Path: from.path, Err: err})
	}
	for _, file := range files {
		if c.choice.skips(memberPath(from.path, file.Name)) {
			continue
		}
		if err := c.copyFile(ctx, file, to, members); err != nil {
			if err := c.lose(ctx, Damage{Path: from.path, Err: from.fail(fmt.Errorf("its file %q: %w", file.Name, err))}); err != nil {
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
		if err := c.tx.tx.Attach(ctx, to, file); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	// Attributes stay in memory until the commit.
	if most := min(c.tx.options.Memory/8, 64<<20); c.heldBytes+r.Size() > most {
		return format.Markf(ErrLimit, "%s keeps files in attributes, at most %d bytes in all, and this has %d; exclude it", c.tx.target.Format.Name(), most, r.Size())
	}
	data := make([]byte, r.Size())
	if len(data) > 0 {
		if err := r.ReadAt(ctx, data, 0); err != nil {
			return err
		}
	}
	c.heldBytes += r.Size()
	err = c.tx.tx.SetAttrs(ctx, to, []format.Attr{{Name: fileAttr + file.Name, Value: nd.Wrap(nd.Uint8, nd.Shape{r.Size()}, data)}})
	if c.spec.NoAttrs && errors.Is(err, errors.ErrUnsupported) { // the cells alone are wanted
		return nil
	}
	return withoutAttrsHint(err)
}

func (d *differ) files(ctx context.Context, where string, pair [2]Object) (err error) {
	var files [2][]format.Attachment
	for i, obj := range pair {
		if files[i], err = obj.base().files(ctx); err != nil {
			return err
		}
	}
	return matched(files, func(f format.Attachment) string { return f.Name }, func(file [2]format.Attachment) error {
		if same, err := sameBytes(ctx, file); err != nil {
			return pair[0].base().fail(fmt.Errorf("comparing its file %q: %w", file[0].Name, err))
		} else if !same {
			return d.say(where, "file %q differs", file[0].Name)
		}
		return nil
	}, func(name, side string) error { return d.say(where, "file %q is only in the %s", name, side) })
}

func sameBytes(ctx context.Context, files [2]format.Attachment) (_ bool, err error) {
	const block = 256 << 10
	var readers [2]storage.Reader
	var blocks [2][]byte
	for i, file := range files {
		if readers[i], err = file.Open(ctx); err != nil {
			return false, err
		}
		defer readers[i].Close()
		blocks[i] = make([]byte, min(readers[i].Size(), block))
	}
	size := readers[0].Size()
	same := size == readers[1].Size()
	for at := int64(0); same && at < size; at += block {
		for i, r := range readers {
			blocks[i] = blocks[i][:min(block, size-at)]
			if err := r.ReadAt(ctx, blocks[i], at); err != nil {
				return false, err
			}
		}
		same = bytes.Equal(blocks[0], blocks[1])
	}
	return same, nil
}
