package nd

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/lazy"
)

// Limits on a type that is read from a description. NumPy's own cells are under 2 GiB.
const (
	maxDescrDepth = 32
	maxDescrSize  = math.MaxInt32
)

var (
	descrPattern = lazy.Regexp(
		`^([<>|=]?)([a-zA-Z])([0-9]{0,10})(?:\[((?:[1-9][0-9]{0,9})?(?:[YMWDhms]|[munpfaμ]s))\])?$`)
	descrKinds = map[Kind]string{
		Bool: "b", Int: "i", Uint: "u", Float: "f", Complex: "c",
		Time: "M", Duration: "m", Bytes: "S", Runes: "U", Opaque: "V",
	}
	descrSizes = map[Kind][]int{
		Bool: {1}, Int: {1, 2, 4, 8}, Uint: {1, 2, 4, 8}, Float: {2, 4, 8, 16},
		Complex: {8, 16, 32}, Time: {8}, Duration: {8},
	}
)

// ParseDescr reads a type in NumPy's notation, as encoding/json decodes it:
// a string such as "<f4" or ">M8[ms]", or a record's list of [name, descr] and
// [name, descr, shape]. A member with no name and a V type is padding.
func ParseDescr(descr any) (Type, error) { return parseDescr(descr, 0) }

func parseDescr(descr any, depth int) (Type, error) {
	if depth > maxDescrDepth {
		return Type{}, fmt.Errorf("a type is nested more than %d deep", maxDescrDepth)
	}
	switch d := descr.(type) {
	case string:
		return parseTypestr(d)
	case []any:
		return parseRecord(d, depth)
	}
	return Type{}, fmt.Errorf("%.60q is not a NumPy type", fmt.Sprint(descr))
}

func parseTypestr(text string) (Type, error) {
	m := descrPattern().FindStringSubmatch(text)
	if m == nil {
		return Type{}, fmt.Errorf("%.60q is not a NumPy type", text)
	}
	if m[2] == "O" {
		return Type{}, fmt.Errorf("type %q holds Python objects: %w", text, errors.ErrUnsupported)
	}
	t := Type{Unit: strings.Replace(m[4], "μ", "u", 1)}
	t.Size, _ = strconv.Atoi(m[3]) // at most ten digits; none gives 0, which is refused
	for kind, letter := range descrKinds {
		if letter == m[2] {
			t.Kind = kind
		}
	}
	if t.Kind == Runes {
		t.Size *= 4
	}
	sizes, fixed := descrSizes[t.Kind]
	if t.Kind == Invalid || t.Size == 0 || t.Size > maxDescrSize || fixed && !slices.Contains(sizes, t.Size) ||
		t.Unit != "" && t.Kind != Time && t.Kind != Duration {
		return Type{}, fmt.Errorf("NumPy type %q: %w", text, errors.ErrUnsupported)
	}
	t.BigEndian = m[1] == ">" && t.hasOrder()
	return t, nil
}

// hasOrder reports whether byte order means anything to a type with no members.
func (t Type) hasOrder() bool { return t.Size > 1 && t.Kind != Bytes && t.Kind != Opaque }

func parseRecord(members []any, depth int) (Type, error) {
	t := Type{Kind: Record}
	seen := map[string]bool{}
	for _, member := range members {
		f, err := parseMember(member, depth)
		if err != nil {
			return Type{}, err
		}
		f.Offset = t.Size
		if t.Size += f.Type.Size; t.Size > maxDescrSize {
			return Type{}, errors.New("a record is larger than 2 GiB")
		}
		if f.Name == "" && f.Type.Kind == Opaque {
			continue
		}
		if seen[f.Name] {
			return Type{}, fmt.Errorf("a record has two members named %q", f.Name)
		}
		seen[f.Name] = true
		t.Fields = append(t.Fields, f)
	}
	if t.Size == 0 {
		return Type{}, fmt.Errorf("a record with no members: %w", errors.ErrUnsupported)
	}
	return t, nil
}

func parseMember(member any, depth int) (Field, error) {
	parts, _ := member.([]any)
	if len(parts) != 2 && len(parts) != 3 {
		return Field{}, errors.New("a record's member is not a name, a type and perhaps a shape")
	}
	label := parts[0]
	if titled, ok := label.([]any); ok && len(titled) == 2 {
		label = titled[1]
	}
	name, ok := label.(string)
	if !ok {
		return Field{}, errors.New("a record's member has no name")
	}
	t, err := parseDescr(parts[1], depth+1)
	if err == nil && len(parts) == 3 {
		t, err = parseSubarray(t, parts[2])
	}
	if err != nil {
		return Field{}, fmt.Errorf("member %q: %w", name, err)
	}
	return Field{Name: name, Type: t}, nil
}

func parseSubarray(elem Type, shape any) (Type, error) {
	lengths, ok := shape.([]any)
	if !ok {
		lengths = []any{shape}
	}
	if len(lengths) == 0 {
		return elem, nil
	}
	dims := make(Shape, len(lengths))
	for i, length := range lengths {
		d, err := strconv.ParseFloat(fmt.Sprint(length), 64)
		if err != nil || d != math.Trunc(d) || d < 1 || d > maxDescrSize {
			return Type{}, fmt.Errorf("%.60q is not the length of a sub-array", fmt.Sprint(length))
		}
		dims[i] = int64(d)
	}
	if len(dims) > MaxRank || dims.Bytes(elem.Size) > maxDescrSize {
		return Type{}, errors.New("a sub-array is too large")
	}
	return VectorOf(elem, dims...), nil
}

// Descr writes t in the notation that [ParseDescr] reads. An enum is its integer.
// The notation has no words for types that vary in length or may be null, for a
// Vector outside a record (see [Type.Unfold]), or for members that are out of
// order (see [Type.Packed]): these fail with errors.ErrUnsupported.
func (t Type) Descr() (any, error) {
	if t.Kind == Record {
		return t.recordDescr()
	}
	letter, ok := descrKinds[t.Kind]
	if !ok || t.Kind == Complex && t.Size < 8 {
		return nil, fmt.Errorf("NumPy has no plain type for %v: %w", t, errors.ErrUnsupported)
	}
	order, size, unit := "<", t.Size, ""
	if !t.hasOrder() {
		order = "|"
	} else if t.BigEndian {
		order = ">"
	}
	if t.Kind == Runes {
		size /= 4
	}
	if t.Unit != "" {
		unit = "[" + t.Unit + "]"
	}
	return order + letter + strconv.Itoa(size) + unit, nil
}

func (t Type) recordDescr() (any, error) {
	members := []any{}
	end := 0
	padTo := func(offset int) {
		if offset > end {
			members = append(members, []any{"", "|V" + strconv.Itoa(offset-end)})
		}
	}
	for _, f := range t.Fields {
		if f.Offset < end {
			return nil, fmt.Errorf("member %q lies before the one listed ahead of it: %w", f.Name, errors.ErrUnsupported)
		}
		padTo(f.Offset)
		elem, dims := f.Type.Unfold(nil)
		descr, err := elem.Descr()
		if err != nil {
			return nil, fmt.Errorf("member %q: %w", f.Name, err)
		}
		member := []any{f.Name, descr}
		if len(dims) > 0 {
			lengths := make([]any, len(dims))
			for i, d := range dims {
				lengths[i] = d
			}
			member = append(member, lengths)
		}
		members, end = append(members, member), f.Offset+f.Type.Size
	}
	padTo(t.Size)
	return members, nil
}

// Unfold is the type and shape that NumPy gives an array of t: the axes of a
// Vector follow the array's own. The bytes of a C-order array do not change.
func (t Type) Unfold(shape Shape) (Type, Shape) {
	for t.Kind == Vector {
		t, shape = *t.Elem, slices.Concat(shape, t.Dims)
	}
	return t, shape
}

// Packed is t with the members of every record in order, and no padding.
func (t Type) Packed() Type {
	switch t.Kind {
	case Vector:
		return VectorOf(t.Elem.Packed(), t.Dims...)
	case List:
		return ListOf(t.Elem.Packed())
	case Nullable:
		return NullableOf(t.Elem.Packed())
	case Record:
		fields := slices.Clone(t.Fields)
		for i, f := range fields {
			fields[i].Type = f.Type.Packed()
		}
		return RecordOf(fields...)
	}
	return t
}
