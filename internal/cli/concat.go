package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/ops/join"
)

func init() { verbs = append(verbs, concatVerb) }

func concatVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "concat FILE... --along DIM -o DST",
		Short: "Join files along an axis that they have",
		Long: `Join files along an axis that they have, whole or not at all.
Along a named dimension, the files are ordered by its coordinate, each array that has the
dimension is joined, and the others must agree. Along an axis's number, one array is joined
in the order given. Packing and time units that differ are reconciled.`,
		Example: `  ndslab concat 'day*.nc' --along time -o year.zarr
  ndslab concat day366.nc --along time -o year.zarr --append
  ndslab concat 'run_*.h5' --path /entry/data --along 0 -o run.h5/data`,
	}
	var spec ndslab.ConcatSpec
	var stored ndslab.CopySpec
	f := cmd.Flags()
	along := f.String("along", "", "the `dimension` to join along, or an axis's number")
	f.StringVar(&spec.Path, "path", "", "the `path` of the array or group in each file")
	dst := f.StringP("output", "o", "", "the `location` to write")
	list := f.String("files-from", "", "read more names, one on each line, from this `file`, or - for standard input")
	appends := f.Bool("append", false, "add the files to the end of an earlier result")
	virtual := f.Bool("virtual", false, "write HDF5 virtual datasets, which take their cells from the files")
	copySpecFlags(cmd, &stored)
	f.StringArrayVar(&stored.Include, "include", nil, "write only the members with this `name`, path or pattern, and their coordinates")
	f.StringArrayVar(&stored.Exclude, "exclude", nil, "leave out the members with this `name`, path or pattern")
	f.BoolVar(&stored.NoAttrs, "no-attrs", false, "leave out the attributes")
	f.BoolVar(&stored.Decrypt, "decrypt", false, "use the key only to read, and write in the clear")

	return verb(cmd, writes|creates, func(ctx context.Context, c *call) error {
		if *dst == "" || *along == "" {
			return usage(cmd, errors.New("say what to join along with --along, and where to write with -o"))
		}
		files, err := gatherFiles(c.args, *list)
		if err != nil {
			return err
		}
		if spec.Axis, err = strconv.Atoi(*along); err != nil {
			spec.Dim = *along
		}
		c.opts.Workers = join.Workers(ctx, locate.Options(c.opts))
		storing := []string{"dtype", "chunks", "shards", "codec", "set", "include", "exclude", "no-attrs", "decrypt"}
		switch {
		case *appends:
			if err := refuseFlags(cmd, "--append keeps the result as it was made", append(storing, "overwrite", "to", "virtual")); err != nil {
				return err
			}
			return ndslab.AppendConcat(ctx, files, *dst, spec, &c.opts)
		case *virtual:
			if err := refuseFlags(cmd, "--virtual leaves the cells as they are", storing); err != nil {
				return err
			}
			return ndslab.VirtualConcat(ctx, files, *dst, spec, &c.opts)
		}
		joined, err := ndslab.Concat(ctx, files, spec, &c.opts)
		if err != nil {
			return err
		}
		defer joined.Close()
		_, err = ndslab.CopyConcat(ctx, joined, *dst, stored, &c.opts)
		return err
	})
}

// refuseFlags fails, for a reason, if any of some flags is given.
func refuseFlags(cmd *cobra.Command, reason string, names []string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return usage(cmd, fmt.Errorf("%s, and takes no --%s", reason, name))
		}
	}
	return nil
}
