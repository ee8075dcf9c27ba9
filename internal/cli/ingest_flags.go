package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/ndslab/ndslab/internal/table"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

// ingestFlags is what a user states of a table, and of the array that it becomes.
type ingestFlags struct {
	spec                    sparse.Spec
	types, domains, extents map[string]string
	dialect                 table.Dialect
}

func (w *ingestFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringSliceVar(&w.spec.Dims, "dims", nil, "the columns that are coordinates, by their `names` (default: the rows' numbers)")
	f.BoolVar(&w.spec.Append, "append", false, "add the cells to an existing array")
	f.StringToStringVar(&w.types, "types", nil, "columns' types, as `name=type`: int32, float32, str, bytes, enum, datetime64[s]; end one with ? to allow nulls")
	f.StringToStringVar(&w.domains, "domain", nil, "the coordinates that a dimension allows, as `name=low:high` (default: nearly all)")
	f.StringToStringVar(&w.extents, "extent", nil, "the length of a dimension's space tiles, as `name=length`")
	for _, name := range []string{"types", "domain", "extent"} {
		f.Lookup(name).DefValue = ""
	}
	f.BoolVar(&w.spec.Schema.Duplicates, "duplicates", false, "let several cells have the same coordinates")
	f.IntVar(&w.spec.Schema.Capacity, "capacity", 0, "encode `n` cells together (default 10000)")
	f.Func("cell-order", "the `order` of stored cells: row, col or hilbert", into(&w.spec.Schema.CellOrder, oneOf("row", "col", "hilbert")))
	f.StringVar(&w.spec.Codec, "codec", "", "the `chain` to encode with, such as shuffle,zstd:3 or none")

	d := &w.dialect
	f.Func("separator", "CSV: the `character` between cells, or tab or space (default: found)", into(&d.Separator, parseSeparator))
	f.Func("decimal", "CSV: the decimal `mark`: point or comma (default: found)", into(&d.Decimal, oneOf("point", "comma")))
	f.Func("dates", "CSV: the `order` in 01/02/2024: dmy or mdy (default: found)", into(&d.Dates, oneOf("dmy", "mdy")))
	f.Func("encoding", "CSV: the `name` of its encoding, such as windows-1252 (default: UTF-8, or by its mark)", into(&d.Encoding, htmlindex.Get))
	f.IntVar(&d.HeaderLine, "header-line", 0, "CSV: the header is on line `n` (default: found)")
	f.StringSliceVar(&d.Names, "names", nil, "CSV: the columns' `names`, for a file with no header")
	f.BoolVar(&d.KeepTotal, "keep-total", false, "CSV: a last row that is labelled Total is a cell")
	f.StringArrayVar(&d.Nulls, "null", nil, "CSV: a `word` that means no value, beside NA, null and the empty cell")
}

func oneOf(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(words, text) {
			return "", fmt.Errorf("write one of %s", strings.Join(words, ", "))
		}
		return text, nil
	}
}

func parseSeparator(text string) (rune, error) {
	if r, ok := map[string]rune{"tab": '\t', `\t`: '\t', "space": ' '}[strings.ToLower(text)]; ok {
		return r, nil
	}
	if runes := []rune(text); len(runes) == 1 && !strings.ContainsAny(text, "\"\r\n") {
		return runes[0], nil
	}
	return 0, errors.New("write one character, or tab or space")
}

// known is the fields that are stated, the dimensions first, or those of the array to append to.
func (w *ingestFlags) known(ctx context.Context, c *call) (fields []sparse.Field, err error) {
	if w.spec.Dims = trimmed(w.spec.Dims); w.spec.Append {
		if len(w.types)+len(w.domains)+len(w.extents) > 0 {
			return nil, errors.New("an append keeps the array's schema, so takes no --types, --domain or --extent")
		}
		schema, err := c.sparseSchema(ctx, c.args[1])
		return slices.Concat(schema.Dims, schema.Attrs), err
	}
	for _, name := range w.spec.Dims {
		fields = append(fields, sparse.Field{Name: name})
	}
	state := func(flag string, values map[string]string, set func(*sparse.Field, string) error) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			name := strings.TrimSpace(key)
			at := slices.IndexFunc(fields, func(f sparse.Field) bool { return f.Name == name })
			if at < 0 {
				at, fields = len(fields), append(fields, sparse.Field{Name: name})
			}
			if fault := set(&fields[at], strings.TrimSpace(values[key])); fault != nil && err == nil {
				err = fmt.Errorf("--%s %s: %w", flag, name, fault)
			}
		}
	}
	state("types", w.types, setType)
	state("domain", w.domains, setDomain)
	state("extent", w.extents, func(f *sparse.Field, length string) error { f.Extent = length; return nil })
	return fields, err
}

func setType(f *sparse.Field, name string) (err error) {
	switch name, f.Nullable = strings.CutSuffix(name, "?"); name {
	case "":
	case "bytes":
		f.Type = sparse.Bytes
	case "enum":
		f.Labels, f.LabelType = []any{}, nd.Text
	default:
		f.Type, err = nd.ParseType(name)
	}
	return err
}

func setDomain(f *sparse.Field, ends string) error {
	r, err := parseRange(ends, true)
	f.Lo, f.Hi = r.Lo, r.Hi
	return err
}

// specFor states the fields of a new array, with its attributes in the table's order.
func (w *ingestFlags) specFor(t *table.Table, known []sparse.Field) sparse.Spec {
	spec := w.spec
	if spec.Append {
		return spec
	}
	rank := len(spec.Dims)
	spec.Schema.Dims, known = known[:rank], slices.Clone(known[rank:])
	for _, c := range t.Schema().Fields() {
		f := sparse.Field{Name: c.Name}
		if at := slices.IndexFunc(known, func(k sparse.Field) bool { return k.Name == c.Name }); at >= 0 {
			f = known[at]
			known = slices.Delete(known, at, at+1)
			f.Nullable = f.Nullable || c.Nullable && t.IsText()
		}
		if !slices.Contains(spec.Dims, c.Name) {
			spec.Schema.Attrs = append(spec.Schema.Attrs, f)
		}
	}
	spec.Schema.Attrs = append(spec.Schema.Attrs, known...) // so that Ingest says that the table lacks them
	return spec
}
