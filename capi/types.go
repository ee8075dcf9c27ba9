//go:build cgo

package main

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/nd"
)

// numbers holds the types of numbers by their names, which nearly every small write gives.
var numbers sync.Map

// parseType reads a caller's type: a bare name, or JSON.
func parseType(s string) (t nd.Type, _ error) {
	if known, ok := numbers.Load(s); ok {
		return known.(nd.Type), nil
	}
	data, bare := []byte(s), !strings.HasPrefix(s, "{")
	if bare {
		data, _ = json.Marshal(s) // a string cannot fail
	}
	if err := json.Unmarshal(data, &t); err != nil {
		return nd.Type{}, invalidf("bad type: %w", err)
	}
	if bare && t.IsNumber() {
		numbers.Store(strings.Clone(s), t)
	}
	return t, nil
}

// formatType is the reverse of [parseType].
func formatType(t nd.Type) string {
	data, _ := t.MarshalJSON() // its members cannot fail
	return strings.Trim(string(data), `"`)
}
