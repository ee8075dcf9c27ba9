package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

func init() { verbs = append(verbs, copyVerb) }

func copyVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy SRC DST",
		Short: "Convert, rechunk or recompress an array or a whole tree",
		Long: `Convert, rechunk or recompress an array or a whole tree, whole or not at all.
Attributes, links, chunks and codec are kept unless told otherwise. In a tree, --dtype
applies to arrays of its kind but for coordinates, and --chunks to arrays with as many axes.`,
		Example: `  ndslab copy run.h5 run.zarr
  ndslab copy run.h5/frames series.h5/frames --chunks 4096,8,8 --codec shuffle,zstd:3
  ndslab copy run.h5 run.zarr --exclude 'raw_*' --exclude /entry/log
  ndslab copy year.nc north.zarr --slice lat=0:90 --chunks time=365
  ndslab copy damaged.h5 rescued.h5 --salvage`,
		Args: takes(2),
	}
	var spec ndslab.CopySpec
	var cells selection
	copySpecFlags(cmd, &spec)
	cells.flags(cmd)
	cmd.Flags().StringArrayVar(&spec.Include, "include", nil, "copy only the members with this `name`, path or pattern, and their coordinates")
	cmd.Flags().StringArrayVar(&spec.Exclude, "exclude", nil, "leave out the members with this `name`, path or pattern")
	cmd.Flags().BoolVar(&spec.NoAttrs, "no-attrs", false, "leave out the attributes")
	cmd.Flags().BoolVar(&spec.Salvage, "salvage", false, "fill damaged chunks, leave out what cannot be read, list both, and exit 1")
	cmd.Flags().BoolVar(&spec.Decrypt, "decrypt", false, "use the key only to read, and write in the clear")

	return verb(cmd, reports|writes|creates, func(ctx context.Context, c *call) error {
		spec.Slice, spec.Field = cells.slice, cells.field
		lost, err := ndslab.Copy(ctx, c.args[0], c.args[1], spec, &c.opts)
		if err != nil {
			return err
		}
		if err = reportDamage(c, lost); errors.Is(err, errFound) {
			warn(errors.New("the copy is written, but for " + count(len(lost), "damaged part") + ": chunks are filled, and the others left out"))
		}
		return err
	})
}

// copySpecFlags is specFlags with chunks that may go by dimension.
func copySpecFlags(cmd *cobra.Command, spec *ndslab.CopySpec) {
	specFlags(cmd, &spec.Spec)
	chunks := cmd.Flags().Lookup("chunks")
	chunks.Value, chunks.Usage = chunksFlag{chunks.Value, spec}, chunks.Usage+", or by dimension: time=365"
}

// chunksFlag takes lengths by dimension, and leaves a shape to the flag beneath.
type chunksFlag struct {
	flagValue
	spec *ndslab.CopySpec
}

type flagValue interface {
	String() string
	Set(string) error
	Type() string
}

func (f chunksFlag) Set(text string) error {
	if !strings.Contains(text, "=") {
		return f.flagValue.Set(text)
	}
	if f.spec.DimChunks == nil {
		f.spec.DimChunks = map[string]int64{}
	}
	for part := range strings.SplitSeq(text, ",") {
		name, length, _ := strings.Cut(part, "=")
		n, err := strconv.ParseInt(length, 10, 64)
		if err != nil {
			return errors.New("write lengths like time=365,lat=90")
		}
		f.spec.DimChunks[name] = n
	}
	return nil
}
