package diff

import (
	"bytes"
	"context"
	"fmt"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/storage"
)

func (d *differ) files(ctx context.Context, where string, pair [2]object.Object) (err error) {
	var files [2][]format.Attachment
	for i, obj := range pair {
		if files[i], err = convention.FilesOf(ctx, obj.Base()); err != nil {
			return err
		}
	}
	return matched(files, func(f format.Attachment) string { return f.Name }, func(file [2]format.Attachment) error {
		if same, err := sameBytes(ctx, file); err != nil {
			return pair[0].Base().Fail(fmt.Errorf("comparing its file %q: %w", file[0].Name, err))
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
