// Package jsonname carries names through JSON.
package jsonname

import (
	"encoding/json"
	"unicode/utf8"
)

// Text is a name from or for a file. Unlike a string, it keeps bytes that are
// not UTF-8 on its way through JSON, so that it still finds its object.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	out, err := mapValid([]byte{'"'}, []byte(t), func(run []byte) ([]byte, error) {
		quoted, err := json.Marshal(string(run))
		return quoted[1 : len(quoted)-1], err
	})
	return append(out, '"'), err
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*string)(t))
	}
	out, err := mapValid(nil, data[1:len(data)-1], func(run []byte) ([]byte, error) {
		var s string
		err := json.Unmarshal([]byte(`"`+string(run)+`"`), &s)
		return []byte(s), err
	})
	*t = Text(out)
	return err
}

// mapValid appends data to out, with each run of valid UTF-8 converted.
func mapValid(out, data []byte, convert func(run []byte) ([]byte, error)) ([]byte, error) {
	for len(data) > 0 {
		end := 0
		for end < len(data) {
			r, n := utf8.DecodeRune(data[end:])
			if r == utf8.RuneError && n == 1 {
				break
			}
			end += n
		}
		run, err := convert(data[:end])
		if err != nil {
			return nil, err
		}
		next := min(end+1, len(data))
		out, data = append(append(out, run...), data[end:next]...), data[next:]
	}
	return out, nil
}
