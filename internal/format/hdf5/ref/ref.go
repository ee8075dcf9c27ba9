// Package ref holds HDF5's references as ndslab shows them: as text.
//
//	/group/data                  an object; empty text is a null reference
//	/group/data//@units          an attribute of it
//	/group/data//[0:4,2:3][6:8,2:3]  blocks of it; [...] is all of it, and [] none
//	/group/data//(0,1)(5,5)      points of it
//	/group/data//{0:10:3:2}      start:stride:count:block along each axis
//	"other.h5":/group/data       any of these in another file, its name quoted as in Go
//	#800                         in place of a path: the address of an object that has none
//
// No path holds two slashes in a row, so the text is never ambiguous.
package ref

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/nd"
)

// Ref is a reference. The zero value is a null one.
type Ref struct {
	File   string // empty for the file that holds the reference
	Path   string
	Attr   string
	Region *message.Selection
}

func (r Ref) String() string {
	text := r.Path
	if r.File != "" {
		text = strconv.Quote(r.File) + ":" + text
	}
	switch {
	case r.Attr != "":
		return text + "//@" + r.Attr
	case r.Region != nil:
		return text + "//" + formatRegion(r.Region)
	}
	return text
}

func formatRegion(s *message.Selection) string {
	var text []byte
	group := func(brackets string, rank int, axis func(i int) []int64) {
		separator := brackets[0]
		for i := range rank {
			for _, v := range axis(i) {
				text, separator = strconv.AppendInt(append(text, separator), v, 10), ':'
			}
			separator = ','
		}
		text = append(text, brackets[1])
	}
	for _, p := range s.Points {
		group("()", len(p), func(i int) []int64 { return p[i : i+1] })
	}
	for _, b := range s.Blocks {
		group("[]", len(b.Lo), func(i int) []int64 { return []int64{b.Lo[i], b.Hi[i]} })
	}
	switch slabs := s.Slabs; {
	case s.Kind == message.All:
		return "[...]"
	case s.Kind == message.Regular && !slices.ContainsFunc(slabs, func(s message.Slab) bool { return s.Count != 1 || s.Block < 1 }):
		group("[]", len(slabs), func(i int) []int64 { return []int64{slabs[i].Start, slabs[i].Start + slabs[i].Block} })
	case s.Kind == message.Regular:
		group("{}", len(slabs), func(i int) []int64 { return []int64{slabs[i].Start, slabs[i].Stride, slabs[i].Count, slabs[i].Block} })
	case text == nil:
		return "[]"
	}
	return string(text)
}

// Parse is the reverse of [Ref.String].
func Parse(text string) (Ref, error) {
	r := Ref{Path: text}
	if quoted, err := strconv.QuotedPrefix(text); err == nil && quoted[0] == '"' && quoted != `""` && strings.HasPrefix(text[len(quoted):], ":") {
		r.File, _ = strconv.Unquote(quoted) // QuotedPrefix has vetted it
		r.Path = text[len(quoted)+1:]
	}
	if r.Path == "" {
		return r, nil
	}
	path, rest, found := strings.Cut(r.Path[1:], "//") // the root's own slash is no separator
	r.Path = r.Path[:1] + path
	if attr, ok := strings.CutPrefix(rest, "@"); ok && attr != "" {
		r.Attr = attr
	} else if found {
		if r.Region = parseRegion(rest); r.Region == nil {
			return Ref{}, fmt.Errorf("reference %.200q: write a region like /data//[0:4,2:3] or /data//(0,1)(5,5)", text)
		}
	}
	return r, nil
}

var groupPattern = lazy.Regexp(`^(\([\d,]+\)|\[[\d:,]+\]|\{[-\d:,]+\})`)

// parseRegion gives nil for bad text.
func parseRegion(text string) *message.Selection {
	switch text {
	case "[...]":
		return &message.Selection{Kind: message.All}
	case "[]":
		return &message.Selection{Kind: message.None}
	}
	s, rank := new(message.Selection), 0
	for rest := text; rest != "" || rank == 0; {
		group := groupPattern().FindString(rest)
		if group == "" || group[0] != text[0] || s.Slabs != nil {
			return nil
		}
		axes := strings.Split(group[1:len(group)-1], ",")
		if rank != 0 && rank != len(axes) || len(axes) > message.MaxRank || !addGroup(s, group[0], axes) {
			return nil
		}
		rank, rest = len(axes), rest[len(group):]
	}
	return s
}

func addGroup(s *message.Selection, bracket byte, axes []string) bool {
	columns := make([][]int64, map[byte]int{'(': 1, '[': 2, '{': 4}[bracket])
	for _, axis := range axes {
		fields := strings.Split(axis, ":")
		for i := range columns {
			v, err := strconv.ParseInt(fields[min(i, len(fields)-1)], 10, 64)
			if err != nil || len(fields) != len(columns) || v < 0 && (i < 2 || v != wire.Unlimited) {
				return false
			}
			columns[i] = append(columns[i], v)
		}
	}
	switch bracket {
	case '(':
		s.Kind, s.Points = message.Points, append(s.Points, columns[0])
	case '[':
		s.Kind, s.Blocks = message.Blocks, append(s.Blocks, nd.Box{Lo: columns[0], Hi: columns[1]})
		return !s.Blocks[len(s.Blocks)-1].Empty()
	default:
		s.Kind = message.Regular
		for i := range axes {
			s.Slabs = append(s.Slabs, message.Slab{Start: columns[0][i], Stride: columns[1][i], Count: columns[2][i], Block: columns[3][i]})
		}
	}
	return true
}
