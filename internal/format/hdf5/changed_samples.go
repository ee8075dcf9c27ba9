package hdf5

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

// A program that writes its file again, with other values and something more, leaves
// the same metadata in a longer file. Only the cells differ from those of a file that
// merely grew. So some bytes from each end are remembered when a file is opened.
const (
	sampleBytes = 6 << 10
	sampleBlock = 32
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
	data, sums := make([]byte, blocks*sampleBlock), make([]uint32, blocks)
	err := f.reader.ReadAt(ctx, data, offset)
	table := crc32.MakeTable(crc32.Castagnoli)
	for i := range sums {
		sums[i] = crc32.Checksum(data[i*sampleBlock:][:sampleBlock], table)
	}
	return sums, err
}

// asSampled reports whether the n bytes at addr are as they were, as far as they were sampled.
func (f *file) asSampled(ctx context.Context, addr, n int64) (bool, error) {
	for _, s := range f.watch.samples {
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
