package filter

import (
	"bytes"
	"image"

	xwebp "golang.org/x/image/webp"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// webP is the WebP filter, which is read and not written. Each chunk is one image:
//
//	u32 parts, the u32 stored size of each, earlier metadata
type webP struct {
	channels int
	red      int // its place in a pixel; blue has the other end
}

var errWebP = format.Unsupportedf("the WebP filter is read but not written; copy the array to give it another")

// newWebP reads the options: f32 quality, u8 format, u8 lossless, and a tile's u16 extents.
func newWebP(options string) stage {
	formats := [...]webP{1: {3, 0}, 2: {3, 2}, 3: {4, 0}, 4: {4, 2}} // RGB, BGR, RGBA, BGRA
	if len(options) < 5 || options[4] == 0 || int(options[4]) >= len(formats) {
		return missing{format.Corruptf("the WebP filter has no format")}
	}
	return formats[options[4]]
}

func (webP) bound(n int) int                    { return 2*n + 4*slack }
func (webP) encode(chunk, *room) (chunk, error) { return chunk{}, errWebP }

func (w webP) decode(in chunk, room *room) (chunk, error) {
	r := wire.Reader{Rest: in.meta}
	if parts, size := r.U32(), r.U32(); parts != 1 || uint64(size) != uint64(len(in.data)) {
		return in, format.Corruptf("a chunk is not one WebP image")
	}
	config, err := xwebp.DecodeConfig(bytes.NewReader(in.data))
	if err != nil {
		return in, format.Corruptf("%v", err)
	}
	dst, err := room.output(uint64(config.Width) * uint64(config.Height) * uint64(w.channels))
	if err != nil {
		return in, err
	}
	picture, err := xwebp.Decode(bytes.NewReader(in.data))
	if err != nil {
		return in, format.Corruptf("%v", err)
	}
	pixel := pixelsOf(picture)
	if pixel == nil || picture.Bounds() != image.Rect(0, 0, config.Width, config.Height) {
		return in, format.Corruptf("a WebP image differs from its header")
	}
	for y := range config.Height {
		for x := range config.Width {
			p, out := pixel(x, y), dst[(y*config.Width+x)*w.channels:][:w.channels]
			p[w.red], p[2-w.red] = p[0], p[2]
			copy(out, p[:])
		}
	}
	return chunk{r.Rest, dst}, r.Err()
}

// pixelsOf gives a picture's red, green, blue and alpha.
func pixelsOf(picture image.Image) func(x, y int) [4]byte {
	switch m := picture.(type) {
	case *image.NRGBA:
		return func(x, y int) [4]byte { return [4]byte(m.Pix[m.PixOffset(x, y):]) }
	case *image.YCbCr:
		return func(x, y int) [4]byte { return lossyPixel(m, x, y, 0xff) }
	case *image.NYCbCrA:
		return func(x, y int) [4]byte { return lossyPixel(&m.YCbCr, x, y, m.A[m.AOffset(x, y)]) }
	}
	return nil
}

// lossyPixel is a pixel exactly as libwebp gives it, which Go's own conversion is not. libwebp
// weighs the four nearest samples of chroma 9:3:3:1, and has BT.601's matrix in fixed point.
func lossyPixel(m *image.YCbCr, x, y int, alpha byte) [4]byte {
	neighbour := func(at, length int) int { return min(max(at/2+at%2*2-1, 0), (length-1)/2) }
	row, otherRow := y/2*m.CStride, neighbour(y, m.Rect.Max.Y)*m.CStride
	column, otherColumn := x/2, neighbour(x, m.Rect.Max.X)
	chroma := func(plane []byte) int {
		near, far := int(plane[row+column]), int(plane[otherRow+otherColumn])
		beside := int(plane[row+otherColumn]) + int(plane[otherRow+column])
		return ((near+3*beside+far+8)>>3 + near) >> 1
	}
	luma, u, v := int(m.Y[y*m.YStride+x])*19077>>8, chroma(m.Cb), chroma(m.Cr)
	clip := func(value int) byte { return byte(min(max(value>>6, 0), 0xff)) }
	return [4]byte{clip(luma + v*26149>>8 - 14234), clip(luma - u*6419>>8 - v*13320>>8 + 8708), clip(luma + u*33050>>8 - 17685), alpha}
}
