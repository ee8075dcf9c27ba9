package hdf5

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/virtual"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

const (
	maxVirtualDepth = 32      // of virtual datasets over virtual datasets
	maxMappings     = 1 << 20 // that numbered names may stand for

	fillAdvice = "to read fill values in its place, ask to fill what is missing"
)

// virtualLayout is the mappings of a virtual dataset, with what was unlimited
// cut to the sources as they were when it was opened.
type virtualLayout struct {
	*dataset
	lineage   lineage
	mappings  []mapping
	regions   []virtual.Region // where each mapping lies in the dataset
	ends      []numberedEnd
	allowance wire.Allowance
}

type mapping struct {
	file, path string
	from       message.Selection
	extent     nd.Shape // the source's shape, if that set the length of an unlimited selection
}

func (m *mapping) String() string {
	if m.file == "." {
		return m.path
	}
	return m.file + "/" + strings.TrimPrefix(m.path, "/")
}

// lineage is the chain of virtual datasets that led to a source.
type lineage struct {
	object
	parent *lineage
	depth  int
	// shapes holds those of sources while a dataset is being opened. Without it,
	// layers of unlimited mappings would open the lowest once for each way down.
	shapes map[string]nd.Shape
}

func (d *dataset) openVirtual(ctx context.Context, via *lineage) error {
	v := &virtualLayout{dataset: d, lineage: lineage{object: d.object, parent: via}}
	for l := via; l != nil; l = l.parent {
		if l.file == d.file && l.header.Addr == d.header.Addr {
			return format.Corruptf("a virtual dataset is its own source")
		}
		v.lineage.depth++
	}
	if v.lineage.depth >= maxVirtualDepth {
		return format.Markf(format.ErrLimit, "virtual datasets are nested more than %d deep", maxVirtualDepth)
	}
	stored, err := d.storedMappings(ctx)
	if err != nil {
		return err
	}
	if v.lineage.shapes = map[string]nd.Shape{}; via != nil && via.shapes != nil {
		v.lineage.shapes = via.shapes
	}
	defer func() { v.lineage.shapes = nil }()
	d.virtual = v
	return v.bind(ctx, stored)
}

func (d *dataset) storedMappings(ctx context.Context) ([]message.Mapping, error) {
	if d.layout.Addr == wire.Undefined {
		return nil, nil
	}
	collection, err := heap.ReadCollection(ctx, d.file.source, d.layout.Addr)
	if err != nil {
		return nil, err
	}
	data, err := collection.Object(d.layout.HeapIndex)
	if err != nil {
		return nil, err
	}
	return message.ParseMappings(d.file.source.Sizes, data)
}

// bind adds the mappings. An axis that has an unlimited one ends where the last mapped cell does.
func (v *virtualLayout) bind(ctx context.Context, stored []message.Mapping) error {
	open := make([]bool, len(v.info.Shape))
	for _, m := range stored {
		region, err := virtual.NewRegion(m.Virtual, v.info.Shape)
		if err != nil {
			return err
		}
		switch first, axis := numbered(m, 0), region.Unlimited(); {
		case axis < 0:
			err = v.add(first, region)
		case first.String() != numbered(m, 1).String():
			open[axis], err = true, v.addNumbered(ctx, m, region)
		default:
			open[axis], err = true, v.addGrowing(ctx, first, region)
		}
		if err != nil {
			return err
		}
	}
	v.info.Shape = slices.Clone(v.info.Shape)
	for axis := range open {
		if open[axis] {
			v.info.Shape[axis] = 0
			for _, r := range v.regions {
				v.info.Shape[axis] = max(v.info.Shape[axis], r.End(axis))
			}
		}
	}
	return nil
}

func (v *virtualLayout) add(m *mapping, region virtual.Region) error {
	v.mappings, v.regions = append(v.mappings, *m), append(v.regions, region)
	return v.allowance.Take(v.file.source, "the names of virtual sources", len(m.file)+len(m.path))
}

// numbered is a mapping with %b in its names replaced by a block's number.
func numbered(m message.Mapping, block int64) *mapping {
	file, path := m.File, m.Path
	if strings.Contains(file, "%") || strings.Contains(path, "%") {
		r := strings.NewReplacer("%%", "%", "%b", strconv.FormatInt(block, 10))
		file, path = r.Replace(file), r.Replace(path)
	}
	return &mapping{file: file, path: path, from: m.Source}
}

// addNumbered maps a source to each block, up to the first that is missing.
func (v *virtualLayout) addNumbered(ctx context.Context, stored message.Mapping, region virtual.Region) error {
	for block := int64(0); len(v.mappings) < maxMappings; block++ {
		m := numbered(stored, block)
		_, err := v.sourceShape(ctx, m)
		if isMissing(err) && (block > 0 || v.file.container.opts.FillMissing) {
			v.ends = append(v.ends, numberedEnd{stored, block})
			return nil
		} else if err != nil {
			return err
		}
		one, err := region.Block(block)
		if err = cmp.Or(err, v.add(m, one)); err != nil {
			return err
		}
	}
	return format.Markf(format.ErrLimit, "a virtual dataset has more than %d sources", maxMappings)
}

// addGrowing maps as much as one source has.
func (v *virtualLayout) addGrowing(ctx context.Context, m *mapping, region virtual.Region) (err error) {
	if m.extent, err = v.sourceShape(ctx, m); v.forgives(err) {
		return nil
	} else if err != nil {
		return err
	}
	from, err := virtual.NewRegion(m.from, m.extent)
	if err == nil {
		region, err = region.Match(from, m.extent)
	}
	return cmp.Or(err, v.add(m, region))
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, format.ErrNoObject)
}

// forgives reports whether err is of a missing source that is to read as fill values.
func (v *virtualLayout) forgives(err error) bool {
	return v.file.container.opts.FillMissing && isMissing(err)
}

func (v *virtualLayout) sourceShape(ctx context.Context, m *mapping) (nd.Shape, error) {
	key := v.file.name + "\x00" + m.file + "\x00" + m.path
	if shape, ok := v.lineage.shapes[key]; ok {
		return shape, nil
	}
	source, err := v.source(ctx, m)
	if err != nil {
		return nil, err
	}
	v.lineage.shapes[key] = source.info.Shape
	return source.info.Shape, nil
}

// source opens a mapping's dataset. Only the container's cache keeps anything of it.
func (v *virtualLayout) source(ctx context.Context, m *mapping) (_ *dataset, err error) {
	o := v.object
	if m.file != "." {
		o.file, err = v.file.linked(ctx, m.file)
	}
	if err == nil {
		o, err = o.file.lookup(ctx, m.path)
	}
	if isMissing(err) {
		return nil, fmt.Errorf("virtual source %q: %w; %s", m, err, fillAdvice)
	}
	var found format.Object
	if err == nil {
		found, err = o.classify(ctx, &v.lineage)
	}
	source, ok := found.(*dataset)
	if err == nil && !ok {
		err = format.Corruptf("it is not a dataset")
	}
	if err != nil {
		return nil, fmt.Errorf("virtual source %q: %w", m, err)
	}
	return source, nil
}

// names lists the sources.
func (v *virtualLayout) names() []string {
	names := make([]string, len(v.mappings))
	for i := range v.mappings {
		names[i] = v.mappings[i].String()
	}
	return slices.Compact(names)
}

func (v *virtualLayout) plan(sel nd.Selection, p format.Planner) error {
	fill := func(at nd.Selection) error { return p.Fill(at, v.info.Fill) }
	return virtual.Divide(sel, v.regions, fill, func(i int, shares []nd.Selection) error {
		return p.Later(func(ctx context.Context, p format.Planner) error { return v.planSource(ctx, i, sel, shares, p) })
	})
}

// planSource plans the cells of mapping i within some shares of the result of sel.
func (v *virtualLayout) planSource(ctx context.Context, i int, sel nd.Selection, shares []nd.Selection, p format.Planner) error {
	m, region := &v.mappings[i], v.regions[i]
	source, err := v.source(ctx, m)
	if err != nil && !v.forgives(err) {
		return err
	}
	var from virtual.Region
	if source != nil {
		if from, err = v.sourceRegion(m, region, source.info.Shape); err != nil {
			return fmt.Errorf("virtual source %q: %w", m, err)
		}
	}
	for _, share := range shares {
		if source == nil {
			err = region.Within(sel.Then(share), func(at nd.Selection) error { return p.Fill(share.Then(at), v.info.Fill) })
		} else {
			err = virtual.Pair(ctx, region, from, sel.Then(share), func(at, from nd.Selection) error {
				return v.include(p, share.Then(at), from, m, source)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *virtualLayout) sourceRegion(m *mapping, region virtual.Region, shape nd.Shape) (virtual.Region, error) {
	from, err := virtual.NewRegion(m.from, shape)
	if err == nil && m.extent != nil && from.Unlimited() >= 0 && len(shape) == len(m.extent) {
		from, err = from.Match(from, m.extent)
	}
	if err == nil && (from.Unlimited() >= 0 || from.Cells() != region.Cells()) {
		err = format.Markf(format.ErrCorrupt, "its shape %v does not give the %d cells that are mapped from it", shape, region.Cells())
	}
	return from, err
}

// include plans one piece, which may pass the edge of a source that is smaller than was planned.
func (v *virtualLayout) include(p format.Planner, at, from nd.Selection, m *mapping, source *dataset) error {
	shape := source.info.Shape
	if from.Check(shape) == nil {
		return p.Include(at, from, source, "")
	}
	if !v.file.container.opts.FillMissing {
		return format.Markf(format.ErrCorrupt, "virtual source %q has shape %v, which lacks some of %v; %s", m, shape, from, fillAdvice)
	}
	within, present, ok := from.Clip(shape.Box())
	if !ok {
		return p.Fill(at, v.info.Fill)
	}
	// The axes of at and from that are longer than 1 pair up in order.
	kept, j := at.Shape().Box(), 0
	for i, r := range from {
		for ; r.Count > 1 && at[j].Count == 1; j++ {
		}
		if r.Count > 1 {
			kept.Hi[j] = within[i].Count
			j++
		}
	}
	err := p.Include(at.Then(kept.Selection()), present, source, "")
	for _, rest := range at.Shape().Box().Subtract(kept) {
		err = errors.Join(err, p.Fill(at.Then(rest.Selection()), v.info.Fill))
	}
	return err
}
