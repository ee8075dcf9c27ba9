package schema

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// LabelsDir is the folder of an array in which its dimension labels lie, each as an array.
const LabelsDir = "__labels"

// LabelsInside reports whether every dimension label lies in the array's own folder.
func (s *Schema) LabelsInside() bool {
	return !slices.ContainsFunc(s.Labels, func(l Label) bool {
		return !fs.ValidPath(l.URI) || !strings.HasPrefix(l.URI, LabelsDir+"/")
	})
}

// domainRecord is what dimension labels depend on.
func (s *Schema) domainRecord() (w wire.Writer) {
	for _, dim := range s.Dims {
		w.U8(uint8(dim.Type))
		w.Sized(4, dim.Domain.Lo)
		w.Sized(4, dim.Domain.Hi)
	}
	return w
}

// ExportLabels gives the schema's dimension labels, after the domain that they are for.
func (s *Schema) ExportLabels() []byte {
	var w wire.Writer
	w.Sized(4, s.domainRecord())
	for _, l := range s.Labels {
		w.Bytes(l.record)
	}
	return w
}

// ImportLabels is the reverse of ExportLabels.
func (s *Schema) ImportLabels(data []byte) error {
	r, imported := &wire.Reader{Rest: data}, Schema{}
	if !bytes.Equal(r.Sized(4), s.domainRecord()) {
		return errors.New("the dimension labels are for another domain")
	}
	for len(r.Rest) > 0 && r.Err() == nil {
		imported.Labels = append(imported.Labels, readLabel(r))
	}
	if !imported.LabelsInside() {
		r.Failf("a dimension label lies outside its array")
	}
	if r.Err() == nil {
		s.Labels = imported.Labels
	}
	return r.Err()
}
