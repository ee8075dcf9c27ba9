//go:build !purego

package lz

import "github.com/ndslab/ndslab/codec/internal/kernel"

// quickVector finds what quickPortable would, until a span is no longer left.
// s.found must have room for all that it can find.
func (m *matcher) quickVector(s *search) {
	if kernel.Vector {
		searchVector(m, s)
	}
}

//go:noescape
func searchVector(m *matcher, s *search)
