package fragment

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
)

// Name is the name of a fragment, or of another file that has a time.
//
//	__uuid_time            versions 1 and 2
//	__start_end_uuid       versions 3 and 4; schemas and metadata
//	__start_end_uuid_v     version 5 and later
type Name struct {
	Text       string // with no extension
	Start, End uint64 // milliseconds since 1970
	Version    uint32 // the newest that the name allows; 0 in a new name with none
}

const uuidLength = 32

// ParseName reads a name that has no extension; ok is false if it is of no such form.
func ParseName(text string) (n Name, ok bool) {
	rest, ok := strings.CutPrefix(text, "__")
	parts := strings.Split(rest, "_")
	if !ok || len(parts) < 2 || len(parts) > 4 || strings.ContainsAny(rest, `./\`) {
		return n, false
	}
	number := func(part string, bits int) uint64 {
		v, err := strconv.ParseUint(part, 10, bits)
		ok = ok && err == nil
		return v
	}
	last := parts[len(parts)-1]
	switch {
	case len(parts) == 4:
		n = Name{text, number(parts[0], 64), number(parts[1], 64), uint32(number(last, 32))}
	case len(parts) == 3 && len(last) == uuidLength:
		n = Name{text, number(parts[0], 64), number(parts[1], 64), 4}
	default:
		n = Name{text, number(last, 64), number(last, 64), 2}
	}
	return n, ok && n.Start <= n.End
}

// serial makes the names that one process gives to one time sort in the order of their making.
var serial atomic.Uint32

// UUID is 32 hexadecimal digits that no other name has.
func UUID() string { return fmt.Sprintf("%08x%08x%016x", serial.Add(1), rand.Uint32(), rand.Uint64()) }

// NewName makes a name. A version of 0 is left out.
func NewName(start, end uint64, version uint32) Name {
	text := fmt.Sprintf("__%d_%d_%s", start, end, UUID())
	if version > 0 {
		text += "_" + strconv.Itoa(int(version))
	}
	return Name{text, start, end, version}
}

// Compare orders names as libtiledb applies them: the later wins.
func (n Name) Compare(m Name) int {
	if n.Start != m.Start {
		return cmp.Compare(n.Start, m.Start)
	}
	return strings.Compare(n.Text, m.Text)
}
