package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

// parseRanges reads flags such as x=0:9,12,20:. Ends stay text, which the query reads as the dimension's type.
func parseRanges(flags []string, dims []sparse.Field) (map[string][]sparse.Range, error) {
	ranges := map[string][]sparse.Range{}
	for _, flag := range flags {
		name, list, ok := strings.Cut(flag, "=")
		if name = strings.TrimSpace(name); !ok {
			return nil, fmt.Errorf("--range %s: start with a dimension's name, as in %s=0:9", flag, dims[0].Name)
		}
		timed := slices.ContainsFunc(dims, func(d sparse.Field) bool { return d.Name == name && d.Type.Kind == nd.Time })
		for _, item := range splitBare(list, ',') {
			r, err := parseRange(item, timed)
			if err != nil {
				return nil, fmt.Errorf("--range %s: %w", flag, err)
			}
			ranges[name] = append(ranges[name], r)
		}
	}
	return ranges, nil
}

var (
	hasClock = lazy.Regexp(`\d-\d\d[T ]\d`)
	minutes  = lazy.Regexp(`^\d\d($|[^\d])`)
)

func parseRange(item string, timed bool) (sparse.Range, error) {
	var ends []string
	for _, part := range splitBare(item, ':') {
		if last := len(ends) - 1; timed && last >= 0 && hasClock().MatchString(ends[last]) && minutes().MatchString(part) {
			ends[last] += ":" + part // the colon is a clock's
		} else {
			ends = append(ends, part)
		}
	}
	switch {
	case len(ends) == 2:
		return sparse.Range{Lo: rangeEnd(ends[0]), Hi: rangeEnd(ends[1])}, nil
	case len(ends) > 2:
		return sparse.Range{}, errors.New(`a range is low:high, with no step; put "quotes" around text that has a colon`)
	case rangeEnd(ends[0]) == nil:
		return sparse.Range{}, errors.New("a point is missing")
	}
	return sparse.Point(rangeEnd(ends[0])), nil
}

// rangeEnd is nil for no limit. A number with no quotes is marked, since for a datetime it is a count and not a date.
func rangeEnd(text string) any {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	if last := len(text) - 1; last > 0 && (text[0] == '"' || text[0] == '\'') && text[last] == text[0] {
		return text[1:last]
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return json.Number(text)
	}
	return text
}

// splitBare splits at each separator that is not in quotes. A quote within a word, as in 5'UTR, is none.
func splitBare(text string, separator byte) (parts []string) {
	var quote byte
	start := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case (c == '"' || c == '\'') && (i == 0 || strings.IndexByte(",: ", text[i-1]) >= 0):
			quote = c
		case c == separator:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
