//go:build cgo

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

// scalar is a coordinate or a label in JSON: null, a bool, a number, text, or
// {"nanoseconds": n} for a duration. Integers stay exact.
type scalar struct{ value any }

func (s scalar) MarshalJSON() ([]byte, error) {
	switch v := s.value.(type) {
	case string:
		return text(v).MarshalJSON()
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return json.Marshal(fmt.Sprint(v))
		}
		return strconv.AppendFloat(nil, v, 'e', -1, 64), nil // never taken for an integer
	}
	return json.Marshal(s.value)
}

func (s *scalar) UnmarshalJSON(data []byte) (err error) {
	switch data[0] {
	case '"':
		var t text
		err = t.UnmarshalJSON(data)
		s.value = string(t)
	case '{':
		var d struct{ Nanoseconds time.Duration }
		err = decodeJSON(data, &d)
		s.value = d.Nanoseconds
	case '[':
		err = errors.New("a list is not a single value")
	default:
		if s.value, err = strconv.ParseInt(string(data), 10, 64); err == nil {
			return nil
		}
		if s.value, err = strconv.ParseUint(string(data), 10, 64); err == nil {
			return nil
		}
		s.value = nil
		err = json.Unmarshal(data, &s.value)
	}
	return err
}

// wireRange is [low, high], with null for no limit, or a point.
type wireRange sparse.Range

func (r *wireRange) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		var point scalar
		if err := point.UnmarshalJSON(data); err != nil || point.value != nil {
			*r = wireRange(sparse.Point(point.value))
			return err
		}
		return errors.New("a point cannot be null")
	}
	var ends []scalar
	if err := json.Unmarshal(data, &ends); err != nil {
		return err
	}
	if len(ends) != 2 {
		return fmt.Errorf("a range has two ends, not %d", len(ends))
	}
	*r = wireRange{ends[0].value, ends[1].value}
	return nil
}

type selectOptions struct {
	Ranges  map[string][]wireRange `json:"ranges"`
	Where   text                   `json:"where"`
	Columns []text                 `json:"columns"`
	Order   sparse.Order           `json:"order"`
	Part    wireRange              `json:"part"`
	Limit   *int64                 `json:"limit"`

	NaNGreatest bool `json:"nan_greatest"`
}

func (o *selectOptions) selection() sparse.Select {
	ranges := make(map[string][]sparse.Range, len(o.Ranges))
	for name, list := range o.Ranges {
		ranges[name] = make([]sparse.Range, len(list))
		for i, r := range list {
			ranges[name][i] = sparse.Range(r)
		}
	}
	return sparse.Select{
		Ranges: ranges, Where: string(o.Where), Columns: recast[string](o.Columns), Order: o.Order, Part: sparse.Range(o.Part),
		Limit: o.Limit, NaNGreatest: o.NaNGreatest,
	}
}

// fieldType is an [nd.Type], or "bytes".
type fieldType nd.Type

func (t fieldType) MarshalJSON() ([]byte, error) {
	if nd.Type(t).Equal(sparse.Bytes) {
		return []byte(`"bytes"`), nil
	}
	return nd.Type(t).MarshalJSON()
}

func (t *fieldType) UnmarshalJSON(data []byte) error {
	if string(data) == `"bytes"` {
		*t = fieldType(sparse.Bytes)
		return nil
	}
	return (*nd.Type)(t).UnmarshalJSON(data)
}

func (t fieldType) IsZero() bool { return t.Kind == nd.Invalid }

type wireSchema struct {
	Dims       []wireColumn `json:"dims"`
	Attrs      []wireColumn `json:"attrs"`
	CellOrder  string       `json:"cell_order"`
	TileOrder  string       `json:"tile_order"`
	Capacity   int          `json:"capacity"`
	Duplicates bool         `json:"duplicates"`
}

type wireColumn struct {
	Name      text      `json:"name"`
	Type      fieldType `json:"type"`
	Nullable  bool      `json:"nullable,omitzero"`
	Codec     string    `json:"codec,omitzero"`
	Domain    wireEnds  `json:"domain,omitzero"`
	Extent    scalar    `json:"extent,omitzero"`
	Labels    []scalar  `json:"labels,omitzero"`
	LabelType fieldType `json:"label_type,omitzero"`
	Ordered   bool      `json:"ordered,omitzero"`
}

type wireEnds [2]scalar

func (e *wireEnds) UnmarshalJSON(data []byte) error {
	var r wireRange
	if data[0] != '[' {
		return errors.New("a domain is its two ends")
	}
	err := r.UnmarshalJSON(data)
	*e = wireEnds{{r.Lo}, {r.Hi}}
	return err
}

// mapped converts each item of a list, and keeps nil.
func mapped[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

func (w wireColumn) field() sparse.Field {
	return sparse.Field{
		Name: string(w.Name), Type: nd.Type(w.Type), Nullable: w.Nullable, Codec: w.Codec,
		Lo: w.Domain[0].value, Hi: w.Domain[1].value, Extent: w.Extent.value,
		Labels: mapped(w.Labels, func(s scalar) any { return s.value }), LabelType: nd.Type(w.LabelType), Ordered: w.Ordered,
	}
}

func toWireColumn(f sparse.Field) wireColumn {
	return wireColumn{
		Name: text(f.Name), Type: fieldType(f.Type), Nullable: f.Nullable, Codec: f.Codec,
		Domain: wireEnds{{f.Lo}, {f.Hi}}, Extent: scalar{f.Extent},
		Labels: mapped(f.Labels, func(v any) scalar { return scalar{v} }), LabelType: fieldType(f.LabelType), Ordered: f.Ordered,
	}
}

func (w wireSchema) schema() sparse.Schema {
	return sparse.Schema{
		Dims: mapped(w.Dims, wireColumn.field), Attrs: mapped(w.Attrs, wireColumn.field),
		CellOrder: w.CellOrder, TileOrder: w.TileOrder, Capacity: w.Capacity, Duplicates: w.Duplicates,
	}
}

func toWireSchema(s sparse.Schema) wireSchema {
	return wireSchema{mapped(s.Dims, toWireColumn), mapped(s.Attrs, toWireColumn), s.CellOrder, s.TileOrder, s.Capacity, s.Duplicates}
}
