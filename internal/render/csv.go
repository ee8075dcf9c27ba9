package render

import (
	"strings"

	"github.com/ndslab/ndslab/nd"
)

// Guard keeps a spreadsheet from running a text cell as a formula.
func Guard(text string) string {
	if start := strings.TrimLeft(text, " "); start != "" && strings.IndexByte("=+-@\t\r\n", start[0]) >= 0 {
		return "'" + text
	}
	return text
}

// CSVText adds a cell of text. encoding/csv would write an empty one as it does a null.
func (o Options) CSVText(b []byte, text string) []byte {
	if !o.RawText {
		text = Guard(text)
	}
	if o.Terminal {
		text = Safe(text)
	}
	if needsQuotes(text) {
		return append(append(append(b, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
	}
	return append(b, text...)
}

var separates = [256]bool{',': true, ';': true, '\t': true, '"': true, '\r': true, '\n': true}

// needsQuotes reports text that a reader might split, trim, or take for a comment or a null.
func needsQuotes(text string) bool {
	for i := range len(text) {
		if separates[text[i]] {
			return true
		}
	}
	return text == "" || text[0] == '#' || text != strings.TrimSpace(text)
}

// csv gives records a row each, under a header.
func (s *Stream) csv(shape nd.Shape, o Options) {
	fields := s.Type.Fields
	alone := len(fields) == 1 || s.Type.Kind != nd.Record && (len(shape) < 2 || shape[len(shape)-1] == 1)
	unguarded := Options{RawText: true, Terminal: o.Terminal}
	field := func(b []byte, a nd.Array, cell []byte) []byte {
		switch v := exactValue(a, cell).(type) {
		case nil:
			if alone { // a blank line would be skipped
				return append(b, `""`...)
			}
			return b
		case string:
			return o.CSVText(b, v)
		case nd.Array, []any:
			return unguarded.CSVText(b, string(JSON(nil, a, cell)))
		default:
			return appendPlain(b, v)
		}
	}
	if s.Type.Kind != nd.Record {
		s.rows(shape, ",", false)
		s.cell = printerFor(s.Type, Float, field)
		return
	}
	s.rows(nd.Shape{shape.Cells()}, "", false)
	members := make([]printer, len(fields))
	for i, f := range fields {
		if i > 0 {
			s.head = append(s.head, ',')
		}
		s.head = o.CSVText(s.head, f.Name)
		members[i] = printerFor(f.Type, Float, func(b []byte, a nd.Array, cell []byte) []byte { return field(b, a.Member(f), cell) })
	}
	s.head = append(s.head, '\n')
	s.cell = func(b []byte, a *nd.Array, cell []byte) []byte {
		for i, member := range members {
			if i > 0 {
				b = append(b, ',')
			}
			b = member(b, a, cell[fields[i].Offset:])
		}
		return b
	}
}
