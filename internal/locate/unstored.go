package locate

import "github.com/ndslab/ndslab/internal/format"

// Unstored is the target of a container that its format makes up of others, which lie
// beside near. Its label stands in messages, and is no location that can be opened.
func Unstored(f format.Format, label string, near format.Place, o Options) Target {
	place := format.Place{Store: near.Store, Name: near.Name + " and others"}
	s := &search{options: o, store: place.Store, names: []string{place.Name}, text: label}
	return Target{Format: f, Place: place, Path: "/", Exists: true, File: label, search: s}
}
