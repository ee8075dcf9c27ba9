package filter

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
)

// kinds are the filters that users can ask for, by name.
var kinds = map[string]Kind{
	"gzip": Gzip, "zstd": Zstd, "lz4": LZ4, "rle": RLE, "bzip2": Bzip2, "doubledelta": DoubleDelta,
	"bitwidth": BitWidth, "bitshuffle": Bitshuffle, "shuffle": Shuffle, "positivedelta": PositiveDelta,
	"md5": MD5, "sha256": SHA256, "dictionary": Dictionary, "floatscale": FloatScale, "xor": XOR, "delta": Delta,
}

func (k Kind) String() string {
	for name, kind := range kinds {
		if kind == k {
			return name
		}
	}
	if k == WebP {
		return "webp"
	}
	return "filter" + strconv.Itoa(int(k))
}

func (f Filter) String() string { return f.step().String() }

// level is the level that libtiledb gives the compressor.
func (f Filter) level() int {
	switch level := int(f.Level); {
	case f.Kind == Gzip && (level < 0 || level > 9):
		return 6
	case f.Kind == Zstd && level < -7:
		return 3
	case f.Kind == Bzip2:
		return min(max(level, 1), 9)
	default:
		return min(level, 22)
	}
}

func (f Filter) step() codec.Step {
	var args []any
	switch {
	case f.Kind == Gzip || f.Kind == Zstd || f.Kind == Bzip2:
		args = []any{f.level()}
	case f.Kind == FloatScale:
		args = []any{f.Scale, f.Offset, f.Width}
	case f.Window != New(f.Kind).Window:
		args = []any{f.Window}
	case f.As != datatype.Any:
		args = []any{f.As}
	}
	step := codec.Step{Name: f.Kind.String()}
	for _, arg := range args {
		step.Args = append(step.Args, fmt.Sprint(arg))
	}
	return step
}

// Spec is the pipeline in users' words.
func (p Pipeline) Spec() codec.Spec {
	spec := codec.Spec{}
	for _, f := range p.Filters {
		spec = append(spec, f.step())
	}
	return spec
}

// FromSpec is the pipeline that users' words ask for.
func FromSpec(spec codec.Spec) (Pipeline, error) {
	var p Pipeline
	for _, step := range spec {
		kind, ok := kinds[step.Name]
		if step.Name == "zlib" || step.Name == "deflate" {
			kind, ok = Gzip, true
		}
		if !ok {
			return p, format.Unsupportedf("TileDB has no codec %q; it has %s",
				step.Name, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
		}
		f := New(kind)
		if err := f.parseArgs(step); err != nil {
			return p, err
		}
		p.Filters = append(p.Filters, f)
	}
	return p, nil
}

func (f *Filter) parseArgs(step codec.Step) (err error) {
	level := int(f.Level)
	switch {
	case f.Kind == Gzip:
		level, err = step.Level(4, 0, 9)
	case f.Kind == Zstd:
		level, err = step.Level(3, -7, 22)
	case f.Kind == Bzip2:
		level, err = step.Level(9, 1, 9)
	case len(step.Args) == 0:
	case f.Kind == BitWidth || f.Kind == PositiveDelta:
		var window int
		window, err = step.Level(0, 1, math.MaxInt32)
		f.Window = uint32(window)
	case (f.Kind == Delta || f.Kind == DoubleDelta) && len(step.Args) == 1:
		f.As, err = datatype.Parse(step.Args[0])
	case f.Kind == FloatScale:
		if _, err = fmt.Sscanln(strings.Join(step.Args, " "), &f.Scale, &f.Offset, &f.Width); err != nil || !f.scales() {
			err = fmt.Errorf("codec %v: write floatscale:SCALE:OFFSET:BYTES, with 1, 2, 4 or 8 bytes", step)
		}
	default:
		err = fmt.Errorf("codec %v: %s takes no such arguments", step, step.Name)
	}
	f.Level = int32(level)
	return err
}
