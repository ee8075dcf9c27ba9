package npy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/lazy"
)

// maxNesting is enough brackets for the deepest record that nd accepts.
const maxNesting = 80

// word is True, False, None or an integer, which Python 2 may end with L.
var word = lazy.Regexp(`^(?:True|False|None|(-?[0-9]+)L?)`)

// literal parses the Python literals that a header can hold. Dictionaries
// become map[string]any, lists and tuples []any, and integers int64.
type literal struct{ rest string }

func parseLiteral(text string) (any, error) {
	l := literal{text}
	v, err := l.value(0)
	if err == nil && strings.TrimSpace(l.rest) != "" {
		err = l.fail()
	}
	return v, err
}

func (l *literal) fail() error { return format.Corruptf("the header makes no sense at %.20q", l.rest) }

// take consumes token if it comes next.
func (l *literal) take(token string) (ok bool) {
	l.rest, ok = strings.CutPrefix(strings.TrimLeft(l.rest, " \t\r\n"), token)
	return ok
}

func (l *literal) value(depth int) (any, error) {
	switch {
	case depth > maxNesting:
		return nil, format.Markf(format.ErrLimit, "the header is nested more than %d deep", maxNesting)
	case l.take("{"):
		return l.dict(depth)
	case l.take("["):
		return l.sequence("]", depth)
	case l.take("("):
		return l.sequence(")", depth)
	case l.take("'") || l.take("u'"):
		return l.text('\'')
	case l.take(`"`) || l.take(`u"`):
		return l.text('"')
	}
	m := word().FindStringSubmatch(l.rest)
	if m == nil {
		return nil, l.fail()
	}
	var v any
	if m[1] != "" {
		n, err := strconv.ParseInt(m[1], 10, 64)
		if err != nil {
			return nil, l.fail()
		}
		v = n
	} else if m[0] != "None" {
		v = m[0] == "True"
	}
	l.take(m[0])
	return v, nil
}

// items calls item for each comma-separated entry before end.
func (l *literal) items(end string, item func() error) error {
	for !l.take(end) {
		if err := item(); err != nil {
			return err
		}
		if !l.take(",") && !strings.HasPrefix(l.rest, end) {
			return l.fail()
		}
	}
	return nil
}

func (l *literal) sequence(end string, depth int) (any, error) {
	list := []any{}
	err := l.items(end, func() error {
		v, err := l.value(depth + 1)
		list = append(list, v)
		return err
	})
	return list, err
}

func (l *literal) dict(depth int) (any, error) {
	dict := map[string]any{}
	err := l.items("}", func() error {
		key, err := l.value(depth + 1)
		if err != nil {
			return err
		}
		name, ok := key.(string)
		if !ok || !l.take(":") {
			return l.fail()
		}
		dict[name], err = l.value(depth + 1)
		return err
	})
	return dict, err
}

// text reads up to the closing quote. Go knows every escape that repr writes.
func (l *literal) text(quote byte) (any, error) {
	var text strings.Builder
	for l.rest == "" || l.rest[0] != quote {
		r, _, rest, err := strconv.UnquoteChar(l.rest, quote)
		if err != nil {
			return nil, l.fail()
		}
		text.WriteRune(r)
		l.rest = rest
	}
	l.rest = l.rest[1:]
	return text.String(), nil
}

// writeLiteral writes a type's description in ASCII. NumPy wants a record to be
// a list, and its members and their shapes to be tuples.
func writeLiteral(v any, tuple bool) string {
	switch v := v.(type) {
	case string:
		quoted := strconv.QuoteToASCII(v)
		if strings.ContainsAny(v, `'"`) {
			return quoted
		}
		return "'" + quoted[1:len(quoted)-1] + "'"
	case []any:
		parts := make([]string, len(v))
		for i, item := range v {
			parts[i] = writeLiteral(item, !tuple || i == 2)
		}
		switch text := strings.Join(parts, ", "); {
		case !tuple:
			return "[" + text + "]"
		case len(v) == 1:
			return "(" + text + ",)"
		default:
			return "(" + text + ")"
		}
	}
	return fmt.Sprint(v)
}
