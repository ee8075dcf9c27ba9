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
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

func init() { verbs = append(verbs, stackVerb) }

func stackVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stack FILE... --path P -o DST",
		Short: "Make one array of the same dataset in many files",
		Long: `Make one array of the same dataset in many files, which lie along its first axis.
Images are cropped or padded about their centre to --shape. A pattern in quotes is expanded
here, with scan2 before scan10, so there is no limit to the number of files. With several
paths DST is a group, and --slice, --shape, --centre, --dtype and --chunks are for the first.`,
		Example: `  ndslab stack 'scans/*.h5' --path /reconstruction/object --shape 512,512 -o stack.npy
  ndslab stack 'scans/*.h5' --path /entry/data --slice 0 --path /entry/angle -o all.h5
  ndslab stack --files-from good.txt --path data --shape max --skip-bad -o all.h5/stack`,
	}
	var spec ndslab.StackSpec
	var stored ndslab.Spec
	f := cmd.Flags()
	paths := f.StringArray("path", nil, "the dataset's `path` in each file; repeat it for several")
	dst := f.StringP("output", "o", "", "the `location` to write")
	list := f.String("files-from", "", "read more names, one on each line, from this `file`, or - for standard input")
	f.StringVar(&spec.Index, "slice", "", "take these `indexes` of each file, such as 0 or ...,::2")
	f.Func("shape", "crop or pad to this `size`: ROWS,COLS, first or max", func(text string) error { return parseFit(text, &spec) })
	f.Func("centre", "crop about this `ROW,COL` of each image", into((*nd.Shape)(&spec.Centre), nd.ParseShape))
	decode := f.Bool("decode", false, "unpack the cells into floats, with NaN for missing ones")
	f.BoolVar(&spec.SkipBad, "skip-bad", false, "leave zeros, or the missing value, for a bad file, list it, and go on")
	f.BoolVar(&spec.Decrypt, "decrypt", false, "use the key only to read, and write in the clear")
	specFlags(cmd, &stored)

	return verb(cmd, reports|writes|creates, func(ctx context.Context, c *call) error {
		if *dst == "" {
			return usage(cmd, errors.New("say where to write with -o"))
		}
		files, err := gatherFiles(c.args, *list)
		if err != nil {
			return err
		}
		spec.Type, c.opts.Decode = stored.Type, *decode
		if len(*paths) > 1 {
			return saveStacks(ctx, c, files, *paths, spec, *dst, stored)
		}
		stack, err := ndslab.NewStack(ctx, files, strings.Join(*paths, ""), spec, &c.opts)
		if err != nil {
			return err
		}
		report, err := stack.Save(ctx, *dst, stored)
		if err != nil {
			return err
		}
		if summary := reportStack(c, stack, report, *dst); c.json {
			return c.printJSON(summary)
		}
		return nil
	})
}

// saveStacks stacks the first path as spec says, and the others whole.
func saveStacks(ctx context.Context, c *call, files, paths []string, spec ndslab.StackSpec, dst string, stored ndslab.Spec) error {
	var stacks []*ndslab.Stack
	for _, p := range paths {
		stack, err := ndslab.NewStack(ctx, files, p, spec, &c.opts)
		if err != nil {
			return err
		}
		stacks, files = append(stacks, stack), stack.Files()
		spec = ndslab.StackSpec{SkipBad: spec.SkipBad}
	}
	reports, err := ndslab.SaveStacks(ctx, stacks, dst, stored)
	if err != nil {
		return err
	}
	summaries := map[string]any{}
	for i, p := range paths {
		summaries[p] = reportStack(c, stacks[i], reports[i], storage.Redact(dst)+"/"+path.Base(p))
	}
	if c.json {
		return c.printJSON(summaries)
	}
	return nil
}

func parseFit(text string, spec *ndslab.StackSpec) error {
	if fit, ok := map[string]ndslab.Fit{"first": ndslab.FitFirst, "max": ndslab.FitMax}[strings.ToLower(text)]; ok {
		spec.Fit = fit
		return nil
	}
	shape, err := nd.ParseShape(text)
	if err != nil || len(shape) != 2 || shape.Cells() == 0 {
		return errors.New("write ROWS,COLS, first or max")
	}
	spec.Rows, spec.Cols = shape[0], shape[1]
	return nil
}

// gatherFiles adds to the arguments the names in a list.
func gatherFiles(args []string, list string) (files []string, err error) {
	files = slices.Clone(args)
	if list == "" {
		return files, nil
	}
	in := os.Stdin
	if list != "-" {
		if in, err = os.Open(list); err != nil {
			return nil, err
		}
		defer in.Close()
	}
	content, err := io.ReadAll(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	for _, line := range strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if name := strings.Trim(strings.TrimSpace(line), `"`); name != "" {
			files = append(files, name)
		}
	}
	return files, err
}

// reportStack tells people how a stack went, and returns that for JSON.
func reportStack(c *call, stack *ndslab.Stack, report ndslab.StackReport, dst string) map[string]any {
	type badFile struct {
		Index int  `json:"index"`
		File  text `json:"file"`
		Error text `json:"error"`
	}
	bad := []badFile{}
	c.bar.clear()
	for _, b := range report.Bad {
		bad = append(bad, badFile{b.Index, text(b.File), problem(b.Err)})
		warn(fmt.Errorf("file %d is left blank: %w", b.Index, b.Err))
	}
	shape, seconds := stack.Shape(), report.Elapsed.Seconds()
	if c.json {
		return map[string]any{"shape": shape, "dtype": stack.Type().String(), "bytes": report.Bytes, "seconds": seconds, "bad": bad}
	}
	c.println(fmt.Sprintf("%s: %v %v from %s (%d bad), %s in %.2f s",
		storage.Redact(dst), shape, stack.Type(), count(int(shape[0]), "file"), len(bad), size(report.Bytes), seconds))
	return nil
}
