package meta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/filter"
	"github.com/ndslab/ndslab/nd"
)

// The names of a record in Zarr 3. The extension now has the new one, which zarr-python 3.1 does not read.
const oldRecords, newRecords = "structured", "struct"

// Limits on types.
const (
	maxCell    = 16 << 20 // bytes
	maxNesting = 32
)

var (
	numberTypes = []nd.Type{
		nd.Boolean, nd.Int8, nd.Int16, nd.Int32, nd.Int64, nd.Uint8, nd.Uint16, nd.Uint32, nd.Uint64,
		nd.Float16, nd.Float32, nd.Float64, nd.Complex64, nd.Complex128,
	}
	blob = nd.ListOf(nd.Uint8)
	// The names that zarr-python gives to NumPy's types in Zarr 3.
	sizedNames = map[nd.Kind]string{nd.Bytes: "null_terminated_bytes", nd.Runes: "fixed_length_utf32", nd.Opaque: "raw_bytes"}
	timeNames  = map[nd.Kind]string{nd.Time: "numpy.datetime64", nd.Duration: "numpy.timedelta64"}
)

func unknownType(text []byte) error {
	return format.Unsupportedf("the Zarr data type %.80s is not supported", marshal(json.RawMessage(text)))
}

func checkCell(t nd.Type) error {
	if t.Size > maxCell {
		return format.Markf(format.ErrLimit, "cells of %d bytes pass the limit of %d", t.Size, maxCell)
	}
	return nil
}

// parseCell3 is parseType3 for a whole cell, which may also be of a type that reads as a wider one.
func parseCell3(text json.RawMessage) (nd.Type, *filter.Narrow, error) {
	var e extension
	if unmarshal(text, &e) == nil {
		if narrow := filter.NarrowType(e.Name); narrow != nil {
			return narrow.Type, narrow, nil
		}
	}
	t, err := parseType3(text, 0)
	return t, nil, err
}

// parseType3 reads a Zarr 3 data_type. The codecs give its byte order.
func parseType3(text json.RawMessage, depth int) (nd.Type, error) {
	var e extension
	if unmarshal(text, &e) != nil || depth > maxNesting {
		return nd.Type{}, format.Corruptf("data_type is missing, malformed or nested too deep")
	}
	if i := slices.IndexFunc(numberTypes, func(t nd.Type) bool { return t.String() == e.Name }); i >= 0 {
		return numberTypes[i], nil
	}
	var size, scale int
	var unit, descr string
	e.Config.Get("length_bytes", &size)
	e.Config.Get("scale_factor", &scale)
	e.Config.Get("unit", &unit)
	if scale != 1 {
		unit = strconv.Itoa(scale) + unit
	}
	unit = strings.TrimSuffix("["+unit+"]", "[generic]")
	switch e.Name {
	case "complex_float32":
		return nd.Complex64, nil
	case "complex_float64":
		return nd.Complex128, nil
	case "string":
		return nd.Text, nil
	case "bytes", "variable_length_bytes":
		return blob, nil
	case oldRecords, newRecords:
		return parseRecord3(e.Config, depth)
	case sizedNames[nd.Bytes]:
		descr = fmt.Sprint("S", size)
	case sizedNames[nd.Opaque]:
		descr = fmt.Sprint("V", size)
	case sizedNames[nd.Runes]:
		descr = "U" + strconv.FormatFloat(float64(size)/4, 'f', -1, 64)
	case timeNames[nd.Time]:
		descr = "M8" + unit
	case timeNames[nd.Duration]:
		descr = "m8" + unit
	default:
		if bits, err := strconv.Atoi(strings.TrimPrefix(e.Name, "r")); err == nil && e.Name[0] == 'r' && bits%8 == 0 {
			descr = fmt.Sprint("V", bits/8)
		}
	}
	t, err := nd.ParseDescr(descr)
	if err != nil {
		return t, unknownType(text)
	}
	return t, checkCell(t)
}

// parseRecord3 takes members as [name, type] or as {name, data_type}.
func parseRecord3(config Object, depth int) (nd.Type, error) {
	var members []json.RawMessage
	config.Get("fields", &members)
	fields := make([]nd.Field, len(members))
	for i, text := range members {
		var m struct {
			Name string          `json:"name"`
			Type json.RawMessage `json:"data_type"`
		}
		err := unmarshal(text, &m)
		if err != nil && unmarshal(text, &[]any{&m.Name, &m.Type}) != nil {
			return nd.Type{}, unknownType(text)
		}
		fields[i].Name = m.Name
		if fields[i].Type, err = parseType3(m.Type, depth+1); err != nil {
			return nd.Type{}, err
		} else if fields[i].Type.HasSpans() {
			return nd.Type{}, unknownType(text)
		}
	}
	return recordOf(fields)
}

// recordOf is nd.RecordOf for members that come from a file.
func recordOf(fields []nd.Field) (nd.Type, error) {
	names := map[string]bool{}
	for _, f := range fields {
		names[f.Name] = true
	}
	if len(fields) == 0 || len(names) < len(fields) {
		return nd.Type{}, format.Corruptf("a record has no members, or two of one name")
	}
	t := nd.RecordOf(fields...)
	return t, checkCell(t)
}

// type3 names a type that [plainType] gave, and its records by the name given.
func type3(t nd.Type, records string) any {
	switch t.Kind {
	case nd.String:
		return "string"
	case nd.List:
		return "variable_length_bytes"
	case nd.Bytes, nd.Runes, nd.Opaque:
		return named(sizedNames[t.Kind], "length_bytes", t.Size)
	case nd.Time, nd.Duration:
		unit := strings.TrimLeft(t.Unit, "0123456789")
		scale := json.Number(cmp.Or(strings.TrimSuffix(t.Unit, unit), "1"))
		return named(timeNames[t.Kind], "unit", cmp.Or(unit, "generic"), "scale_factor", scale)
	case nd.Record:
		fields := make([]any, len(t.Fields))
		for i, f := range t.Fields {
			if member := type3(f.Type, records); records == newRecords {
				fields[i] = objectOf("name", f.Name, "data_type", member)
			} else {
				fields[i] = []any{f.Name, member}
			}
		}
		return named(records, "fields", fields)
	}
	return t.String()
}

// bigEndian is t with every number in it big-endian.
func bigEndian(t nd.Type) nd.Type {
	t.BigEndian = t.Size > 1 && (t.IsNumber() || t.Kind == nd.Runes || timeNames[t.Kind] != "")
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = bigEndian(f.Type)
	}
	return t
}

// maxUnrolled is the most bytes of a Vector whose cells become the members of a record.
const maxUnrolled = 32 << 10

// plainType is the type, known to zarr-python, whose cells have the same bytes as
// those of a packed type t. Where the two differ, a hint keeps t.
func plainType(t nd.Type, version int) (nd.Type, error) {
	switch {
	case t.IsSpan() && t.Kind != nd.List:
		return nd.Text, nil
	case t.Equal(blob):
		return t, nil
	case t.HasSpans() || t.Kind == nd.Vector && t.Size > maxUnrolled:
		return t, format.Unsupportedf("Zarr cannot hold type %v; use HDF5, or choose one field", t)
	case t.Kind == nd.Record || t.Kind == nd.Vector || t.Kind == nd.Nullable:
		return plainRecord(t, version)
	}
	t.Labels, t.ASCII = nil, false
	if t.Size == 0 || t.IsNumber() && !slices.ContainsFunc(numberTypes, t.Native().Equal) {
		return t, format.Unsupportedf("Zarr cannot hold type %v; use HDF5, or ask for another type", t)
	}
	return t, nil
}

// plainRecord makes records in Zarr 2 flat, since zarr-python cannot open nested ones there.
func plainRecord(t nd.Type, version int) (nd.Type, error) {
	var fields []nd.Field
	for _, f := range membersOf(t) {
		member, err := plainType(f.Type, version)
		if err != nil {
			return t, err
		} else if version == 3 || member.Kind != nd.Record {
			fields = append(fields, nd.Field{Name: f.Name, Type: member})
			continue
		}
		for _, inner := range member.Fields {
			fields = append(fields, nd.Field{Name: f.Name + "." + inner.Name, Type: inner.Type})
		}
	}
	plain, err := recordOf(fields)
	if err != nil {
		return t, format.Unsupportedf("Zarr cannot hold type %v; use HDF5, or choose one field", t)
	}
	return plain, nil
}

func membersOf(t nd.Type) []nd.Field {
	switch t.Kind {
	case nd.Nullable:
		return []nd.Field{{Name: "value", Type: *t.Elem}, {Name: "valid", Type: nd.Boolean}}
	case nd.Vector:
		fields := make([]nd.Field, t.Dims.Cells())
		for i := range fields {
			fields[i] = nd.Field{Name: fmt.Sprint("f", i), Type: *t.Elem}
		}
		return fields
	}
	return slices.Clone(t.Fields)
}
