package hdf5

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// A program that writes its file again, with other values and something more, leaves
// the same metadata in a longer file. Only the cells differ from those of a file that
// merely grew. So some bytes from each end are remembered when a file is opened, and some
// of a dataset's cells when it is first read.
const (
	sampleBytes     = 6 << 10
	cellSampleBytes = 1 << 10
	sampleBlock     = 32
)

// sample is the checksums of adjacent blocks of a file.
type sample struct {
	offset int64
	sums   []uint32
}

func (f *file) takeSamples(ctx context.Context) ([]sample, error) {
	size := f.reader.Size()
	head := min(size, sampleBytes)
	tail := max(head, size-sampleBytes/4)
	var samples []sample
	for _, span := range [][2]int64{{0, head}, {tail, size}} {
		sums, err := f.blockSums(ctx, span[0], (span[1]-span[0])/sampleBlock)
		if errors.Is(err, io.ErrUnexpectedEOF) { // a writer has trimmed the file
			break
		} else if err != nil {
			return nil, err
		}
		samples = append(samples, sample{span[0], sums})
	}
	return samples, nil
}

func (f *file) blockSums(ctx context.Context, offset, blocks int64) ([]uint32, error) {
	if blocks == 0 {
		return nil, nil
	}
	buffer := exec.NewBuffer(blocks * sampleBlock)
	defer buffer.Free()
	data, sums := buffer.B, make([]uint32, blocks)
	err := f.reader.ReadAt(ctx, data, offset)
	table := crc32.MakeTable(crc32.Castagnoli)
	for i := range sums {
		sums[i] = crc32.Checksum(data[i*sampleBlock:][:sampleBlock], table)
	}
	return sums, err
}

// sampleCells remembers, once, the middle of the dataset's run or of its first chunk.
func (d *dataset) sampleCells(ctx context.Context) error {
	if d.sampled == nil || d.sampled.Load() != nil || d.virtual != nil || d.bytes != nil || d.layout.Addr == wire.Undefined {
		return nil
	}
	s, err := d.takeSample(ctx)
	if err = format.UnlessDamage(err); err == nil { // if the read needs what is damaged, it will say so
		d.sampled.CompareAndSwap(nil, &s)
	}
	return err
}

func (d *dataset) takeSample(ctx context.Context) (sample, error) {
	stored := index.Entry{Addr: d.layout.Addr, Size: d.info.Shape.Bytes(d.stored.Stored.Size)}
	if d.layout.Class == message.Chunked {
		x, err := d.index(ctx)
		if err == nil {
			stored, err = x.Finder()(ctx, make([]int64, len(d.layout.Chunks)))
		}
		if err != nil || stored.Addr == wire.Undefined {
			return sample{}, err
		}
	}
	n := min(stored.Size, cellSampleBytes)
	offset, err := d.file.source.Locate(ctx, "the data", stored.Addr, stored.Size)
	if err != nil {
		return sample{}, err
	}
	offset += (stored.Size - n) / 2
	sums, err := d.file.blockSums(ctx, offset, n/sampleBlock)
	if err != nil {
		return sample{}, err
	}
	return sample{offset, sums}, nil
}

// asSampled reports whether the n bytes at addr are as they were, as far as they were sampled.
func (d *dataset) asSampled(ctx context.Context, addr, n int64) (bool, error) {
	f, samples := d.file, d.file.watch.samples
	if d.sampled != nil && d.sampled.Load() != nil {
		samples = append(slices.Clip(samples), *d.sampled.Load())
	}
	for _, s := range samples {
		from := f.source.Base + addr - s.offset
		first, end := max(from+sampleBlock-1, 0)/sampleBlock, min((from+n)/sampleBlock, int64(len(s.sums)))
		if first >= end {
			continue
		}
		sums, err := f.blockSums(ctx, s.offset+first*sampleBlock, end-first)
		if err != nil || !slices.Equal(sums, s.sums[first:end]) {
			return false, err
		}
	}
	return true, nil
}
