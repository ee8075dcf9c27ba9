// Package cli is the ndslab command. Each verb has a file, and enrols itself.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/render"
)

// The exit codes.
const (
	exitOK          = 0
	exitFound       = 1 // the verb ran, and found differences or damage
	exitTrouble     = 2
	exitInterrupted = 130
)

// errFound ends a verb with exitFound. The verb has said what it found.
var errFound = errors.New("found")

// verbs makes the commands.
var verbs []func() *cobra.Command

// Main runs the command line, and returns the exit code.
func Main() int {
	exec.DelayCollector()
	go exec.DefaultMemory() // it reads several files, once, while the verbs are set up

	// The first signal lets a write clean up; a second one kills.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := &cobra.Command{
		Use:   "ndslab",
		Short: "Read, convert and query large arrays in HDF5, TileDB and Zarr",
		Long: `Read, convert and query large arrays in HDF5, TileDB and Zarr.

A location (LOC) is a path or URL that may go on inside its container:
scan.h5/entry/data, cells.tdb, s3://bucket/run.zarr/temp.

Exit codes: 0 done; 1 differences or damage found; 2 trouble; 130 interrupted.`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return usage(c, err) })
	for _, verb := range verbs {
		root.AddCommand(verb())
	}
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errFound):
		return exitFound
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "ndslab: interrupted")
		return exitInterrupted
	default:
		warn(err)
		return exitTrouble
	}
}

// release is the Python package's __version__ too, which a test checks.
const release = "0.1.0"

// version adds the commit to the release, if the build has recorded one.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%s+%.7s", release, setting.Value)
			}
		}
	}
	return release
}

// warn writes an error, which may quote a file, to standard error.
func warn(err error) {
	text := strings.TrimSpace(err.Error())
	if advice, ok := errors.AsType[format.Advice](err); ok {
		text += " (" + flagFor[advice.Option] + ")"
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = render.Safe(strings.TrimLeft(line, "\t"))
	}
	fmt.Fprintln(os.Stderr, "ndslab:", strings.Join(lines, "\n  "))
}

func usage(c *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nsee: %s --help", err, c.UseLine(), c.CommandPath())
}

// takes checks the number of arguments, and shows the usage if it is wrong.
func takes(n int) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if err := cobra.ExactArgs(n)(c, args); err != nil {
			return usage(c, err)
		}
		return nil
	}
}

// flagFor spells the options that the library's errors advise.
var flagFor = map[string]string{
	"type": "--dtype", "shape": "--shape R,C, first or max", "decrypt": "--decrypt",
	"no_attrs": "--no-attrs", "overwrite": "--overwrite", "format": "--to",
}
