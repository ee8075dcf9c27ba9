package dense

import (
	"context"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// What package cells needs of the engine, to decode and encode the tiles of sparse arrays.

// Load fetches and decodes a blob of known size, for which the caller has
// reserved [LoadMemory] beside that size. If wants is not nil, blocks for which it
// is false may be left undecoded.
func Load(ctx context.Context, j *exec.Job, b format.Blob, wants func(offset, n int) bool) (*exec.Buffer, error) {
	stored := exec.NewBuffer(b.Length)
	if err := b.File.ReadAt(ctx, stored.B, b.Offset); err != nil || len(b.Codec) == 0 {
		return stored, err
	}
	defer stored.Free()
	var held lease
	defer held.free()
	decoded := exec.NewBuffer(b.Size)
	return decoded, j.Compute(func() error {
		if blocks, ok := b.Codec[0].(codec.BlockDecoder); ok && wants != nil && len(b.Codec) == 1 {
			return blocks.DecodeBlocks(wantedBlocks{decoded.B, wants}, stored.B, len(decoded.B))
		}
		return decodeExact(b.Codec, decoded.B, stored.B, &held)
	})
}

type wantedBlocks struct {
	dst   []byte
	wants func(offset, n int) bool
}

func (w wantedBlocks) Done() error { return nil }

func (w wantedBlocks) Next(offset, n int) []byte {
	if !w.wants(offset, n) {
		return nil
	}
	return w.dst[offset : offset+n]
}

// LoadMemory is what [Job.Load] needs only while it runs.
func LoadMemory(b format.Blob) int64 {
	total := b.Length
	for i := 1; i < len(b.Codec); i++ {
		total += bound(b.Codec[:i], b.Size)
	}
	return total
}

// EncodeParts replaces the data of each part with its encoding. That lies in
// pooled memory, about as much again as the parts took, until free is called.
func EncodeParts(j *exec.Job, parts []format.Part) (free func(), err error) {
	var held lease
	err = j.Compute(func() error { return encode(parts, &held, nil) })
	return func() { held.free() }, err
}
