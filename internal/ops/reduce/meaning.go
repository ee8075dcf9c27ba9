package reduce

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// takeMeaning has the source go by the values meant, if attributes say that its cells are packed or may be missing.
func (s *source) takeMeaning(ctx context.Context) error {
	m, attrs, err := join.MeaningOf(ctx, s.array)
	if err != nil || !m.IsCoded() {
		return err
	}
	if s.nullable || s.depth > 1 || s.number.Kind == nd.Bool || s.number.Kind == nd.Complex {
		if slices.ContainsFunc(attrs, func(a format.Attr) bool { return a.Name == "scale_factor" || a.Name == "add_offset" }) {
			return format.Unsupportedf("cells of %v cannot be unpacked by scale_factor or add_offset", m.Type)
		}
		return nil
	}
	meant := m.Unpacked()
	if meant.Type.Kind != nd.Float { // only a float can be missing
		meant = m.Decoded(nd.Float64)
	}
	if s.unpacking, err = m.To(&meant); err != nil {
		return format.Unsupportedf("its values cannot be decoded: %w", err)
	}
	s.read, s.number = m.Type, meant.Type
	_, s.kernels = kernelsFor(s.number)
	if s.unpacking == nil {
		s.read = s.number
	}
	return nil
}
