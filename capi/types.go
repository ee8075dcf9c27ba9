//go:build cgo

package main

import (
	"encoding/json"
	"strings"

	"github.com/ndslab/ndslab/nd"
)

// parseType reads a caller's type: a bare name, or JSON.
func parseType(s string) (t nd.Type, _ error) {
	data := []byte(s)
	if !strings.HasPrefix(s, "{") {
		data, _ = json.Marshal(s) // a string cannot fail
	}
	if err := json.Unmarshal(data, &t); err != nil {
		return nd.Type{}, invalidf("bad type: %w", err)
	}
	return t, nil
}

// formatType is the reverse of [parseType].
func formatType(t nd.Type) string {
	data, _ := t.MarshalJSON() // its members cannot fail
	return strings.Trim(string(data), `"`)
}
