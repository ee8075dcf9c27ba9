package join

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// Reconcile finds a meaning that all the given ones convert to. That is their own if they
// share it. Otherwise it is unpacked, and a time counts from the first one's epoch.
// If there is none, culprit is the one that does not go with the first.
func Reconcile(all []*Meaning) (to Meaning, culprit int, err error) {
	first := all[0]
	if !slices.ContainsFunc(all, func(m *Meaning) bool { return first.Differs(m) != "" }) {
		to = *first
		types := []nd.Type{first.Type}
		for i, m := range all {
			if slices.ContainsFunc(types, m.Type.Equal) {
				continue
			}
			var ok bool
			types = append(types, m.Type)
			if to.Type, ok = widen(types); !ok {
				return to, i, fmt.Errorf("different types (%v and %v), and no type holds the values of all files", first.Type, m.Type)
			}
		}
		return to, 0, nil
	}
	to = first.Decoded(valueType(all))
	if to.IsTime() {
		to.Units = commonUnits(all)
	}
	if isInteger(to.Type) && slices.ContainsFunc(all, func(m *Meaning) bool { return m.Packing != "" || m.Marker != nil }) {
		to.Marker = nd.Scalar[int64](nd.NaT).Data
	}
	for i, m := range all {
		if _, err := m.To(&to); err != nil {
			if first.Differs(m) == "" { // the fault shows only beside one that differs
				i = slices.IndexFunc(all, func(m *Meaning) bool { return first.Differs(m) != "" })
			}
			if reason := errors.Unwrap(err); reason != nil {
				return to, i, fmt.Errorf("%s: %w", first.Differs(all[i]), reason)
			}
			return to, i, errors.New(first.Differs(all[i]))
		}
	}
	return to, 0, nil
}

// Unpacked is m without its packing, in a type that holds its values.
func (m *Meaning) Unpacked() Meaning { return m.Decoded(valueType([]*Meaning{m})) }

// widen finds the narrowest type that holds every value of several.
func widen(types []nd.Type) (nd.Type, bool) {
	candidates := types
	if types[0].IsNumber() {
		candidates = slices.Concat(types, []nd.Type{nd.Int16, nd.Int32, nd.Int64, nd.Float32, nd.Float64, nd.Complex128})
	}
	for _, wide := range candidates {
		if !slices.ContainsFunc(types, func(t nd.Type) bool { return !nd.Lossless(t, wide) }) {
			return wide, true
		}
	}
	return nd.Type{}, false
}

// valueType is the type for the values of all: whole times stay whole.
func valueType(all []*Meaning) nd.Type {
	switch {
	case all[0].IsTime() && !slices.ContainsFunc(all, func(m *Meaning) bool { return !m.isWhole() }):
		return nd.Int64
	case all[0].IsTime() || slices.ContainsFunc(all, func(m *Meaning) bool { return !m.coding.Single() }):
		return nd.Float64
	}
	return nd.Float32
}

func (m *Meaning) isWhole() bool { return isInteger(m.Type) && !m.coding.Scaled() }

// commonUnits count from the first one's epoch, in the longest unit in which all clocks tick.
func commonUnits(all []*Meaning) string {
	first, err := parseClock(all[0].Units, all[0].Calendar)
	if err != nil || !slices.ContainsFunc(all, func(m *Meaning) bool { return m.Units != all[0].Units || m.Calendar != all[0].Calendar }) {
		return all[0].Units
	}
	units := timeUnits
	for _, m := range all {
		c, err := parseClock(m.Units, m.Calendar) // Meaning.To reports a failure
		for err == nil && !c.counts(units[0].length, first) {
			units = units[1:]
		}
	}
	return units[0].names[0] + " since " + first.since
}
