package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
		Long: `Make one array of the same dataset in many files: (files, leading axes, rows, cols).
Images are cropped or zero-padded about their centre to --shape. A pattern in quotes
is expanded here, in order of name, so there is no limit to the number of files.`,
		Example: `  ndslab stack 'scans/*.h5' --path /reconstruction/object --shape 512,512 -o stack.npy
  ndslab stack --files-from good.txt --path data --shape max --skip-bad -o all.h5/stack`,
	}
	var spec ndslab.StackSpec
	var stored ndslab.Spec
	f := cmd.Flags()
	dataset := f.String("path", "", "the dataset's `path` in each file")
	dst := f.StringP("output", "o", "", "the `location` to write")
	list := f.String("files-from", "", "read more names, one on each line, from this `file`, or - for standard input")
	f.Func("shape", "crop or pad to this `size`: ROWS,COLS, first or max", func(text string) error { return parseFit(text, &spec) })
	f.BoolVar(&spec.SkipBad, "skip-bad", false, "leave zeros for a bad file, list it, and go on")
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
		spec.Type = stored.Type
		stack, err := ndslab.NewStack(ctx, files, *dataset, spec, &c.opts)
		if err != nil {
			return err
		}
		report, err := stack.Save(ctx, *dst, stored)
		if err != nil {
			return err
		}
		return reportStack(c, stack, report, *dst)
	})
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

// gatherFiles expands the patterns among the arguments, and adds the names in a list.
func gatherFiles(args []string, list string) (files []string, err error) {
	for _, arg := range args {
		if _, err := os.Lstat(arg); err == nil || storage.Scheme(arg) != "" || !strings.ContainsAny(arg, "*?[") {
			files = append(files, arg)
			continue
		}
		matches, err := filepath.Glob(arg)
		before := len(files)
		for _, match := range matches { // as in a shell, which leaves out hidden files
			if !strings.HasPrefix(filepath.Base(match), ".") || strings.HasPrefix(filepath.Base(arg), ".") {
				files = append(files, match)
			}
		}
		if len(files) == before {
			return nil, errors.Join(fmt.Errorf("no file matches %s", arg), err)
		}
	}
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

func reportStack(c *call, stack *ndslab.Stack, report ndslab.StackReport, dst string) error {
	type badFile struct {
		Index int  `json:"index"`
		File  text `json:"file"`
		Error text `json:"error"`
	}
	bad := []badFile{}
	c.bar.clear()
	for _, b := range report.Bad {
		bad = append(bad, badFile{b.Index, text(b.File), problem(b.Err)})
		warn(fmt.Errorf("file %d is left as zeros: %w", b.Index, b.Err))
	}
	shape, seconds := stack.Shape(), report.Elapsed.Seconds()
	if c.json {
		return c.printJSON(map[string]any{"shape": shape, "dtype": stack.Type().String(), "bytes": report.Bytes, "seconds": seconds, "bad": bad})
	}
	c.println(fmt.Sprintf("%s: %v %v from %s (%d bad), %s in %.2f s",
		storage.Redact(dst), shape, stack.Type(), count(int(shape[0]), "file"), len(bad), size(report.Bytes), seconds))
	return nil
}
