package predicate

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a mistake in a condition.
type Error struct {
	Position int // in characters, from 1
	Message  string
}

func (e *Error) Error() string {
	return fmt.Sprintf("condition, at character %d: %s", e.Position, e.Message)
}

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	textToken
	signToken
)

type token struct {
	kind tokenKind
	text string // of a textToken, without its quotes and escapes
	at   int    // in bytes
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end"
	}
	return fmt.Sprintf("%.40q", t.text)
}

// scanner cuts a condition into tokens, by Python's rules.
type scanner struct {
	src string
	at  int
}

func (s *scanner) errorf(at int, text string, args ...any) error {
	return &Error{utf8.RuneCountInString(s.src[:at]) + 1, fmt.Sprintf(text, args...)}
}

var signs = []string{"<=", ">=", "==", "!=", "<", ">", "(", ")", "[", "]", ",", "&", "|", "-", "+"}

func (s *scanner) next() (token, error) {
	rest := strings.TrimLeftFunc(s.src[s.at:], unicode.IsSpace)
	s.at = len(s.src) - len(rest)
	first, _ := utf8.DecodeRuneInString(rest)
	quote := strings.IndexAny(rest[:min(len(rest), 3)], `'"`)
	switch {
	case rest == "":
		return s.cut(endToken, 0), nil
	case quote >= 0 && strings.Trim(rest[:quote], "bBrRuU") == "":
		return s.text(strings.ToLower(rest[:quote]))
	case isDigit(rest[0]) || first == '.' && len(rest) > 1 && isDigit(rest[1]):
		return s.cut(numberToken, numberLength(rest)), nil
	case inName(first):
		return s.cut(nameToken, len(rest)-len(strings.TrimLeftFunc(rest, inName))), nil
	}
	for _, sign := range signs {
		if strings.HasPrefix(rest, sign) {
			return s.cut(signToken, len(sign)), nil
		}
	}
	hint := map[rune]string{
		'=': "; write == to compare",
		'.': `; write a name that holds one as attr("a.b")`,
		'!': "; write not",
		'~': "; write not",
	}[first]
	return token{}, s.errorf(s.at, "unexpected %q%s", first, hint)
}

func (s *scanner) cut(kind tokenKind, n int) token {
	s.at += n
	return token{kind, s.src[s.at-n : s.at], s.at - n}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func inName(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.Nd, unicode.M) }

func numberLength(s string) int {
	for i, c := range s {
		exponentSign := (c == '+' || c == '-') && s[i-1]|0x20 == 'e'
		if !inName(c) && c != '.' && !exponentSign {
			return i
		}
	}
	return len(s)
}

// text scans a quoted string that has the given prefix.
func (s *scanner) text(prefix string) (token, error) {
	start := s.at
	quote, rest := s.src[start+len(prefix)], s.src[start+len(prefix)+1:]
	var out []byte
	for rest != "" && rest[0] != quote {
		switch {
		case rest[0] != '\\' || len(rest) == 1:
			out, rest = append(out, rest[0]), rest[1:]
		case strings.Contains(prefix, "r"):
			out, rest = append(out, rest[:2]...), rest[2:]
		default:
			out, rest = unescape(out, rest, strings.Contains(prefix, "b"))
		}
	}
	if rest == "" {
		return token{}, s.errorf(start, "this quote is never closed")
	}
	s.at = len(s.src) - len(rest) + 1
	return token{textToken, string(out), start}, nil
}

// unescape appends the escape that starts rest. As in Python, an unknown one stays as it is.
func unescape(out []byte, rest string, bytes bool) ([]byte, string) {
	if digits := rest[1:min(len(rest), 4)]; rest[1] >= '0' && rest[1] <= '7' {
		digits = digits[:len(digits)-len(strings.TrimLeft(digits, "01234567"))]
		code, _ := strconv.ParseUint(digits, 8, 16)
		return appendChar(out, rune(code), bytes), rest[1+len(digits):]
	}
	r, _, tail, err := strconv.UnquoteChar(rest, rest[1])
	if err != nil {
		return append(out, '\\'), rest[1:]
	}
	return appendChar(out, r, bytes), tail
}

func appendChar(out []byte, r rune, bytes bool) []byte {
	if bytes && r < 256 {
		return append(out, byte(r))
	}
	return utf8.AppendRune(out, r)
}
