package sparse

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/pandas"
)

// frameIndex is the index of the pandas frame that a table was, if only its metadata holds that.
func frameIndex(schema *arrow.Schema) *pandas.Range {
	note, _ := schema.Metadata().GetValue(pandas.Key)
	if index, ok := pandas.Index(note); ok && !schema.HasField(index.Name) {
		return &index
	}
	return nil
}

// placeIndex checks that an array has a field for the index. The unnamed,
// consecutive numbers that each piece of a larger frame has need none.
func (in *intake) placeIndex(fields []format.Field) error {
	if in.index == nil {
		return nil
	}
	_, err := predicate.Find(fields, in.index.Name)
	if err != nil && in.index.Unnamed && in.index.Step == 1 {
		in.index = nil
	} else if err != nil {
		return fmt.Errorf("the array has no place for the table's pandas index: %w", err)
	}
	return nil
}

// checkIndex fails, once all rows are read, if the index was for other rows.
func (in *intake) checkIndex() error {
	if in.index == nil || in.index.Len() == in.rows {
		return nil
	}
	return fmt.Errorf("the table has %d rows, but its pandas metadata holds index %q for %d; make the index a column, or remove the metadata",
		in.rows, in.index.Name, in.index.Len())
}
