package nd

import (
	"fmt"
	"strconv"
	"strings"
)

// String names the type, as NumPy does where it can: float32, S10, datetime64[ms].
// It leaves out byte order and padding.
func (t Type) String() string {
	bits := strconv.Itoa(8 * t.Size)
	switch t.Kind {
	case Bool:
		return "bool"
	case Int, Uint:
		name := "int" + bits
		if t.Kind == Uint {
			name = "u" + name
		}
		if t.Labels != nil {
			return "enum<" + name + ">"
		}
		return name
	case Float:
		return "float" + bits
	case Complex:
		return "complex" + bits
	case Time:
		return "datetime64[" + t.Unit + "]"
	case Duration:
		return "timedelta64[" + t.Unit + "]"
	case Bytes:
		return "S" + strconv.Itoa(t.Size)
	case Runes:
		return "U" + strconv.Itoa(t.Size/4)
	case Opaque:
		return "V" + strconv.Itoa(t.Size)
	case String:
		return "str"
	case JSON:
		return "json"
	case Ref:
		return "ref"
	case List:
		return "list<" + t.Elem.String() + ">"
	case Vector:
		return t.Elem.String() + strings.ReplaceAll(fmt.Sprint([]int64(t.Dims)), " ", ",")
	case Nullable:
		return t.Elem.String() + "?"
	case Record:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + ": " + f.Type.String()
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return "invalid"
}
