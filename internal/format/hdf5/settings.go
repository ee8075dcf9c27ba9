package hdf5

import (
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/nd"
)

// imaginaryNames gives the name of a complex number's second member, by that of its first.
var imaginaryNames = map[string]string{"re": "im", "real": "imag"}

// settings gives the Settings of the Info.
func (d *dataset) settings() map[string]string {
	switch t := d.stored.Stored; {
	case d.info.Type.Kind == nd.Complex && len(t.Members) == 2 && imaginaryNames[t.Members[0].Name] != "":
		return map[string]string{"complex": t.Members[0].Name}
	case hasReferences(d.info.Type) && t.Refs() != datatype.Object:
		return map[string]string{"references": settings["references"][min(t.Refs(), datatype.Object2)]}
	}
	return nil
}

// complexType stores complex numbers under other names than h5py's, as MATLAB needs.
func (t *tx) complexType(cells nd.Type, first string) (newType, error) {
	half := nd.Type{Kind: nd.Float, Size: cells.Size / 2, BigEndian: cells.BigEndian}
	pair := nd.RecordOf(nd.Field{Name: first, Type: half}, nd.Field{Name: imaginaryNames[first], Type: half})
	record, err := datatype.For(t.sink.Sizes, pair, datatype.Object)
	if err != nil {
		return newType{}, err
	}
	return newType{Mapping: datatype.Map(record.Stored)}, nil
}
