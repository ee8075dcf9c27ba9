package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/render"
	"github.com/ndslab/ndslab/nd"
)

func init() { verbs = append(verbs, infoVerb) }

func infoVerb() *cobra.Command {
	return verb(&cobra.Command{
		Use:     "info LOC",
		Short:   "Describe one object, with its attributes, without reading its cells",
		Long:    "Describe one object, with its attributes, without reading its cells.\nLong values are cut short, but never in --json.",
		Example: "  ndslab info scan.h5/entry/data\n  ndslab info cells.tdb --json",
		Args:    takes(1),
	}, reports, info)
}

// description is all that info says of an object.
type description struct {
	summary
	Format      string                   `json:"format"`
	BigEndian   bool                     `json:"big_endian,omitempty"`
	Labels      map[string]int64         `json:"labels,omitempty"`
	Origin      []int64                  `json:"origin,omitempty"`
	Fill        json.RawMessage          `json:"fill,omitempty"`
	StoredBytes *int64                   `json:"stored_bytes,omitempty"`
	Cells       *int64                   `json:"cells,omitempty"`
	Columns     []column                 `json:"columns,omitempty"`
	Members     *int                     `json:"members,omitempty"`
	Details     map[string]any           `json:"details"`
	Attrs       map[text]json.RawMessage `json:"attrs"`
	Unreadable  []text                   `json:"unreadable,omitempty"`

	lines [][2]string // the same for people, in order
}

func (d *description) line(name string, value any) {
	d.lines = append(d.lines, [2]string{render.Safe(name), shorten(render.Safe(fmt.Sprint(value)), 240)})
}

// trouble notes a part that cannot be read, which does not hide the others.
func (d *description) trouble(err error) {
	if err != nil {
		d.Unreadable = append(d.Unreadable, problem(err))
	}
}

func info(ctx context.Context, c *call) error {
	obj, err := ndslab.Open(ctx, c.args[0], &c.opts)
	if err != nil {
		return err
	}
	defer obj.Close()
	d := describe(ctx, obj)
	if c.json {
		err = c.printJSON(d)
	} else {
		out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(out, render.Safe(obj.String()))
		for _, line := range d.lines {
			fmt.Fprintf(out, "  %s\t%s\n", line[0], line[1])
		}
		err = out.Flush()
	}
	for _, message := range d.Unreadable {
		warn(fmt.Errorf("%s", message))
	}
	if err == nil && len(d.Unreadable) > 0 {
		return errFound
	}
	return err
}

func describe(ctx context.Context, obj ndslab.Object) *description {
	d := &description{summary: summarize(ctx, obj), Format: obj.Format(), Details: map[string]any{}, Attrs: map[text]json.RawMessage{}}
	d.line("kind", d.Format+" "+d.Kind)
	switch obj := obj.(type) {
	case *ndslab.Array:
		d.array(obj)
		d.stored(obj.StoredSize(ctx))
	case *ndslab.Sparse:
		d.sparse(ctx, obj)
		d.stored(obj.StoredSize(ctx))
	case *ndslab.NamedType:
		d.line("type", d.Type)
	case *ndslab.Group:
		links, err := obj.Links(ctx)
		d.Members = new(len(links))
		d.line("members", len(links))
		d.trouble(err)
	}
	details, err := obj.Details(ctx)
	d.trouble(err)
	for _, detail := range details {
		if d.Columns != nil && (detail.Name == "dimensions" || detail.Name == "attributes") { // they have their lines
			d.Details[detail.Name] = detail.Value
			continue
		}
		d.detail(detail)
	}
	attrs, err := obj.Attrs(ctx)
	d.trouble(err)
	for _, a := range attrs {
		if d.trouble(a.Err); a.Err != nil {
			continue
		}
		value, shown := []byte("null"), []byte("null")
		if !a.Null {
			value, shown = render.Nested(nil, a.Value, ",", render.JSON), render.Nested(nil, a.Value, ", ", render.Text)
		}
		d.Attrs[text(a.Name)] = value
		d.line("@"+a.Name, string(shown))
	}
	return d
}

func (d *description) array(a *ndslab.Array) {
	t, fill := a.StoredType(), a.Fill()
	d.BigEndian, d.Origin, d.Fill = !t.Equal(t.Native()), a.Origin(), render.JSON(nil, fill, fill.Data)
	d.line("shape", d.extent())
	if d.line("type", d.Type); d.BigEndian {
		d.line("byte order", "big-endian")
	}
	if t.Labels != nil {
		d.Labels = map[string]int64{}
		var labels []string
		for _, l := range t.Labels {
			d.Labels[l.Name], labels = l.Value, append(labels, fmt.Sprint(l.Name, "=", l.Value))
		}
		d.line("labels", strings.Join(labels, ", "))
	}
	if d.Dims != nil {
		d.line("dims", strings.Join(a.Dims(), ", "))
	}
	for i, shape := range []nd.Shape{d.Origin, d.Chunks, d.Shards} {
		if shape != nil {
			d.line([]string{"origin", "chunks", "shards"}[i], shape)
		}
	}
	d.line("codec", d.Codec)
	d.line("fill", string(render.Text(nil, fill, fill.Data)))
	if d.Bytes != nil {
		d.line("size", size(*d.Bytes))
	}
}

func (d *description) stored(bytes int64, err error) {
	if d.trouble(err); err != nil || bytes < 0 {
		return
	}
	d.StoredBytes = &bytes
	if d.Bytes != nil && *d.Bytes > 0 {
		d.line("stored", fmt.Sprintf("%s (%.0f%%)", size(bytes), 100*float64(bytes)/float64(*d.Bytes)))
	} else {
		d.line("stored", size(bytes))
	}
}

// detail gives each item of a list of records a line, up to a screenful.
func (d *description) detail(detail ndslab.Detail) {
	const most = 20
	encoded, err := json.Marshal(detail.Value)
	if d.trouble(err); err != nil {
		return
	}
	d.Details[detail.Name] = detail.Value
	var items []json.RawMessage
	if json.Unmarshal(encoded, &items) != nil || len(encoded) < 80 {
		items = []json.RawMessage{encoded}
	}
	plain := strings.NewReplacer(`":`, " ", `,"`, ", ", `"`, "", "{", "", "}", "")
	name := detail.Name
	for _, item := range items[:min(len(items), most)] {
		var value string
		if json.Unmarshal(item, &value) != nil {
			value = plain.Replace(string(item))
		}
		d.line(name, value)
		name = ""
	}
	if len(items) > most {
		d.line("", fmt.Sprintf("… and %d more", len(items)-most))
	}
}
