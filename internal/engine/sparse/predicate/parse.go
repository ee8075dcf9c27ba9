// Package predicate turns conditions and ranges into a format.Cond, and evaluates
// one: on what is known of a tile, and then on its cells, into a bitmap.
package predicate

import (
	"fmt"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
)

// Limits on a condition.
const (
	MaxLength = 16 << 20 // bytes
	MaxDepth  = 200      // of brackets and nots, as in Python
)

// Parse reads a condition in TileDB-Py's syntax. From loosest to tightest:
//
//	either     = both {"or" both}
//	both       = negation {"and" negation}
//	negation   = "not" negation | union
//	union      = meet {"|" meet}
//	meet       = test {"&" test}
//	test       = "(" either ")" | operand sign operand {sign operand}
//	           | name ["not"] "in" list | name "is" ["not"] "None"
func Parse(text string, schema *format.Schema) (format.Cond, error) {
	if len(text) > MaxLength {
		return format.Cond{}, fmt.Errorf("%w: a condition of %d bytes; the most is %d", format.ErrLimit, len(text), MaxLength)
	}
	p := &parser{scanner: scanner{src: text}, schema: schema}
	p.advance()
	cond := p.either()
	if p.token.kind != endToken {
		p.fail(p.token.at, "expected and, or or the end, but found %v", p.token)
	}
	if p.err != nil {
		return cond, p.err
	}
	return withMissing(cond, schema), nil
}

// parser keeps its first error, after which every token is the end.
type parser struct {
	scanner
	schema *format.Schema
	token  token
	depth  int
	err    error
	labels map[int]map[string]int // for each field with an Enum, the index of each value
}

func (p *parser) fail(at int, text string, args ...any) {
	if p.err == nil {
		p.err = p.errorf(at, text, args...)
	}
	p.token = token{}
}

func (p *parser) advance() token {
	was := p.token
	if p.err == nil {
		p.token, p.err = p.next()
	}
	return was
}

// accept takes the next token if it is the given sign or word.
func (p *parser) accept(word string) bool {
	if p.token.text != word || p.token.kind == textToken {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail(p.token.at, "expected %s, but found %v", word, p.token)
	}
}

func (p *parser) joined(word string, op format.Op, part func() format.Cond) format.Cond {
	args := []format.Cond{part()}
	for p.accept(word) {
		args = append(args, part())
	}
	return Join(op, args...)
}

// Join is the And or the Or of conditions.
func Join(op format.Op, args ...format.Cond) format.Cond {
	if len(args) == 1 {
		return args[0]
	}
	return format.Cond{Op: op, Args: args}
}

func (p *parser) either() format.Cond { return p.joined("or", format.Or, p.both) }
func (p *parser) both() format.Cond   { return p.joined("and", format.And, p.negation) }
func (p *parser) meet() format.Cond   { return p.joined("&", format.And, p.test) }

func (p *parser) negation() format.Cond {
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.token.at, "nested more than %d deep", MaxDepth)
	}
	defer func() { p.depth-- }()
	if p.accept("not") {
		return Negate(p.negation())
	}
	return p.joined("|", format.Or, p.meet)
}

var opposites = map[format.Op]format.Op{
	format.And: format.Or, format.Or: format.And,
	format.Less: format.GreaterEqual, format.GreaterEqual: format.Less,
	format.Greater: format.LessEqual, format.LessEqual: format.Greater,
	format.Equal: format.NotEqual, format.NotEqual: format.Equal,
	format.In: format.NotIn, format.NotIn: format.In,
	format.IsNull: format.NotNull, format.NotNull: format.IsNull,
}

// Negate turns every operator of a parsed condition around, as TileDB does. So
// a null fails both a comparison and its negation, and a NaN both x < 1 and x >= 1.
func Negate(c format.Cond) format.Cond {
	args := c.Args
	c.Op, c.Args = opposites[c.Op], nil
	for _, arg := range args {
		c.Args = append(c.Args, Negate(arg))
	}
	return c
}

var comparisons = map[string][2]format.Op{ // as written, and with its sides swapped
	"<": {format.Less, format.Greater}, "<=": {format.LessEqual, format.GreaterEqual},
	">": {format.Greater, format.Less}, ">=": {format.GreaterEqual, format.LessEqual},
	"==": {format.Equal, format.Equal}, "!=": {format.NotEqual, format.NotEqual},
}

func (p *parser) test() format.Cond {
	if p.accept("(") {
		defer p.expect(")")
		return p.either()
	}
	left := p.operand()
	switch {
	case p.accept("in"):
		return p.membership(left, format.In)
	case p.accept("not"):
		p.expect("in")
		return p.membership(left, format.NotIn)
	case p.accept("is"):
		op := format.Equal
		if p.accept("not") {
			op = format.NotEqual
		}
		none := operand{at: p.token.at, field: -1}
		p.expect("None")
		return p.comparison(left, [2]format.Op{op, op}, none)
	}
	var chain []format.Cond
	for {
		ops, ok := comparisons[p.token.text]
		if !ok || p.token.kind != signToken {
			break
		}
		p.advance()
		right := p.operand()
		chain, left = append(chain, p.comparison(left, ops, right)), right
	}
	if chain == nil {
		p.fail(p.token.at, "expected a comparison such as == or in, but found %v", p.token)
	}
	return Join(format.And, chain...)
}

// operand is a field, or else a value, which is nil for None.
type operand struct {
	at    int
	field int
	value any
}

func (p *parser) operand() operand {
	o := operand{at: p.token.at, field: -1}
	if p.accept("val") {
		if p.token.text != "(" {
			return p.named(o, "val", "")
		}
		p.advance()
		defer p.expect(")")
	}
	negative, signed := false, false
	for p.token.kind == signToken && strings.Contains("+-", p.token.text) {
		negative, signed = negative != (p.advance().text == "-"), true
	}
	switch t := p.advance(); {
	case t.kind == numberToken:
		n, ok := parseNumber(t.text)
		if !ok {
			p.fail(t.at, "%v is not a number", t)
		} else if negative {
			n.Neg(n)
		}
		o.value = n
	case signed || t.kind == signToken || t.kind == endToken:
		p.fail(t.at, "expected a name or a value, but found %v", t)
	case t.kind == textToken:
		o.value = t.text
	case t.text == "True" || t.text == "False":
		o.value = t.text == "True"
	case t.text == "None":
	case (t.text == "attr" || t.text == "dim" || t.text == "col") && p.accept("("):
		name := p.advance()
		if name.kind != textToken {
			p.fail(name.at, "expected a name in quotes, but found %v", name)
		}
		p.expect(")")
		return p.named(o, name.text, t.text)
	default:
		return p.named(o, t.text, "")
	}
	return o
}

func (p *parser) named(o operand, name, role string) operand {
	field, err := Find(p.schema.Fields, name)
	switch {
	case p.err != nil:
	case err != nil:
		p.fail(o.at, "%v; text needs quotes", err)
	case role == "attr" && field < p.schema.Rank:
		p.fail(o.at, "%q is a dimension, not an attribute", name)
	case role == "dim" && field >= p.schema.Rank:
		p.fail(o.at, "%q is an attribute, not a dimension", name)
	}
	o.field = field
	return o
}

// Find is the position of the field that has a name. Its error lists the names there are.
func Find(fields []format.Field, name string) (int, error) {
	for i := range fields {
		if fields[i].Name == name {
			return i, nil
		}
	}
	names := make([]string, len(fields))
	for i := range fields {
		names[i] = fmt.Sprintf("%q", fields[i].Name)
	}
	return -1, format.Markf(format.ErrNoObject, "%.80q is not one of %s", name, strings.Join(names, ", "))
}

func (p *parser) comparison(left operand, ops [2]format.Op, right operand) format.Cond {
	op := ops[0]
	if (left.field < 0) == (right.field < 0) {
		p.fail(left.at, "a comparison needs a name on one side and a value on the other")
	} else if left.field < 0 {
		left, op, right = right, ops[1], left
	}
	if p.err != nil {
		return format.Cond{}
	}
	cond, err := p.compare(left.field, op, right.value)
	if err != nil {
		p.fail(right.at, "%v", err)
	}
	return cond
}

func (p *parser) membership(left operand, op format.Op) format.Cond {
	closer := "]"
	if left.field < 0 {
		p.fail(left.at, "in needs a name on its left")
	} else if p.accept("(") {
		closer = ")"
	} else {
		p.expect("[")
	}
	if p.err != nil {
		return format.Cond{}
	}
	cond := format.Cond{Op: op, Field: left.field, Values: format.NewColumn(p.schema.Fields[left.field].Type)}
	for p.err == nil && !p.accept(closer) {
		member := p.operand()
		if member.value == nil {
			p.fail(member.at, "a list holds values only; test for null with == None")
		} else if one := p.comparison(left, comparisons["=="], member); p.err == nil && one.Op == format.Equal {
			cond.Values.Add(one.Values.Cell(0))
		}
		if !p.accept(",") {
			p.expect(closer)
			break
		}
	}
	return cond
}
