package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

func init() { verbs = append(verbs, attrVerb) }

func attrVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attr LOC [NAME=VALUE...] [--remove NAME]",
		Short: "Set or remove attributes",
		Long: "Set or remove an object's attributes, all in one commit; info shows them.\n" +
			"A value that is a JSON number, boolean or string, or a list of one of them, is stored as that. Any other is text.",
		Example: "  ndslab attr scan.h5/entry/data units=counts scale=0.5 'axes=[\"y\",\"x\"]'\n  ndslab attr scan.h5/entry --remove note",
		Args:    cobra.MinimumNArgs(1),
	}
	removed := cmd.Flags().StringArray("remove", nil, "remove the attribute of this `name`")
	asText := cmd.Flags().Bool("text", false, "store every value as text, even one that looks like a number")
	return verb(cmd, 0, func(ctx context.Context, c *call) error {
		var attrs []ndslab.Attr
		for _, arg := range c.args[1:] {
			name, value, ok := strings.Cut(arg, "=")
			if !ok || name == "" {
				return usage(cmd, fmt.Errorf("%q is not NAME=VALUE", arg))
			}
			attrs = append(attrs, ndslab.Attr{Name: name, Value: attrValue(value, *asText)})
		}
		if len(attrs)+len(*removed) == 0 {
			return usage(cmd, errors.New("say what to set or remove; info shows the attributes"))
		}
		return object.Revise(ctx, c.args[0], (*object.Options)(&c.opts), func(tx *object.Tx) error {
			if err := tx.RemoveAttrs(ctx, tx.Path(""), *removed); err != nil {
				return err
			}
			return tx.CopyAttrs(ctx, tx.Path(""), attrs)
		})
	})
}

func attrValue(text string, asText bool) nd.Array {
	parsers := []func(string) (nd.Array, bool){jsonCells[int64], jsonCells[uint64], jsonCells[bool], jsonCells[string]}
	if strings.ContainsAny(text, ".eE") && !longInteger().MatchString(text) {
		parsers = append(parsers, jsonCells[float64])
	}
	for i := 0; i < len(parsers) && !asText; i++ {
		if cells, ok := parsers[i](text); ok {
			return cells
		}
	}
	return nd.Scalar(text)
}

// longInteger finds one that a float might round.
var longInteger = lazy.Regexp(`(^|[\[,\s])-?\d{16,}($|[\],\s])`)

// jsonCells reads one T, or a list of them.
func jsonCells[T nd.Element](text string) (nd.Array, bool) {
	var one *T
	if json.Unmarshal([]byte(text), &one) == nil && one != nil {
		return nd.Scalar(*one), true
	}
	var list []*T
	if json.Unmarshal([]byte(text), &list) != nil || len(list) == 0 || slices.Contains(list, nil) {
		return nd.Array{}, false
	}
	values := make([]T, len(list))
	for i, v := range list {
		values[i] = *v
	}
	return nd.From(values, int64(len(values))), true
}
