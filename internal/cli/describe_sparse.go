package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/render"
	"github.com/ndslab/ndslab/nd"
)

// summarizeSparse gives a sparse array's dimensions as its axes, and its attributes as its type.
func summarizeSparse(ctx context.Context, a *ndslab.Sparse, s *summary) error {
	schema, err := a.Schema(ctx)
	var columns []string
	for _, f := range schema.Dims {
		s.Dims = append(s.Dims, text(f.Name))
	}
	for _, f := range schema.Attrs {
		columns = append(columns, f.Name+": "+f.TypeName())
	}
	s.Type = text("{" + strings.Join(columns, ", ") + "}")
	return err
}

// column is a dimension or an attribute of a sparse array.
type column struct {
	Name    text              `json:"name"`
	Type    text              `json:"dtype"`
	Codec   text              `json:"codec"`
	Domain  []json.RawMessage `json:"domain,omitempty"`
	Written []json.RawMessage `json:"written,omitempty"`
}

func (d *description) sparse(ctx context.Context, a *ndslab.Sparse) {
	schema, err := a.Schema(ctx)
	d.trouble(err)
	cells, err := a.Summary(ctx)
	d.trouble(err)
	d.Cells = &cells.Cells
	d.line("cells", fmt.Sprint(cells.Cells, " stored"))
	for i, f := range append(schema.Dims, schema.Attrs...) {
		c := column{Name: text(f.Name), Type: text(f.TypeName()), Codec: text(f.Codec)}
		about, role := []string{f.Name + ": " + f.TypeName(), f.Codec}, "attribute"
		if i < len(schema.Dims) {
			role = "dimension"
		}
		if f.Lo != nil {
			c.Domain = ends(f.Type, f.Lo, f.Hi)
			about = append(about, fmt.Sprintf("domain %s to %s", c.Domain[0], c.Domain[1]))
		}
		if i < len(cells.Bounds) {
			c.Written = ends(f.Type, cells.Bounds[i][0], cells.Bounds[i][1])
			about = append(about, fmt.Sprintf("written %s to %s", c.Written[0], c.Written[1]))
		}
		d.Columns = append(d.Columns, c)
		d.line(role, strings.Join(about, "; "))
	}
}

func ends(t nd.Type, both ...any) []json.RawMessage {
	encoded := make([]json.RawMessage, len(both))
	for i, end := range both {
		if count, ok := end.(int64); ok && t.Kind == nd.Time {
			end = nd.Ticks{Count: count, Type: t}
		}
		encoded[i] = render.Value(nil, end)
	}
	return encoded
}
