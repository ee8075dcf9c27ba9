package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/picture"
	"github.com/ndslab/ndslab/internal/render"
)

func init() { verbs = append(verbs, plotVerb) }

func plotVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot LOC [-o FILE.png]",
		Short: "Draw an array, whatever its size",
		Long: `Draw a line for one axis, and a heat map for two, or for the middle plane of more.
Complex numbers show as amplitude and phase, and a sparse array as the density of its cells.
A NeXus group or a netCDF variable is drawn with its coordinates. With no -o, it draws on the terminal.`,
		Example: "  ndslab plot scan.h5/entry/data --slice 7 --log -o frame.png",
		Args:    takes(1),
	}
	var cells selection
	var scale picture.Scale
	cells.flags(cmd)
	f := cmd.Flags()
	file := f.StringP("output", "o", "", "the PNG `file` to write")
	f.BoolVar(&scale.Log, "log", false, "use a logarithmic scale")
	f.Func("min", "the `value` at the low end of the scale (default: a map's 0.5th percentile)", into(&scale.Min, parseLimit))
	f.Func("max", "the `value` at the high end (default: a map's 99.5th percentile, or its highest peak)", into(&scale.Max, parseLimit))

	return verb(cmd, writes, func(ctx context.Context, c *call) error {
		onTerminal := *file == "" && isTerminal(os.Stdout)
		if !onTerminal && *file != "-" && !strings.EqualFold(path.Ext(*file), ".png") {
			return usage(cmd, errors.New("name a .png file with -o"))
		}
		return c.writeTo(ctx, *file, func(out *output) error {
			p, err := cells.picture(ctx, c)
			if err != nil {
				return err
			}
			if !onTerminal {
				return p.WritePNG(out, scale)
			}
			cols, rows, _ := term.GetSize(int(os.Stdout.Fd())) // one that has no size gets the usual
			return p.WriteText(out, scale, cmp.Or(cols, 80), cmp.Or(rows, 24))
		})
	})
}

func parseLimit(text string) (*float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return nil, errors.New("write a number")
	}
	return &v, nil
}

func (s *selection) picture(ctx context.Context, c *call) (*picture.Picture, error) {
	obj, err := ndslab.Open(ctx, c.args[0], &c.opts)
	if err != nil {
		return nil, err
	}
	defer obj.Close()
	title := render.Safe(strings.TrimSpace(obj.String() + " " + s.field))
	if sparse, ok := obj.(*ndslab.Sparse); ok && *s == (selection{}) {
		return picture.Density(ctx, sparse, title)
	}
	subject, err := picture.Find(ctx, obj, s.field, s.slice, &c.opts)
	if err != nil {
		return nil, err
	}
	defer subject.Array.Close()
	if s.slice != "" {
		title += "[" + s.slice + "]"
	}
	return picture.Dense(ctx, subject, title)
}
