package nd

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseType reads the name of a number, time or text type: float32, complex64,
// S10, str, datetime64[ms], or a short form such as f4, single or double.
func ParseType(name string) (Type, error) {
	name = strings.TrimSpace(name)
	lower := strings.ToLower(name)
	if long, ok := map[string]string{"half": "float16", "single": "float32", "double": "float64", "string": "str"}[lower]; ok {
		lower = long
	}
	for _, t := range []Type{
		Boolean, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64,
		Float16, Float32, Float64, Float128, Complex64, Complex128, Text,
	} {
		if long := t.String(); lower == long || t.IsNumber() && name == long[:1]+strconv.Itoa(t.Size) {
			return t, nil
		}
	}
	if n, err := strconv.ParseUint(name[min(1, len(name)):], 10, 24); err == nil && n > 0 {
		switch name[0] {
		case 'S':
			return Type{Kind: Bytes, Size: int(n)}, nil
		case 'U':
			return Type{Kind: Runes, Size: 4 * int(n)}, nil
		}
	}
	base, unit, _ := strings.Cut(strings.TrimSuffix(name, "]"), "[")
	if kind, ok := map[string]Kind{"datetime64": Time, "timedelta64": Duration}[strings.ToLower(base)]; ok {
		_, _, err := unitLength(unit)
		return Type{Kind: kind, Size: 8, Unit: unit}, err
	}
	return Type{}, fmt.Errorf("unknown type %q; use a name such as uint16, float32 or complex64", name)
}

// ParseShape reads lengths separated by commas or x: "4,256,256" or "512x512".
func ParseShape(text string) (Shape, error) {
	shape := Shape{}
	for _, part := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",xX×()[] ", r) }) {
		n, err := strconv.ParseInt(part, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a shape; write it like 4,256,256", text)
		}
		shape = append(shape, n)
	}
	return shape, shape.Check()
}

// ParseSelection reads Python's indexes for an array of the given shape, as in
// "0:10,::2" or "...,-1". Axes left out are taken whole. An integer selects a
// range of one, and its axis is listed in single: NumPy would drop it.
func ParseSelection(text string, shape Shape) (sel Selection, single []int, err error) {
	sel = shape.All()
	text = strings.TrimSuffix(strings.TrimSpace(strings.Trim(strings.TrimSpace(text), "[]")), ",")
	if text == "" {
		return sel, nil, nil
	}
	parts := strings.Split(text, ",")
	dots := strings.Count(text, "...")
	if dots > 1 || len(parts)-dots > len(shape) {
		return nil, nil, fmt.Errorf("%w: %q has too many indexes for shape %v", ErrIndex, text, shape)
	}
	axis := 0
	for _, part := range parts {
		if strings.TrimSpace(part) == "..." {
			axis += len(shape) - len(parts) + 1
			continue
		}
		if sel[axis], err = parseRange(part, shape[axis]); err != nil {
			return nil, nil, fmt.Errorf("%w on axis %d: %w", ErrIndex, axis, err)
		}
		if !strings.Contains(part, ":") {
			single = append(single, axis)
		}
		axis++
	}
	return sel, single, nil
}

func parseRange(text string, length int64) (Range, error) {
	fields := strings.Split(text, ":")
	var given [3]*int64
	for i, field := range fields {
		field = strings.TrimSpace(field)
		n, err := strconv.ParseInt(field, 10, 64)
		if i >= len(given) || err != nil && (field != "" || len(fields) == 1) {
			return Range{}, fmt.Errorf("%q is neither an integer nor start:stop:step", text)
		}
		if field != "" {
			given[i] = &n
		}
	}
	if len(fields) == 1 {
		i := *given[0]
		if i < -length || i >= length {
			return Range{}, fmt.Errorf("%d is outside its length of %d", i, length)
		}
		if i < 0 {
			i += length
		}
		return Between(i, i+1), nil
	}
	step := int64(1)
	if given[2] != nil {
		step = max(*given[2], -math.MaxInt64)
	}
	if step == 0 {
		return Range{}, fmt.Errorf("%q has a step of 0", text)
	}
	first, end := int64(0), length
	if step < 0 {
		first, end = length-1, -1
	}
	bound := func(i *int64, otherwise int64) int64 {
		if i == nil {
			return otherwise
		}
		if *i < 0 {
			*i += length
		}
		return min(max(*i, min(first, end)), max(first, end))
	}
	start, stop := bound(given[0], first), bound(given[1], end)
	if start == stop || (start < stop) != (step > 0) {
		return Range{Step: 1}, nil
	}
	return Range{Start: start, Count: (abs(stop-start)-1)/abs(step) + 1, Step: step}, nil
}
