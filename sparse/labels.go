package sparse

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// labeller turns values into the indexes of an enumerated attribute.
type labeller struct {
	field *format.Field
	known map[string]int
	open  bool            // it adds the labels that it does not know
	seen  arrow.ArrayData // the last dictionary
	of    column.Column   // its values, converted
	index []int           // and their indexes, or -1
}

// newLabeller gives f an Enum of its own, which it may lengthen.
func newLabeller(f *format.Field, open bool) *labeller {
	own := *f.Enum
	own.Values.Data, own.Values.Offsets = slices.Clip(own.Values.Data), slices.Clip(own.Values.Offsets)
	f.Enum = &own
	return &labeller{field: f, known: predicate.Labels(f.Enum), open: open}
}

// find is the index of a label, or -1 if it has none and can get none.
func (l *labeller) find(label []byte) int {
	if index, ok := l.known[string(label)]; ok {
		return index
	}
	coding, values := column.CodingOf(l.field.Type), &l.field.Enum.Values
	if !l.open || uint64(values.Len()) >= coding.Max()-coding.Zero() { // libtiledb keeps the highest index back
		return -1
	}
	l.known[string(label)] = values.Len()
	values.Add(label)
	return values.Len() - 1
}

func (l *labeller) values(a arrow.Array, from nd.Type) (column.Column, error) {
	c, err := importColumn(a, from)
	if err != nil {
		return c, err
	}
	return convert(c, from, l.field.Enum.Type)
}

// learn takes all of a dictionary's labels, used or not, so that they keep their order.
func (l *labeller) learn(dictionary arrow.Array, from nd.Type) (err error) {
	if l.seen == dictionary.Data() {
		return nil
	}
	if l.of, err = l.values(dictionary, from); err != nil {
		return format.Markf(nd.ErrConvert, "in its dictionary, %v", err)
	}
	l.seen, l.index = dictionary.Data(), make([]int, l.of.Len())
	last := -1
	for i := range l.index {
		if l.of.Null(i) {
			continue
		}
		// Labels that are still being learnt take their order from the dictionaries, which must agree.
		if l.index[i] = l.find(l.of.Cell(i)); l.open && l.field.Enum.Ordered && l.index[i] >= 0 && l.index[i] < last {
			l.seen = nil
			return format.Markf(nd.ErrConvert, "its ordered dictionaries differ on the place of %s; state its labels",
				predicate.Show(&l.of, i, l.field.Enum.Type))
		}
		last = max(last, l.index[i])
	}
	return nil
}

func (l *labeller) indexes(a arrow.Array, from nd.Type) (_ column.Column, err error) {
	var values column.Column
	dictionary, coded := a.(*array.Dictionary)
	if coded {
		err = l.learn(dictionary.Dictionary(), from)
		values = l.of
	} else {
		values, err = l.values(a, from)
	}
	out := format.NewColumn(l.field.Type)
	column.Pad(&out, a.Len())
	for row := 0; row < a.Len() && err == nil; row++ {
		at, index := row, 0
		if coded && a.IsValid(row) {
			if at = dictionary.GetValueIndex(row); at < 0 || at >= len(l.index) {
				return out, &RowError{Row: int64(row), Err: errIndex}
			}
		}
		switch {
		case a.IsNull(row) || values.Null(at):
			setNull(&out, row)
		case coded:
			index = l.index[at]
		default:
			index = l.find(values.Cell(at))
		}
		if index < 0 {
			err = &RowError{Row: int64(row), Err: l.unknown(&values, at)}
		}
		putBits(out.Cell(row), uint64(index))
	}
	return out, err
}

func (l *labeller) unknown(values *column.Column, at int) error {
	why := "their order has no place for it"
	if l.open {
		why = l.field.Type.String() + " can index no more"
	}
	return format.Markf(nd.ErrConvert, "%s is not one of its labels, and %s", predicate.Show(values, at, l.field.Enum.Type), why)
}
