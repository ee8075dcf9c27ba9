package ndslab_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// firstRow is a lossy codec that keeps only the first row of a chunk, and so must know its length.
type firstRow struct{ row int }

func (firstRow) String() string                 { return "firstrow" }
func (firstRow) Lossy() bool                    { return true }
func (firstRow) Bound(n int) int                { return n + 1 }
func (firstRow) HDF5Filter() (uint16, []uint32) { return 302, nil }
func (firstRow) ZarrCodec() (string, any)       { return "firstrow", struct{}{} }

func (firstRow) Bind(c codec.Chunk) codec.Codec { return firstRow{int(c.Shape[1:].Bytes(c.Type.Size))} }

func (c firstRow) Encode(dst, src []byte) (int, error) { return copy(dst, src[:c.row]), nil }

func (c firstRow) Decode(dst, src []byte) (int, error) {
	return copy(dst, bytes.Repeat(src, 2)), nil
}

var errFirstRow = codec.Register(codec.Plugin{
	Name: "firstrow", New: func([]string, int) (codec.Codec, error) { return firstRow{}, nil },
	HDF5ID: 302, FromHDF5: func([]uint32, int) (codec.Codec, error) { return firstRow{}, nil },
	ZarrID: "firstrow", FromZarr: func(json.RawMessage, int) (codec.Codec, error) { return firstRow{}, nil },
})

func TestALossyCodecKnowsItsChunksAndLosesOnlyOnce(t *testing.T) {
	noError(t, errFirstRow)
	want := []int32{1, 2, 3, 1, 2, 3, 7, 8, 9, 7, 8, 9}
	for _, location := range []string{"a.h5/x", "a.zarr"} {
		opts := &ndslab.Options{Store: storagetest.NewDisk()}
		noError(t, ndslab.Save(t.Context(), location, counting(1, 4, 3), ndslab.Spec{Chunks: nd.Shape{2, 3}, Codec: "firstrow"}, opts))
		wantCells(t, load(t, location, opts), nd.Shape{4, 3}, want)
		must(ndslab.Copy(t.Context(), location, "b"+location, ndslab.CopySpec{Slice: "1:"}, opts))
		wantCells(t, load(t, "b"+location, opts), nd.Shape{3, 3}, want[3:])
	}
}
