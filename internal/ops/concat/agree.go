package concat

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// mismatch is the error for what two files have, of one object, that does not go together.
func mismatch(a, b *file, key string, what any) error {
	if key == "/" {
		return fmt.Errorf("%s and %s have %v", a.name, b.name, what)
	}
	return fmt.Errorf("%s and %s have, in %q, %v", a.name, b.name, strings.TrimPrefix(strings.TrimPrefix(key, outside), "/"), what)
}

// agree checks that two files differ only as a join allows.
func agree(a, b *file) error {
	for _, pair := range [][2]*file{{a, b}, {b, a}} {
		for _, key := range pair[0].keys {
			if pair[1].members[key] == nil {
				return fmt.Errorf("%s has %s, and %s has not", pair[0].name, pair[0].members[key].path, pair[1].name)
			}
		}
	}
	for _, key := range a.keys {
		if what := a.members[key].differs(b.members[key]); what != "" {
			return mismatch(a, b, key, what)
		}
	}
	return nil
}

func (m *member) differs(other *member) string {
	switch {
	case m.kind != other.kind:
		return m.kind + " and " + other.kind
	case !m.named.Equal(other.named):
		return fmt.Sprintf("different types (%v and %v)", m.named, other.named)
	case m.info == nil:
		return ""
	case m.axis != other.axis || !join.DimsAgree(m.info.Dims, other.info.Dims):
		return fmt.Sprintf("different axes (%q of %v, and %q of %v)", m.info.Dims, m.info.Shape, other.info.Dims, other.info.Shape)
	case !slices.Equal(m.across(), other.across()):
		return fmt.Sprintf("shapes that do not fit together (%v and %v)", m.info.Shape, other.info.Shape)
	case m.axis >= 0:
		return ""
	}
	a, b := m.meaning, other.meaning
	if a.Packing, b.Packing = "", ""; a.Differs(&b) != "" {
		return a.Differs(&b)
	} else if m.digest != other.digest {
		return "different values, though it does not lie along the joined dimension"
	}
	return ""
}

// across is the shape without its length along the joined axis.
func (m *member) across() nd.Shape {
	shape := slices.Clone(m.info.Shape)
	if m.axis >= 0 {
		shape[m.axis] = 0
	}
	return shape
}

// digest stands for an array's values, whatever their type and packing if they can be decoded.
func digest(ctx context.Context, a *object.Array, m *join.Meaning) (string, error) {
	hash, decoded := sha256.New(), m.Decoded(nd.Float64)
	if conversion, err := m.Stated().To(&decoded); err == nil && decoded.Made {
		values := join.Converted(a.Data.Info(), conversion, nd.Float64, join.ReaderOf(a), a.Fail)
		if err := hashFloats(ctx, a, values, hash); !errors.Is(err, nd.ErrConvert) {
			return string(hash.Sum(nil)), err
		}
		hash.Reset()
	}
	fmt.Fprintln(hash, m.Packing)
	err := a.Job(ctx).Stream(ctx, a.Data, a.Type(), func(_ nd.Box, cells nd.Array) error {
		hashCells(hash, cells)
		return nil
	})
	return string(hash.Sum(nil)), err
}

func hashFloats(ctx context.Context, a *object.Array, d format.Dataset, hash io.Writer) error {
	return a.Job(ctx).Stream(ctx, d, nd.Float64, func(_ nd.Box, cells nd.Array) error {
		values, err := nd.Values[float64](cells)
		if err != nil {
			return err
		}
		for i, v := range values { // NaN and zero each have several patterns of bits
			if math.IsNaN(v) {
				values[i] = math.NaN()
			} else if v == 0 {
				values[i] = 0
			}
		}
		data, _ := nd.From(values).Bytes()
		_, err = hash.Write(data)
		return err
	})
}

func hashCells(hash io.Writer, cells nd.Array) {
	for cell := range cells.Cells() {
		hashValue(hash, cells.Value(cell))
	}
}

func hashValue(hash io.Writer, value any) {
	switch value := value.(type) {
	case nd.Array:
		fmt.Fprint(hash, value.Shape)
		hashCells(hash, value)
	case []any:
		for _, member := range value {
			hashValue(hash, member)
		}
	default:
		fmt.Fprintf(hash, "%q", fmt.Sprint(value))
	}
}
