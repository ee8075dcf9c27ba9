//go:build unix

package main

// #include "entry.h"
import "C"

import (
	"context"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format/hdf5"
	chunks "github.com/ndslab/ndslab/internal/ops/direct"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// borrowedOptions is the options of both calls on a dataset that libhdf5 has open.
type borrowedOptions struct {
	Memory  byteCount `json:"memory"`
	Workers uint16    `json:"workers"`
	Shape   []int64   `json:"shape"`
}

func (o *borrowedOptions) config() exec.Config {
	return exec.Config{Memory: int64(o.Memory), Workers: int(o.Workers)}
}

// sized does work on cells in the way that suits their size.
func sized(c *C.caller, cells nd.Array, do work) C.int {
	if cells.Shape.Bytes(cells.Type.Size) <= smallCall {
		return brief(c, do)
	}
	return watched(c, do)
}

//export go_hdf5_read
func go_hdf5_read(c *C.caller, descriptor C.int, address C.int64_t, ranges *C.const_range,
	indexes *C.const_int64, into *C.const_data, options *C.const_char,
) C.int {
	type readOptions struct {
		borrowedOptions
		Axis uint8 `json:"axis"`
	}
	dst, err := goArray(into)
	if err != nil {
		return status(c, err)
	}
	return sized(c, dst, func(ctx context.Context) error {
		o, err := parseOptions[readOptions](options)
		if err != nil {
			return err
		}
		file, err := storage.Borrow(int(descriptor))
		if err != nil {
			return err
		}
		d, err := hdf5.DatasetAt(ctx, file, int64(address), exec.MetadataShare(int64(o.Memory)))
		if err != nil {
			return err
		}
		info := d.Info()
		if !slices.Equal(info.Shape, o.Shape) || info.Type.Size != dst.Type.Size || int(o.Axis) >= len(dst.Shape) {
			return invalidf("the dataset has shape %v and cells of %d bytes, which do not suit the call", info.Shape, info.Type.Size)
		}
		dst.Type = info.Type
		job, sel := dense.NewJob(o.config()), goSelection(ranges, info.Shape)
		if indexes == nil {
			return job.Read(ctx, d, sel, dst)
		}
		list, err := view[int64](indexes, int(dst.Shape[o.Axis]))
		if err != nil {
			return err
		}
		return job.Take(ctx, d, sel, int(o.Axis), list, dst)
	})
}

//export go_hdf5_encode
func go_hdf5_encode(c *C.caller, data, fill *C.const_data, first C.int64_t, options *C.const_char,
	encoded, json *C.ndslab_bytes,
) C.int {
	type encodeOptions struct {
		borrowedOptions
		Chunks  []int64       `json:"chunks"`
		Filters []hdf5.Filter `json:"filters"`
		Corner  []int64       `json:"corner"`
	}
	cells, err := goArray(data)
	if err != nil {
		return status(c, err)
	}
	return sized(c, cells, func(ctx context.Context) error {
		o, err := parseOptions[encodeOptions](options)
		if err != nil {
			return err
		}
		w := chunks.Write{Shape: o.Shape, Grid: o.Chunks, Corner: o.Corner, Cells: cells}
		if w.Fill, err = goArray(fill); err != nil {
			return err
		}
		if encoded == nil || w.Fill.Type.HasSpans() {
			return invalidf("the cells must have a fixed size, and their encoding somewhere to go")
		}
		if w.Codec, err = hdf5.Encoding(o.Filters, w.Fill.Type.Size); err != nil {
			return err
		}
		var out []byte
		batch, err := w.Encode(ctx, exec.NewJob(o.config()), int64(first), func(n int) (_ []byte, err error) {
			out, err = allocate[byte](n)
			return out, err
		})
		if err == nil {
			err = giveJSON(json, batch)
		}
		memory := unsafe.Pointer(unsafe.SliceData(out))
		if err != nil {
			C.free(memory)
			return err
		}
		*encoded = C.ndslab_bytes{data: (*C.char)(memory), size: C.size_t(len(out))}
		return nil
	})
}
