package table

import (
	"bytes"
	"cmp"
	"io"
	"unicode/utf8"
)

// bareRows splits text that has no quotes, as tables of numbers mostly do,
// several times as fast as encoding/csv.
type bareRows struct {
	text      string // after the current row
	separator byte
	line      int // of the current row
}

// bareRecords is the records of a block that follows some lines, or nil if it needs encoding/csv.
func bareRecords(block []byte, separator rune, skipped int) *records {
	// Spaces separate cells however many there are.
	if separator == ' ' || separator >= utf8.RuneSelf || len(block) > maxRecord || bytes.IndexByte(block, '"') >= 0 {
		return nil
	}
	return &records{bare: &bareRows{string(block), byte(separator), skipped}}
}

// next gives what [records.next] sets. It reuses the room of cells.
func (b *bareRows) next(cells []string) (_ []string, gap int, _ error) {
	for b.text != "" {
		b.line++
		var filled bool
		if cells, filled = b.split(cells[:0]); filled {
			return cells, gap, nil
		}
		gap = cmp.Or(gap, b.line)
	}
	return nil, gap, io.EOF
}

// split takes one line, and reports whether any cell holds something.
func (b *bareRows) split(cells []string) (_ []string, filled bool) {
	text, separator := b.text, b.separator
	for start, end := 0, 0; ; start = end {
		for end < len(text) && text[end] != separator && text[end] != '\n' {
			end++
		}
		cell := trim(text[start:end])
		cells, filled = append(cells, cell), filled || cell != ""
		if end == len(text) || text[end] == '\n' {
			b.text = text[min(end+1, len(text)):]
			return cells, filled
		}
		end++
	}
}
