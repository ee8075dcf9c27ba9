package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/render"
)

func init() { verbs = append(verbs, lsVerb) }

func lsVerb() *cobra.Command {
	return verb(&cobra.Command{
		Use:     "ls LOC",
		Short:   "List a tree, with each array's shape, type, chunks, codec and size",
		Example: "  ndslab ls scan.h5\n  ndslab ls s3://bucket/run.zarr/raw --json",
		Args:    takes(1),
	}, reports, ls)
}

func ls(ctx context.Context, c *call) error {
	root, err := ndslab.Open(ctx, c.args[0], &c.opts)
	if err != nil {
		return err
	}
	defer root.Close()
	list, names := []summary{summarize(ctx, root)}, []string{root.String()}
	unreadable := 0
	if group, ok := root.(*ndslab.Group); ok {
		var stems []string // the lines that run down from each group above
		for e := range group.Walk(ctx) {
			if e.Err != nil {
				unreadable++
			}
			branch, stem := "├─ ", "│  "
			if e.Last {
				branch, stem = "└─ ", "   "
			}
			above := stems[:max(e.Depth-1, 0)]
			list, names = append(list, summarizeEntry(ctx, group, e)), append(names, strings.Join(above, "")+branch+e.Link.Name)
			stems = append(above, stem)
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if c.json {
		err = c.printJSON(list)
	} else {
		err = printTree(list, names)
	}
	if err == nil && unreadable > 0 {
		warn(fmt.Errorf("%s could not be read", count(unreadable, "object")))
		return errFound
	}
	return err
}

func summarizeEntry(ctx context.Context, root *ndslab.Group, e ndslab.Entry) (s summary) {
	switch {
	case e.Object != nil:
		s = summarize(ctx, e.Object)
	case e.Link.Kind == ndslab.SoftLink:
		s.Kind = "soft link"
	case e.Link.Kind == ndslab.ExternalLink:
		s.Kind = "external link"
	}
	s.Path, s.Target, s.File, s.SameAs = text(e.Path), text(e.Link.Target), text(e.Link.File), text(e.SameAs)
	if e.Err != nil {
		s.Error = problem(e.Err)
	} else if e.Link.Kind != ndslab.HardLink {
		s.Error = whyNowhere(ctx, root, e.Path)
	}
	return s
}

// whyNowhere says why a link leads nowhere. It is empty if the link does not, or may not be followed.
func whyNowhere(ctx context.Context, root *ndslab.Group, link string) text {
	target, err := root.Open(ctx, link)
	if err == nil {
		_ = target.Close() // it was only read
	}
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		return ""
	}
	return problem(err)
}

// columns is the cells of one line of the tree.
func (s summary) columns(name string) []string {
	if s.Kind == "group" && !strings.HasSuffix(name, "/") {
		name += "/"
	}
	target := "-> " + string(s.Target)
	if s.File != "" {
		target = "-> " + string(s.File) + ":" + string(s.Target)
	}
	isLink := s.File != "" || s.Target != ""
	switch {
	case s.Error != "" && isLink:
		return []string{name, target + "  ! leads nowhere: " + string(s.Error)}
	case s.Error != "":
		return []string{name, "! " + string(s.Error)}
	case s.SameAs != "":
		return []string{name, "= " + string(s.SameAs)}
	case isLink:
		return []string{name, target}
	case s.Kind == "type":
		return []string{name, shorten("type "+string(s.Type), 80)}
	case s.Kind == "sparse":
		return []string{name, shorten(fmt.Sprintf("sparse %s %s", s.Dims, s.Type), 80)}
	case s.Kind != "array":
		return []string{name}
	}
	row := []string{name, s.extent(), shorten(string(s.Type), 32), "", "", ""}
	if s.Bytes != nil {
		row[3] = size(*s.Bytes)
	}
	if s.Chunks != nil {
		row[4], row[5] = "chunks "+s.Chunks.String(), string(s.Codec)
	}
	return row
}

// printTree aligns the columns. Unlike a tabwriter it does so across groups, and
// lets one long name or message stick out rather than push all the others aside.
func printTree(list []summary, names []string) error {
	const widest = 48
	rows := make([][]string, len(list))
	var widths [6]int
	for i, s := range list {
		rows[i] = s.columns(names[i])
		for k, cell := range rows[i] {
			rows[i][k] = render.Safe(cell)
			if n := utf8.RuneCountInString(rows[i][k]); k < len(rows[i])-1 && n <= widest {
				widths[k] = max(widths[k], n)
			}
		}
	}
	out := bufio.NewWriter(os.Stdout)
	for _, row := range rows {
		var line []byte
		for k, cell := range row {
			line = fmt.Appendf(line, "%-*s  ", widths[k], cell)
		}
		fmt.Fprintln(out, strings.TrimRight(string(line), " "))
	}
	return out.Flush()
}
