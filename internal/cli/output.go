package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/render"
	"github.com/ndslab/ndslab/storage"
)

// output is standard output, or a file that appears only when it is whole.
type output struct {
	io.Writer
	terminal bool
}

// writeTo calls write with the file, which may be a URL, or with standard output if it is "" or "-".
// The file may not lie in the container of the call's first argument.
func (c *call) writeTo(ctx context.Context, file string, write func(*output) error) error {
	if file == "" || file == "-" {
		out := &output{Writer: os.Stdout, terminal: isTerminal(os.Stdout)}
		c.bar.yieldTo(out)
		return write(out)
	}
	store, name, err := storage.Open(ctx, file, c.opts.StorageOptions)
	if err != nil {
		return err
	}
	if err := c.mayWrite(ctx, store, name); err != nil {
		return fmt.Errorf("%s: %w", storage.Redact(file), err)
	}
	w, err := store.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := write(&output{Writer: io.NewOffsetWriter(writerAt{ctx, w}, 0)}); err != nil {
		return err
	}
	return w.Commit(ctx, storage.Condition{Overwrite: c.opts.Overwrite})
}

// mayWrite refuses early what would be refused at the end, and a file that holds the source.
func (c *call) mayWrite(ctx context.Context, store storage.Store, name string) error {
	if _, err := store.Stat(ctx, name); err != nil {
		return nil //nolint:nilerr // it is missing, or creating it will say what is wrong
	}
	if !c.opts.Overwrite {
		return fmt.Errorf("%w; ask for --overwrite to replace it", fs.ErrExist)
	}
	from, source, err := storage.Open(ctx, c.args[0], c.opts.StorageOptions)
	if err != nil {
		return err
	}
	holds, err := storage.Within(ctx, from, source, store, name)
	if t, findErr := locate.Find(ctx, c.args[0], locate.Options(c.opts)); !holds && err == nil && findErr == nil {
		holds, err = storage.Within(ctx, store, name, t.Place.Store, t.Place.Name)
	}
	if holds {
		return errors.New("this holds the source, or a part of it; write to another name")
	}
	return err
}

type writerAt struct {
	ctx context.Context
	to  storage.Writer
}

func (w writerAt) WriteAt(p []byte, offset int64) (int, error) {
	if err := w.to.WriteAt(w.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// printJSON writes a verb's result.
func (c *call) printJSON(result any) error {
	c.bar.clear()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(result); err != nil {
		return err
	}
	_, err := os.Stdout.Write(render.SafeJSON(text.Bytes()))
	return err
}

// println writes a line, which may quote a file, to standard output.
func (c *call) println(text string) {
	c.bar.clear()
	fmt.Println(render.Safe(text))
}

// text is a name or a message in JSON, with bytes that are not UTF-8 kept.
type text string

func (t text) MarshalJSON() ([]byte, error) { return render.Quote(nil, string(t)), nil }

// problem is the message of an error that may be nil.
func problem(err error) text {
	if err == nil {
		return ""
	}
	return text(err.Error())
}
