package sparse

import (
	"errors"
	"fmt"
	"slices"

	engine "github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/engine/sparse/group"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
)

// Aggregate sums up one column, in a result that is named as "v_sum" is.
// [OpCount] with no Column counts the cells, and is named "count".
type Aggregate struct {
	Op     Op
	Column string
	// SkipNaN takes NaN for null. Otherwise it is a value, and greater than any other.
	SkipNaN bool
}

// Op is the operator of an [Aggregate].
type Op string

// The operators. All but OpNullCount leave out nulls. Of no values, all but the counts are null.
const (
	OpCount     Op = "count"
	OpNullCount Op = "null_count"
	OpSum       Op = "sum" // of integers it is exact, or an error
	OpMean      Op = "mean"
	OpStd       Op = "std" // of the population
	OpMin       Op = "min"
	OpMax       Op = "max"
)

var operators = map[Op]group.Op{
	OpCount: group.Count, OpNullCount: group.NullCount, OpSum: group.Sum, OpMean: group.Mean, OpStd: group.Std, OpMin: group.Min, OpMax: group.Max,
}

func (sel Select) grouping(schema *format.Schema) (*engine.Grouping, error) {
	if len(sel.Columns) > 0 || sel.Order != "" && sel.Order != Any {
		return nil, errors.New("aggregates have columns and an order of their own, so neither can be chosen")
	}
	g := &engine.Grouping{Result: new(format.Schema)}
	for _, name := range sel.By {
		field, err := predicate.Find(schema.Fields, name)
		if err != nil {
			return nil, fmt.Errorf("grouping: %w", err)
		}
		g.Keys, g.Inputs = append(g.Keys, schema.Fields[field]), append(g.Inputs, field)
	}
	fields := slices.Clone(g.Keys)
	for _, a := range sel.Aggregates {
		m, field, err := a.measure(schema)
		if err != nil {
			return nil, err
		}
		result, err := m.Result()
		if err != nil {
			return nil, err
		}
		if m.Op != group.Cells {
			g.Inputs = append(g.Inputs, field)
		}
		g.Measures, fields = append(g.Measures, m), append(fields, result)
	}
	for i, f := range fields {
		if slices.ContainsFunc(fields[:i], func(other format.Field) bool { return other.Name == f.Name }) {
			return nil, fmt.Errorf("the result would have two columns named %q", f.Name)
		}
	}
	g.Result.Fields = fields
	return g, nil
}

func (a Aggregate) measure(schema *format.Schema) (_ group.Measure, field int, err error) {
	op, ok := operators[a.Op]
	switch {
	case !ok:
		return group.Measure{}, 0, fmt.Errorf("there is no aggregate %.40q; there are count, null_count, sum, mean, std, min and max", a.Op)
	case a.Op == OpCount && a.Column == "":
		return group.Measure{Op: group.Cells, Name: "count"}, 0, nil
	}
	if field, err = predicate.Find(schema.Fields, a.Column); err != nil {
		return group.Measure{}, 0, fmt.Errorf("%s: %w", a.Op, err)
	}
	return group.Measure{Op: op, Of: schema.Fields[field], Name: a.Column + "_" + string(a.Op), SkipNaN: a.SkipNaN}, field, nil
}
