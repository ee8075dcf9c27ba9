// Package meta reads and writes the JSON documents of Zarr 2 and 3. It does no I/O.
package meta

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/lazy"
)

// Python writes NaN and Infinity bare, which JSON does not allow. While a
// document is in memory, numbers that no program writes stand in for them.
const (
	bareNaN      = "0e99999"
	bareInfinity = "1e99999"
)

var (
	pythonWords = lazy.Regexp(`"(?:[^"\\]|\\.)*"|NaN|Infinity|\b[01]e99999\b`)
	toStandIn   = map[string]string{"NaN": bareNaN, "Infinity": bareInfinity}
	fromStandIn = map[string]string{bareNaN: "NaN", bareInfinity: "Infinity"}
)

func swapWords(text []byte, words map[string]string) []byte {
	return pythonWords().ReplaceAllFunc(text, func(word []byte) []byte {
		if other, ok := words[string(word)]; ok {
			return []byte(other)
		}
		return word
	})
}

func fromPython(text []byte) []byte {
	if json.Valid(text) {
		return text
	}
	return swapWords(text, toStandIn)
}

func toPython(text []byte) []byte {
	if !bytes.Contains(text, []byte("e99999")) {
		return text
	}
	return swapWords(text, fromStandIn)
}

// Object is a JSON object that keeps the order and the text of its members, so
// that what ndslab does not understand survives a rewrite.
type Object struct {
	names  []string
	values map[string]json.RawMessage
}

// ParseObject reads a document.
func ParseObject(text []byte) (o Object, err error) {
	if text = bytes.TrimPrefix(text, []byte("\uFEFF")); json.Valid(text) { // which json.Unmarshal would find out twice
		err = o.UnmarshalJSON(bytes.TrimSpace(text))
	} else {
		err = json.Unmarshal(fromPython(text), &o)
	}
	if err != nil {
		return o, format.Corruptf("%w", err)
	}
	return o, nil
}

// objectOf makes an object of names and values in turn.
func objectOf(pairs ...any) (o Object) {
	for pair := range slices.Chunk(pairs, 2) {
		o.Set(pair[0].(string), pair[1])
	}
	return o
}

// Text is the object as a document.
func (o Object) Text() []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, marshal(o), "", "  ") // marshal gives valid JSON
	return toPython(append(text.Bytes(), '\n'))
}

// Len is the number of members.
func (o Object) Len() int { return len(o.names) }

// All yields the members in order.
func (o Object) All() iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		for _, name := range o.names {
			if !yield(name, o.values[name]) {
				return
			}
		}
	}
}

// Get decodes a member into v, and reports whether it is there, is not null, and fits.
func (o Object) Get(name string, v any) bool {
	return !isNull(o.values[name]) && unmarshal(o.values[name], v) == nil
}

// Set adds or replaces a member.
func (o *Object) Set(name string, value any) { o.setRaw(name, marshal(value)) }

func (o *Object) setRaw(name string, value json.RawMessage) {
	if o.values == nil {
		o.values = map[string]json.RawMessage{}
	}
	if _, ok := o.values[name]; !ok {
		o.names = append(o.names, name)
	}
	o.values[name] = value
}

// Without is a copy of o that lacks the named members.
func (o Object) Without(names ...string) Object {
	o = Object{slices.Clone(o.names), maps.Clone(o.values)}
	o.names = slices.DeleteFunc(o.names, func(name string) bool { return slices.Contains(names, name) })
	for _, name := range names {
		delete(o.values, name)
	}
	return o
}

// UnmarshalJSON implements [json.Unmarshaler]. It only finds the members of valid
// JSON, since consolidated metadata is large and few of them are looked at.
func (o *Object) UnmarshalJSON(text []byte) error {
	if isNull(text) {
		return nil
	}
	whole := gjson.ParseBytes(text)
	if !whole.IsObject() {
		return errors.New("not a JSON object")
	}
	for name, value := range whole.ForEach {
		o.setRaw(name.Str, json.RawMessage(value.Raw))
	}
	return nil
}

// object is a member that is an object.
func (o Object) object(name string) (member Object, ok bool) {
	ok = !isNull(o.values[name]) && member.UnmarshalJSON(o.values[name]) == nil
	return member, ok
}

// lines is the object with a member on each line, and the text of each as it is.
func (o Object) lines(indent string) json.RawMessage {
	text, between := []byte("{"), "\n"
	for name, value := range o.All() {
		text = append(append(append(text, between...), indent...), "  "...)
		text = append(append(gjson.AppendJSONString(text, name), ": "...), value...)
		between = ",\n"
	}
	return append(text, "\n"+indent+"}"...)
}

// MarshalJSON implements [json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o.names))
	for i, name := range o.names {
		members[i] = slices.Concat(marshal(name), []byte(":"), o.values[name])
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

func isNull(text []byte) bool { return len(text) == 0 || string(text) == "null" }

// marshal encodes a value that this package has made, and that cannot fail to encode.
func marshal(v any) json.RawMessage {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(v)
	return bytes.TrimSpace(text.Bytes())
}

// unmarshal keeps every digit of numbers.
func unmarshal(text []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	return d.Decode(v)
}

// extension is how Zarr 3 names a type, grid, key encoding or codec.
type extension struct {
	Name   string `json:"name"`
	Config Object `json:"configuration,omitzero"`
}

func named(name string, config ...any) extension { return extension{name, objectOf(config...)} }

// UnmarshalJSON also takes the short form, a name alone.
func (e *extension) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &e.Name)
	}
	type fields extension
	return json.Unmarshal(text, (*fields)(e))
}
