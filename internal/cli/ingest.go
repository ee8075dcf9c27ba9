package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/internal/table"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
)

func init() { verbs = append(verbs, ingestVerb) }

func ingestVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ingest TABLE DST",
		Short: "Write the rows of a CSV, Parquet or Arrow table as a sparse array",
		Long: `Write the rows of a CSV, Parquet or Arrow table as a sparse array, whole or not at all.
TABLE may be a folder of Parquet files, or - for standard input.
The types of a CSV file's columns come from all of its rows.`,
		Example: `  ndslab ingest points.csv points.tdb --dims x,y --types v=float32,kind=enum
  ndslab ingest more.parquet points.tdb --append`,
		Args: takes(2),
	}
	var wanted ingestFlags
	wanted.add(cmd)
	return verb(cmd, reports|writes|creates, func(ctx context.Context, c *call) error {
		if wanted.spec.Append && c.opts.Overwrite {
			return usage(cmd, errors.New("give --append or --overwrite, not both"))
		}
		known, err := wanted.known(ctx, c)
		if err != nil {
			return err
		}
		options := table.Options{Memory: c.memory(), Workers: c.opts.Workers, Secret: c.opts.Key != nil, Known: known, Append: wanted.spec.Append, CSV: wanted.dialect}
		return c.withTable(ctx, options, func(t *table.Table) error {
			for _, note := range t.Notes {
				warn(errors.New(note))
			}
			rows, err := sparse.Ingest(ctx, c.args[1], t, wanted.specFor(t, known), &c.opts)
			if explained := t.Explain(err); explained != err { //nolint:errorlint // it is the same error or another
				return c.tableError(explained)
			} else if t.Err() != nil {
				return c.tableError(t.Err())
			} else if err != nil {
				return err
			}
			return c.reportIngest(ctx, rows)
		})
	})
}

func (c *call) tableError(err error) error {
	if c.args[0] == "-" {
		return fmt.Errorf("standard input: %w", err)
	}
	return fmt.Errorf("%s: %w", storage.Redact(c.args[0]), err)
}

// withTable opens the call's first argument as a table.
func (c *call) withTable(ctx context.Context, o table.Options, use func(*table.Table) error) error {
	opened := func(t *table.Table, err error) error {
		if err != nil {
			return c.tableError(err)
		}
		defer t.Close()
		return use(t)
	}
	if c.args[0] == "-" {
		return opened(table.OpenPipe(ctx, os.Stdin, o))
	}
	if info, err := os.Stat(c.args[0]); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		pipe, err := os.Open(c.args[0])
		if err != nil {
			return err
		}
		defer pipe.Close()
		return opened(table.OpenPipe(ctx, pipe, o))
	}
	store, name, err := storage.Open(ctx, c.args[0], c.opts.StorageOptions)
	if err != nil {
		return err
	}
	info, err := store.Stat(ctx, name)
	if err != nil {
		return err
	}
	if info.Dir {
		return opened(openTableFolder(ctx, store, name, o))
	}
	return opened(openTableFile(ctx, store, name, o))
}

var digitRun = lazy.Regexp(`\d+`)

// openTableFolder joins a folder's files, but for those that Spark and Arrow also leave out.
func openTableFolder(ctx context.Context, store storage.Store, dir string, o table.Options) (*table.Table, error) {
	entries, err := store.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		switch {
		case strings.HasPrefix(e.Name, "_") || strings.HasPrefix(e.Name, "."):
		case e.Dir:
			return nil, fmt.Errorf("it holds the folder %q, whose name may stand for a column; only a folder of files can be read", e.Name)
		default:
			names = append(names, e.Name)
		}
	}
	padded := func(name string) string { // so that part.2 comes before part.10
		return digitRun().ReplaceAllStringFunc(name, func(run string) string { return fmt.Sprintf("%020s", run) })
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(padded(a), padded(b)) })
	return table.Join(names, func(name string) (*table.Table, error) { return openTableFile(ctx, store, path.Join(dir, name), o) })
}

func openTableFile(ctx context.Context, store storage.Store, name string, o table.Options) (*table.Table, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	if store.Traits().Requests > 0 {
		file = storage.ReadAhead(file, min(o.Memory/8, 16<<20))
	}
	t, err := table.Open(ctx, io.NewSectionReader(readerAt{ctx, file}, 0, file.Size()), o)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	t.Closer = file
	return t, nil
}

type readerAt struct {
	ctx  context.Context
	from storage.Reader
}

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.from.ReadAt(r.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *call) sparseSchema(ctx context.Context, location string) (sparse.Schema, error) {
	a, err := sparse.Open(ctx, location, &c.opts)
	if err != nil {
		return sparse.Schema{}, err
	}
	defer a.Close()
	return a.Schema(ctx)
}

// reportIngest shows the columns' types, so that what was inferred is seen.
func (c *call) reportIngest(ctx context.Context, rows int64) error {
	schema, err := c.sparseSchema(ctx, c.args[1])
	if err != nil { // the cells are written, so this must not look like a failure to try again
		warn(err)
	}
	var columns []column
	var words []string
	for _, f := range slices.Concat(schema.Dims, schema.Attrs) {
		columns = append(columns, column{Name: text(f.Name), Type: text(f.TypeName()), Codec: text(f.Codec)})
		words = append(words, f.Name+": "+f.TypeName())
	}
	if c.json {
		return c.printJSON(map[string]any{"cells": rows, "columns": columns})
	}
	rank := len(schema.Dims)
	c.println(fmt.Sprintf("wrote %s: (%s) -> (%s)", count(int(rows), "cell"), strings.Join(words[:rank], ", "), strings.Join(words[rank:], ", ")))
	return nil
}
