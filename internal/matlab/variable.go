package matlab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// classAttr is the attribute that every variable of a v7.3 file has.
const classAttr = "MATLAB_class"

var numberClasses = map[string]nd.Type{
	"double": nd.Float64, "single": nd.Float32, "logical": nd.Boolean, "canonical empty": nd.Float64,
	"int8": nd.Int8, "int16": nd.Int16, "int32": nd.Int32, "int64": nd.Int64,
	"uint8": nd.Uint8, "uint16": nd.Uint16, "uint32": nd.Uint32, "uint64": nd.Uint64,
}

// marks is what MATLAB's attributes say of a variable.
type marks struct {
	class  string
	empty  bool     // the array holds the variable's size
	rows   int64    // of a sparse matrix; otherwise -1
	fields nd.Array // a struct's names in order, or a reference to them
}

func marksOf(attrs []object.Attr) (m marks, err error) {
	m.rows = -1
	for _, a := range attrs {
		switch {
		case !strings.HasPrefix(a.Name, "MATLAB_"):
		case a.Err != nil:
			err = a.Err
		case a.Name == classAttr:
			m.class, err = only[string](a.Value)
		case a.Name == "MATLAB_sparse":
			m.rows, err = only[int64](a.Value)
		case a.Name == "MATLAB_fields":
			m.fields = a.Value
		case a.Name == "MATLAB_empty":
			var flag int64
			flag, err = only[int64](a.Value)
			m.empty = flag != 0
		}
		if err != nil {
			return m, fmt.Errorf("attribute %q: %w", a.Name, err)
		}
	}
	return m, nil
}

func only[T nd.Element](a nd.Array) (none T, _ error) {
	values, err := nd.Values[T](a)
	if err != nil || len(values) != 1 {
		return none, malformed("one value was expected")
	}
	return values[0], nil
}

func malformed(text string, args ...any) error {
	return format.Markf(format.ErrCorrupt, "it is not as MATLAB saves a variable: "+text, args...)
}

func readAll[T nd.Element](ctx context.Context, a *object.Array, sel nd.Selection) ([]T, nd.Shape, error) {
	cells, err := a.ReadAs(ctx, nd.TypeOf[T](), sel)
	if err != nil {
		return nil, nil, err
	}
	values, err := nd.Values[T](cells)
	return values, cells.Shape, err
}

// variable decodes an object that MATLAB saved.
func (l *loader) variable(ctx context.Context, obj object.Object, m marks, sel nd.Selection) (*Value, error) {
	t, isNumber := numberClasses[m.class]
	if !isNumber && m.class != "char" && m.class != "cell" && m.class != "struct" {
		return nil, format.Unsupportedf("it is a MATLAB object of class %s, which only MATLAB can rebuild; save its contents as a struct", m.class)
	}
	a, isArray := obj.(*object.Array)
	g, isGroup := obj.(*object.Group)
	switch {
	case isGroup && m.class == "struct":
		return l.structure(ctx, g, m)
	case isGroup && m.rows >= 0 && (m.class == "double" || m.class == "logical"):
		return l.sparse(ctx, g, m.rows, t)
	case !isArray || m.class == "struct" && !m.empty:
		return nil, malformed("%s has the class %s", object.KindOf(obj), m.class)
	case m.empty && sel != nil:
		return nil, format.Markf(nd.ErrIndex, "it is empty, and has no part to read")
	case m.empty:
		return l.empty(ctx, a, m)
	case m.class == "cell":
		return l.cell(ctx, a, sel)
	case m.class == "char":
		units, shape, err := readAll[uint16](ctx, a, sel)
		if err != nil {
			return nil, err
		}
		return l.chars(sizeOf(shape), units)
	}
	t, as, err := numbersOf(t, a.Type())
	if err != nil {
		return nil, err
	}
	return l.numbers(ctx, a, sel, t, as)
}

// numbersOf is the type of a class's cells, which may be complex, and the type to read the stored ones as.
func numbersOf(class, stored nd.Type) (t, as nd.Type, err error) {
	if stored.Kind != nd.Record && stored.Kind != nd.Complex {
		return class, class, nil
	} else if class.Kind != nd.Float {
		return t, as, format.Unsupportedf("it holds complex numbers of type %v; save them as single or double", class)
	}
	if t = (nd.Type{Kind: nd.Complex, Size: 2 * class.Size}); stored.Kind == nd.Complex {
		return t, t, nil
	}
	return t, nd.RecordOf(nd.Field{Name: "real", Type: class}, nd.Field{Name: "imag", Type: class}), nil
}

// empty is a variable with no cells, or a struct with no fields.
func (l *loader) empty(ctx context.Context, a *object.Array, m marks) (*Value, error) {
	if a.Shape().Cells() > nd.MaxRank {
		return nil, malformed("it is empty, with too many dimensions")
	}
	size, _, err := readAll[int64](ctx, a, nil)
	if err != nil {
		return nil, err
	}
	fields, err := l.fields(ctx, m)
	if err != nil {
		return nil, err
	}
	count := nd.Shape(size).Cells()
	if len(size) < 2 || nd.Shape(size).Check() != nil || count > 0 && (m.class != "struct" || len(fields) > 0) {
		return nil, malformed("it is empty, with the size %v", size)
	}
	switch m.class {
	case "char":
		return l.chars(size, nil)
	case "cell":
		return &Value{Kind: Cell, Size: size}, nil
	case "struct":
		return (&Value{Kind: Struct, Size: size, Fields: fields, beneath: count}).nameFields(), nil
	}
	return held(Numbers, size, nd.New(numberClasses[m.class], nd.Shape{0})), nil
}

func (l *loader) cell(ctx context.Context, a *object.Array, sel nd.Selection) (*Value, error) {
	if a.Type().Kind != nd.Ref {
		return nil, malformed("its elements are %v, and not references", a.Type())
	}
	refs, err := a.Read(ctx, sel)
	if err != nil {
		return nil, err
	}
	v := &Value{Kind: Cell, Size: sizeOf(refs.Shape)}
	for ref := range refs.Cells() {
		path := refs.Value(ref).(string)
		if path == "" {
			return nil, malformed("an element is missing")
		}
		item, err := l.loadPath(ctx, path)
		if err != nil {
			return nil, err
		}
		v.add(item)
	}
	return v, nil
}

// fields is a struct's names in order, if it lists them. Each is a list of letters.
func (l *loader) fields(ctx context.Context, m marks) (names []string, err error) {
	list := m.fields
	if list.Type.Kind == nd.Ref && list.Shape.Cells() == 1 { // there are too many for an attribute
		err = l.withArray(ctx, list.Value(list.Data[list.Offset:][:nd.SpanSize]).(string), func(a *object.Array) (err error) {
			list, err = a.Read(ctx, nil)
			return err
		})
	}
	if err != nil || list.Type.Kind != nd.List {
		return nil, err
	}
	for name := range list.Cells() {
		names = append(names, string(list.Heap.Get(name)))
	}
	return names, nil
}

func (l *loader) withArray(ctx context.Context, path string, work func(*object.Array) error) error {
	return l.with(ctx, path, func(obj object.Object) error {
		a, ok := obj.(*object.Array)
		if !ok {
			return malformed("%s is not an array", path)
		}
		return work(a)
	})
}

// structure is a struct. In an array of them, each field is references with no class of its own.
func (l *loader) structure(ctx context.Context, g *object.Group, m marks) (*Value, error) {
	names, err := members(ctx, g)
	if err != nil {
		return nil, err
	}
	listed, err := l.fields(ctx, m)
	if err != nil {
		return nil, err
	}
	if slices.Sort(names); slices.Equal(slices.Sorted(slices.Values(listed)), names) {
		names = listed
	}
	v := record()
	var columns []*Value
	for _, name := range names {
		err := l.with(ctx, object.MemberPath(g.Path(), name), func(member object.Object) error {
			attrs, err := member.Attrs(ctx)
			if err != nil {
				return err
			}
			a, isArray := member.(*object.Array)
			var item *Value
			if isArray && a.Type().Kind == nd.Ref && !hasClass(attrs) {
				item, err = l.cell(ctx, a, nil)
				columns = append(columns, item)
			} else if item, err = l.load(ctx, member); err == nil {
				v.set(name, item)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if columns == nil {
		return v.nameFields(), nil
	}
	if len(v.Fields) > 0 || slices.ContainsFunc(columns, func(c *Value) bool { return !slices.Equal(c.Size, columns[0].Size) }) {
		return nil, malformed("its fields differ in size")
	}
	v.Size, v.Fields = columns[0].Size, names
	for i := range columns[0].Items {
		for _, column := range columns {
			v.add(column.Items[i])
		}
	}
	return v.nameFields(), nil
}

func hasClass(attrs []object.Attr) bool {
	return slices.ContainsFunc(attrs, func(a object.Attr) bool { return a.Name == classAttr })
}

// sparse is a matrix stored by columns. One of zeros has only where its columns start.
func (l *loader) sparse(ctx context.Context, g *object.Group, rows int64, t nd.Type) (*Value, error) {
	var starts, indexes []int64
	err := l.withArray(ctx, object.MemberPath(g.Path(), "jc"), func(a *object.Array) (err error) {
		starts, _, err = readAll[int64](ctx, a, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(starts) == 0 || starts[0] != 0 || !slices.IsSorted(starts) {
		return nil, malformed("its columns are out of order")
	}
	count, values := starts[len(starts)-1], nd.New(t, nd.Shape{0})
	if used := (nd.Selection{nd.Between(0, count)}); count > 0 {
		err = l.withArray(ctx, object.MemberPath(g.Path(), "ir"), func(a *object.Array) (err error) {
			indexes, _, err = readAll[int64](ctx, a, used)
			return err
		})
		if err != nil {
			return nil, err
		}
		err = l.withArray(ctx, object.MemberPath(g.Path(), "data"), func(a *object.Array) error {
			t, as, err := numbersOf(t, a.Type())
			if err == nil {
				values, err = a.ReadAs(ctx, as, used)
			}
			values.Type = t
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for col := range starts[1:] {
		last := int64(-1)
		for _, row := range indexes[starts[col]:starts[col+1]] {
			if row <= last || row >= rows {
				return nil, malformed("the rows of column %d are out of order or out of range", col+1)
			}
			last = row
		}
	}
	v := &Value{Kind: Sparse, Size: []int64{rows, int64(len(starts) - 1)}}
	for _, part := range []nd.Array{values, nd.From(indexes), nd.From(starts)} {
		v.add(held(Numbers, sizeOf(part.Shape), part))
	}
	return v, nil
}
