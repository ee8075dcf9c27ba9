package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/nd"
)

// call is one run of a verb: its arguments, and the flags that verbs share.
type call struct {
	args []string
	opts ndslab.Options
	json bool
	bar  progressBar
}

// What a verb does, beyond reading, which decides the shared flags that it has.
type traits uint8

const (
	reports traits = 1 << iota // --json
	writes                     // --overwrite
	creates                    // --to
)

// verb gives a command the shared flags, progress and completion, and makes run its action.
func verb(cmd *cobra.Command, has traits, run func(context.Context, *call) error) *cobra.Command {
	c, f := new(call), cmd.Flags()
	f.SortFlags = false
	if has&reports != 0 {
		f.BoolVar(&c.json, "json", false, "write the result as JSON")
	}
	if has&writes != 0 {
		f.BoolVar(&c.opts.Overwrite, "overwrite", false, "replace the destination if it exists")
	}
	if has&creates != 0 {
		f.StringVar(&c.opts.Format, "to", "", "the `format` of a new container: hdf5, netcdf, tiledb, zarr or npy (default: by its extension)")
	}
	f.Func("memory", "the memory budget, a `size` such as 512MiB (default 1GiB)", into(&c.opts.Memory, parseSize))
	f.IntVar(&c.opts.Workers, "workers", 0, "use at most `n` cores (default: all)")
	f.Func("at", "see TileDB arrays as they were at this `time`: milliseconds, or 2025-06-30T12:00:00Z", into(&c.opts.At, locate.ParseTime))
	f.Func("key-file", "the `file` that holds a TileDB key (default: $NDSLAB_KEY)", into(&c.opts.Key, readKey))
	f.StringToStringVar(&c.opts.StorageOptions, "storage", nil, "a remote store's `name=value` setting")
	f.Lookup("storage").DefValue = ""
	f.BoolVar(&c.opts.FillMissing, "fill-missing", false, "read missing sources of HDF5 virtual datasets as fill values")
	f.StringArrayVar(&c.opts.ExternalDirs, "external-dir", nil, "allow HDF5 raw external storage beneath this `folder` too")
	switch cmd.Name() {
	case "stats", "plot", "reduce":
		f.BoolVar(&c.opts.Raw, "raw", false, "go by the cells as stored, and not by scale_factor, _FillValue and the like")
	case "cat", "copy", "diff":
		f.BoolVar(&c.opts.Decode, "decode", false, "apply scale_factor, _FillValue and the like: floats, with NaN for missing cells")
	}

	cmd.ValidArgsFunction = completeLocation
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for name := range c.opts.StorageOptions {
			if secret().MatchString(name) {
				return fmt.Errorf("others can read a command line, so --storage takes no %s; use --key-file, or the store's own variables and files", name)
			}
		}
		if key := os.Getenv("NDSLAB_KEY"); key != "" && c.opts.Key == nil {
			c.opts.Key = []byte(key)
		}
		paceCollector(cmp.Or(c.opts.Memory, exec.DefaultMemory()))
		exec.ShedIdleCode()
		c.args, c.opts.Decode = args, c.opts.Decode || cmd.Name() == "plot" && !c.opts.Raw
		if output := f.Lookup("output"); output != nil {
			if err := c.spareSources(cmd.Context(), output.Value.String()); err != nil {
				return err
			}
		}
		defer c.bar.clear()
		return run(c.bar.attach(cmd.Context()), c)
	}
	return cmd
}

// secret matches the names of storage options whose values others must not see.
var secret = lazy.Regexp(`(?i)^key$|encryption_key|secret|token|password|^header\.`)

// into makes a flag's action of a parser.
func into[T any](value *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*value, err = parse(text)
		return err
	}
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64/2 {
		return 0, errors.New("write a size like 512MiB or 4GiB")
	}
	return int64(n), nil
}

// readKey drops the line ending that an editor puts after a key, but no byte of the key itself.
func readKey(file string) ([]byte, error) {
	const length = 32
	key, err := os.ReadFile(file)
	if len(key) > length && len(bytes.Trim(key[length:], "\r\n")) == 0 {
		key = key[:length]
	}
	return key, err
}

// selection is the flags that pick cells from an array.
type selection struct{ slice, field string }

func (s *selection) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.slice, "slice", "", "the cells to take, as Python `indexes`: 0:10,::2")
	cmd.Flags().StringVar(&s.field, "field", "", "the one attribute or record member to take, by `name`")
}

func (s *selection) open(ctx context.Context, c *call) (*ndslab.Array, error) {
	whole, err := ndslab.OpenArray(ctx, c.args[0], &c.opts)
	if err != nil {
		return nil, err
	}
	defer whole.Close()
	return whole.Select(s.field, s.slice)
}

// specFlags adds the flags that say how to store an array.
func specFlags(cmd *cobra.Command, spec *ndslab.Spec) {
	f := cmd.Flags()
	f.Func("dtype", "convert values to this `type`, such as float32 or complex64", into(&spec.Type, nd.ParseType))
	f.Func("chunks", "the `shape` of a chunk, such as 1,256,256", into(&spec.Chunks, nd.ParseShape))
	f.Func("shards", "the `shape` of a Zarr shard", into(&spec.Shards, nd.ParseShape))
	f.StringVar(&spec.Codec, "codec", "", "the `chain` to encode with, such as shuffle,gzip:4 or zstd:3 or none")
	f.StringToStringVar(&spec.Settings, "set", nil, "a `name=value` setting of the destination's format")
	f.Lookup("set").DefValue = ""
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// count writes a number of things: "1 file", "1,200 files".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(humanize.Comma(int64(n)), " ", noun)
}

// paceCollector keeps garbage from piling up beyond a budget.
func paceCollector(budget int64) {
	const runtimeShare = 12 << 20
	ballast := min(budget/16, 16<<20)
	exec.AddBallast(ballast)
	debug.SetMemoryLimit(budget + runtimeShare + ballast)
}
