package main

// #include "sparse.h"
import "C"

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
)

// importTable takes over a stream. It restores what arrow-go's cdata loses of
// a dictionary: that it is ordered, and the extension type of its values.
func importTable(stream *C.struct_ArrowArrayStream) (array.RecordReader, error) {
	dictionaries, described := dictionariesOf(stream)
	imported, err := cdata.ImportCRecordReader((*cdata.CArrowArrayStream)(unsafe.Pointer(stream)), nil)
	if err != nil {
		return nil, err
	}
	table := imported.(array.RecordReader)
	if !described {
		table.Release()
		return nil, errors.New("the stream failed to give it")
	}
	fields, metadata := table.Schema().Fields(), table.Schema().Metadata()
	for i, f := range fields {
		if t, ok := f.Type.(*arrow.DictionaryType); ok {
			d := dictionaries[i]
			fields[i].Type = &arrow.DictionaryType{IndexType: t.IndexType, ValueType: t.ValueType, Ordered: d.ordered}
			fields[i].Metadata = arrow.NewMetadata(slices.Concat(f.Metadata.Keys(), d.values.Keys()), slices.Concat(f.Metadata.Values(), d.values.Values()))
		}
	}
	return restored{table, arrow.NewSchema(fields, &metadata)}, nil
}

type restored struct {
	array.RecordReader
	schema *arrow.Schema
}

func (r restored) Schema() *arrow.Schema { return r.schema }

type dictionary struct {
	ordered bool
	values  arrow.Metadata
}

// dictionariesOf describes a stream's dictionaries, by column.
func dictionariesOf(stream *C.struct_ArrowArrayStream) (_ map[int]dictionary, ok bool) {
	schema := C.new_schema(stream)
	if schema == nil {
		return nil, false
	}
	defer C.drop_schema(schema)
	found := map[int]dictionary{}
	for i := 0; schema.children != nil && i < int(schema.n_children); i++ {
		if column := unsafe.Slice(schema.children, i+1)[i]; column != nil && column.dictionary != nil {
			values, _ := cdata.ImportCArrowField((*cdata.CArrowSchema)(unsafe.Pointer(column.dictionary))) // a fault shows again in the whole
			found[i] = dictionary{column.flags&C.ARROW_FLAG_DICTIONARY_ORDERED != 0, values.Metadata}
		}
	}
	return found, true
}
