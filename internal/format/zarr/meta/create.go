package meta

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// settings lists the values that each of format.Spec.Settings can have.
var settings = map[string][]string{
	"version":      {"2", "3"},
	"keys":         {"default", "v2"},
	"separator":    {"/", "."},
	"order":        {"C", "F"},
	"records":      {oldRecords, newRecords},
	"consolidated": {"true", "false"},
}

// CheckSettings refuses a setting that Zarr does not have.
func CheckSettings(given map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if values, ok := settings[name]; !ok {
			return fmt.Errorf("there is no Zarr setting %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
		} else if !slices.Contains(values, given[name]) {
			return fmt.Errorf("the Zarr setting %s is %q or %q, and not %q", name, values[0], values[1], given[name])
		}
	}
	return nil
}

// Request is an array to create.
type Request struct {
	format.Spec
	Version int
	Own     *Array   // what Like's documents say, if it is a Zarr array
	Mask    nd.Array // Like's MaskAttr, if it has one
}

// draft is the choices that go into an array's document.
type draft struct {
	plain                 nd.Type
	shape, chunks, shards nd.Shape
	order                 []int
	codecs                []extension
	fill                  any
	dims                  []string
	keys, separator       string
	records               string // their name in Zarr 3
}

// NewArray makes an array's documents, choosing what the request leaves open.
func NewArray(r Request) (n *Node, err error) {
	t := r.Type.Packed()
	if r.Version == 3 && (t.Fields != nil || t.Elem != nil) {
		t = t.Native() // zarr-python ignores the byte order of records
	}
	if len(r.Dims) != len(r.Shape) || len(r.Dims) == 0 && r.Version == 3 {
		r.Dims = nil
	}
	d := draft{shape: append(nd.Shape{}, r.Shape...), dims: r.Dims}
	if r.Own != nil {
		d.records = r.Own.records
	}
	d.records = cmp.Or(r.Settings["records"], d.records, oldRecords)
	h := hints{Null: r.Null}
	if slices.ContainsFunc(r.Origin, func(at int64) bool { return at != 0 }) {
		h.Origin = r.Origin
	}
	written, err := writeType(t)
	if err != nil {
		return nil, err
	}
	if d.plain, err = plainType(t, r.Version); err != nil {
		return nil, err
	} else if !d.plain.Equal(t) && !isText(t) {
		h.Type = written
	}
	if !utf8.ValidString(strings.Join(r.Dims, ",")) {
		return nil, format.Unsupportedf("Zarr cannot hold the axis names %q, which are not UTF-8", r.Dims)
	}
	if err := cmp.Or(d.chooseKeys(r), d.chooseChunks(r), d.chooseCodecs(r), d.chooseFill(r, t)); err != nil {
		return nil, err
	}
	if r.Version == 3 {
		n = d.document3()
	} else if n, err = d.document2(); err != nil {
		return nil, err
	}
	n.Attrs = h.addTo(n.Attrs)
	return n, nil
}

func (d *draft) chooseKeys(r Request) error {
	d.keys = cmp.Or(r.Settings["keys"], map[int]string{2: "v2", 3: "default"}[r.Version])
	if r.Version == 2 && d.keys != "v2" {
		return format.Unsupportedf("Zarr 2 has only the v2 encoding of keys")
	}
	d.separator = map[string]string{"v2": ".", "default": "/"}[d.keys]
	if own := r.Own; own != nil && own.Version == r.Version && r.Settings["keys"] == "" {
		if d.separator = own.Separator; own.KeyPrefix == "" {
			d.keys = "v2"
		}
	}
	d.separator = cmp.Or(r.Settings["separator"], d.separator)
	return nil
}

func (d *draft) chooseChunks(r Request) error {
	rank := len(r.Shape)
	if d.chunks, d.shards = r.Chunks, r.Shards; rank == 0 {
		d.chunks, d.shards = nd.Shape{}, nil
		return nil
	}
	var like format.Info
	if r.Like != nil && len(r.Like.Info().Chunks) == rank {
		like = *r.Like.Info()
	}
	if len(d.chunks) == 0 {
		if d.chunks = slices.Clone(like.Chunks); d.chunks == nil {
			d.chunks = slices.Clone(r.Suggested)
		}
		for i, shard := range d.shards {
			d.chunks[i] = divisorNear(shard, d.chunks[i])
		}
	}
	if len(d.shards) == 0 && r.Version == 3 {
		for i, shard := range like.Shards {
			d.shards = append(d.shards, max(shard/d.chunks[i], 1)*d.chunks[i])
		}
	}
	for i, shard := range d.shards {
		if shard%d.chunks[i] != 0 {
			return fmt.Errorf("shards of %v are not whole numbers of chunks of %v", d.shards, d.chunks)
		}
	}
	return nil
}

// divisorNear is a divisor of n that is close to want, or else n.
func divisorNear(n, want int64) int64 {
	const tries = 1 << 16
	for d := min(n, want); d >= max(want/4, want-tries, 1); d-- {
		if n%d == 0 {
			return d
		}
	}
	return n
}

func (d *draft) chooseCodecs(r Request) error {
	chain, err := d.chooseChain(r)
	if err != nil {
		return err
	}
	d.chooseOrder(r, chain)
	d.codecs, err = describeChain(chain, d.plain, r.Version)
	return err
}

func (d *draft) chooseChain(r Request) (codec.Chain, error) {
	chain := defaultChain(d.plain)
	switch {
	case r.Codec != nil:
		asked, err := chainOf(r.Codec, d.plain)
		if len(asked) > 0 && !asked.Checks() && r.Like != nil && r.Like.Info().Codec.MayCheck() {
			asked = append(asked, codec.CRC32C{})
		}
		return asked, err
	case r.Own != nil && r.Own.Info.Type.Equal(r.Type):
		if _, err := describeChain(r.Own.Chain, d.plain, r.Version); err != nil {
			break
		}
		if chain = r.Own.Chain; chain.Checked(nil) {
			return chain, nil
		}
	case r.Like != nil && r.Like.Info().Chunks != nil: // cells in one run never had the choice
		chain = inheritedChain(r.Like.Info().Codec, d.plain, r.Version)
	}
	return checkedChain(chain, d.plain, r.Version), nil //nolint:nilerr // the default stands in
}

func (d *draft) chooseOrder(r Request, chain codec.Chain) {
	reversed := identity(len(r.Shape))
	slices.Reverse(reversed)
	switch asked := r.Settings["order"]; {
	case len(r.Shape) < 2 || asked == "C":
	case r.Version == 3 && (d.plain.HasSpans() || slices.ContainsFunc(chain, isDelta)):
		// zarr-python disagrees with itself on the order in which these see transposed cells.
	case asked == "F":
		d.order = reversed
	case r.Own != nil && len(r.Own.Order) == len(r.Shape) && (r.Version == 3 || slices.Equal(r.Own.Order, reversed)):
		d.order = r.Own.Order
	}
}

// chooseFill sees to it that xarray, which takes Zarr 2's fill_value as the mark of
// missing data, hides the same cells as it does in the source.
func (d *draft) chooseFill(r Request, t nd.Type) (err error) {
	given := r.Fill
	if r.Version == 2 {
		own := r.Own != nil && r.Own.Version == 2
		copied := r.Like != nil && sameValue(r.Fill, r.Like.Info().Fill)
		if r.Dims != nil && copied && (!own || r.Own.Info.Dims == nil) {
			given = r.Mask
		}
		if own && copied && r.Own.NoFill || r.Dims != nil && given.Type.Kind == nd.Invalid {
			return nil
		}
	}
	fill := nd.New(t, nil)
	if given.Type.Kind != nd.Invalid {
		given, _ = given.Refit(nil)
		if err := nd.Copy(fill, given); err != nil {
			return fmt.Errorf("the fill value: %w", err)
		}
	}
	fill.Type = d.plain
	if r.Version == 3 && d.records == newRecords {
		d.fill, err = encodeMembers(fill)
	} else {
		d.fill, err = encodeFill(fill, r.Version)
	}
	return err
}

// sameValue compares scalars, of which one with no type is zero.
func sameValue(a, b nd.Array) bool {
	if a.Type.Kind == nd.Invalid {
		a, b = b, a
	}
	if a.Type.Kind == nd.Invalid {
		return true
	}
	other := nd.New(a.Type, nil)
	if b.Type.Kind != nd.Invalid && nd.Copy(other, b) != nil {
		return false
	}
	var c valueCoder
	return slices.Equal(marshal(c.encode(a)), marshal(c.encode(other)))
}
