package locate

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate/zipstore"
)

// findInZip goes on with a search inside the zip at one of its prefixes.
func (s *search) findInZip(ctx context.Context, i int) (Target, error) {
	zip, err := zipstore.Open(ctx, format.Place{Store: s.store, Name: s.names[i]})
	if err != nil {
		return Target{}, fmt.Errorf("%s: %w", s.shown(i), err)
	}
	inside := *s
	inside.store = zip
	if only, ok := zip.OnlyFolder(); ok && i == len(s.names)-1 {
		inside.names = append(slices.Clone(s.names), s.names[i]+"/"+only)
		if s.escaped {
			only = url.PathEscape(only)
		}
		inside.text = strings.TrimRight(s.text, "/") + "/" + only
	}
	return inside.find(ctx, i)
}

// Renewed is the target in a store that shows its files as they now are, which an open zip does not.
func (t Target) Renewed(ctx context.Context) (Target, error) {
	zip, ok := t.Place.Store.(*zipstore.Store)
	if !ok {
		return t, nil
	}
	zip, err := zip.Reopen(ctx)
	if err != nil {
		return t, err
	}
	s := *t.search
	s.store = zip
	t.Place.Store, t.search = zip, &s
	return t, nil
}
