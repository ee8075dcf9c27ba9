package tiledb

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
)

// enumsSetting lets a copy back restore the enumerations that another format holds as their values.
// It is a JSON list with a keptEnum, or null, for each attribute.
const enumsSetting = "enumerations"

type keptEnum struct {
	Index       string `json:"index"`       // the attribute's own type
	Enumeration []byte `json:"enumeration"` // as its file has it
}

// describeEnums is the value of enumsSetting, or "" if there are none.
func (m *mapping) describeEnums() string {
	if !slices.ContainsFunc(m.columns, func(c *column) bool { return c.labels != nil }) {
		return ""
	}
	kept := make([]*keptEnum, len(m.columns))
	for i, c := range m.columns {
		if c.labels != nil {
			kept[i] = &keptEnum{c.attr.Type.String(), c.labels.Encode("")}
		}
	}
	text, _ := json.Marshal(kept) // it cannot fail
	return string(text)
}

// restoreEnums applies enumsSetting to the attributes that still have the type of the values.
func (d *design) restoreEnums(text string) error {
	var kept []*keptEnum
	if err := json.Unmarshal([]byte(text), &kept); err != nil || len(kept) != len(d.schema.Attrs) {
		return err
	}
	for i, k := range kept {
		attr := &d.schema.Attrs[i]
		if k == nil || attr.Enum != "" {
			continue
		}
		e, err := schema.ParseEnumeration(k.Enumeration)
		if err != nil {
			return err
		}
		index, err := datatype.Parse(k.Index)
		if err != nil {
			return err
		}
		values := &schema.Field{Type: e.Type, Count: e.Count}
		if bothText := attr.Type.IsText() && e.Type.IsText() && attr.Count == e.Count; !bothText && !cellType(attr).Equal(cellType(values)) {
			continue
		}
		attr.Type, attr.Count, attr.Enum = index, 1, e.Name
		attr.Fill = attr.DefaultFill()
		if attr.Filters, err = d.chooseFilters(attr); err != nil {
			return err
		}
		if !slices.ContainsFunc(d.enums, func(other *schema.Enumeration) bool { return other.Name == e.Name }) {
			d.enums = append(d.enums, e)
		}
	}
	return nil
}

// enumeration finds one of the new array's.
func (d *design) enumeration(_ context.Context, name string) (*schema.Enumeration, error) {
	for _, e := range d.enums {
		if e.Name == name {
			return e, nil
		}
	}
	return nil, format.Corruptf("there is no enumeration %q", name)
}
