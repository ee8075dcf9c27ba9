package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab/internal/render"
)

func init() { verbs = append(verbs, catVerb) }

var arrayFormats = map[string]string{".json": "json", ".csv": "csv", ".npy": "npy", ".raw": "raw", ".bin": "raw"}

func catVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cat LOC",
		Short:   "Write an array's values, whatever its size",
		Example: "  ndslab cat scan.h5/entry/data --slice 0,:4,:4\n  ndslab cat run.zarr/temp --slice ::10 -o temp.npy",
		Args:    takes(1),
	}
	var cells selection
	var how render.Options
	cells.flags(cmd)
	cmd.Flags().StringVar(&how.Format, "format", "", "text, json, csv, npy or raw (default: by the file's extension, or text)")
	cmd.Flags().BoolVar(&how.RawText, "raw-text", false, "in CSV, do not guard text that a spreadsheet would run as a formula")
	file := cmd.Flags().StringP("output", "o", "", "write to this `file`")

	return verb(cmd, reports|writes, func(ctx context.Context, c *call) error {
		a, err := cells.open(ctx, c)
		if err != nil {
			return err
		}
		defer a.Close()
		if how.Format, err = c.outputFormat(*file, how.Format, arrayFormats); err != nil {
			return err
		}
		return c.writeTo(ctx, *file, func(out *output) error {
			how.Terminal, how.Workers = out.terminal, c.opts.Workers
			stream, err := render.NewStream(out, a.Type(), a.Shape(), how)
			if err != nil {
				return err
			}
			for block, err := range a.Blocks(ctx, stream.Type) {
				if err == nil {
					err = stream.Write(ctx, block.Cells)
				}
				if err != nil {
					return err
				}
			}
			return stream.End()
		})
	})
}
