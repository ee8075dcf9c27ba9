//go:build cgo

package main

import "github.com/ndslab/ndslab/internal/jsonname"

type text = jsonname.Text

// recast converts between []string and []text, keeping nil.
func recast[To, From ~string](from []From) []To {
	var to []To
	for _, s := range from {
		to = append(to, To(s))
	}
	return to
}
