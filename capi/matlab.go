package main

// #include "entry.h"
// #include "ndslab_matlab.h"
// typedef const double const_double;
import "C"

import (
	"context"
	"errors"
	"strings"
	"sync"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/matlab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// matlabTree is the value of a tree's handle. Items get their numbers when their parent is asked about.
type matlabTree struct {
	sync.Mutex
	values []*matlab.Value
	first  map[*matlab.Value]int
}

func publishTree(out *C.ndslab_handle, root *matlab.Value) error {
	return publish(out, &matlabTree{values: []*matlab.Value{root}, first: map[*matlab.Value]int{}}, false)
}

type treeMaker func(context.Context, object.Object, matlab.Encoding) (*matlab.Value, error)

func makeTree(c *C.caller, id C.ndslab_handle, charSize C.int, out *C.ndslab_handle, build treeMaker) C.int {
	return watchedOn(c, id, func(ctx context.Context, obj ndslab.Object) error {
		if charSize != 1 && charSize != 2 {
			return invalidf("a character has 1 or 2 bytes, and not %d", charSize)
		}
		root, err := build(ctx, object.Of(obj), matlab.Encoding(charSize))
		if err != nil {
			return err
		}
		return publishTree(out, root)
	})
}

//export go_matlab_load
func go_matlab_load(c *C.caller, id C.ndslab_handle, charSize C.int, out *C.ndslab_handle) C.int {
	return makeTree(c, id, charSize, out, matlab.Load)
}

//export go_matlab_info
func go_matlab_info(c *C.caller, id C.ndslab_handle, charSize C.int, out *C.ndslab_handle) C.int {
	return makeTree(c, id, charSize, out, matlab.Info)
}

//export go_matlab_part
func go_matlab_part(c *C.caller, id C.ndslab_handle, charSize, rank C.int, start, count, stride *C.const_double, out *C.ndslab_handle) C.int {
	return makeTree(c, id, charSize, out, func(ctx context.Context, obj object.Object, e matlab.Encoding) (*matlab.Value, error) {
		starts, startErr := view[float64](start, int(rank))
		counts, countErr := view[float64](count, int(rank))
		if err := errors.Join(startErr, countErr); err != nil {
			return nil, err
		}
		var strides []float64
		if stride != nil {
			strides = unsafe.Slice((*float64)(unsafe.Pointer(stride)), rank)
		}
		return matlab.Part(ctx, obj, e, starts, counts, strides)
	})
}

type framesOptions struct {
	common
	Size   []int64 `json:"size"`
	Centre []int64 `json:"centre"`
	Type   nd.Type `json:"type"`
}

//export go_matlab_frames
func go_matlab_frames(c *C.caller, files *C.const_string, count C.size_t, path, options *C.const_char, out *C.ndslab_handle) C.int {
	return withOptions(c, options, func(ctx context.Context, o *framesOptions) error {
		names, err := goStrings(files, count)
		if err != nil {
			return err
		}
		crop := matlab.Crop{Size: o.Size, Centre: o.Centre, Type: o.Type}
		root, err := matlab.Frames(ctx, names, goString(path), crop, (*object.Options)(o.options()))
		if err != nil {
			return err
		}
		return publishTree(out, root)
	})
}

// onValue works on one value of a tree. Only the reading of many cells can take long.
func onValue(c *C.caller, id C.ndslab_handle, number C.int64_t, long bool, do func(context.Context, *matlabTree, *matlab.Value) error) C.int {
	run := direct
	if long {
		run = watched
	}
	return using(c, id, func(_ *held, t *matlabTree) C.int {
		return run(c, func(ctx context.Context) error {
			t.Lock()
			defer t.Unlock()
			if number < 0 || int(number) >= len(t.values) {
				return invalidf("the tree has no value %d", number)
			}
			return do(ctx, t, t.values[number])
		})
	})
}

//export go_matlab_get
func go_matlab_get(c *C.caller, id C.ndslab_handle, number C.int64_t, out *C.ndslab_matlab_value) C.int {
	return onValue(c, id, number, false, func(_ context.Context, t *matlabTree, v *matlab.Value) error {
		if out == nil {
			return invalidf("the pointer for the value is NULL")
		}
		if t.first[v] == 0 && len(v.Items) > 0 {
			t.first[v], t.values = len(t.values), append(t.values, v.Items...)
		}
		*out = C.ndslab_matlab_value{
			kind: C.int(v.Kind), rank: C.int(len(v.Size)),
			first_item: C.int64_t(t.first[v]), items: C.int64_t(len(v.Items)), fields: C.int64_t(len(v.Fields)),
		}
		for i, n := range v.Size {
			out.size[i] = C.int64_t(n)
		}
		if v.Read != nil {
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&out._type)), len(out._type)-1), v.Type.String())
		}
		return nil
	})
}

//export go_matlab_fields
func go_matlab_fields(c *C.caller, id C.ndslab_handle, number C.int64_t, out *C.ndslab_bytes) C.int {
	return onValue(c, id, number, false, func(_ context.Context, _ *matlabTree, v *matlab.Value) error {
		return giveBytes(out, []byte(strings.Join(v.Fields, "\x00")))
	})
}

//export go_matlab_read
func go_matlab_read(c *C.caller, id C.ndslab_handle, number C.int64_t, cells unsafe.Pointer, size C.size_t) C.int {
	return onValue(c, id, number, size > 4<<10, func(ctx context.Context, _ *matlabTree, v *matlab.Value) error {
		if v.Read == nil {
			return invalidf("value %d is neither numbers nor characters", number)
		}
		return result{cells, size, nil}.fill(v.Type, v.Shape(), func(dst nd.Array) error { return v.Read(ctx, dst) })
	})
}
