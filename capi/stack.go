package main

// #include "entry.h"
import "C"

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/stack"
	"github.com/ndslab/ndslab/nd"
)

type stackOptions struct {
	common
	Shape   imageSize `json:"shape"`
	Type    nd.Type   `json:"type"`
	SkipBad bool      `json:"skip_bad"`
}

func (o *stackOptions) spec() stack.Spec {
	spec := stack.Spec(o.Shape)
	spec.Type, spec.SkipBad = o.Type, o.SkipBad
	return spec
}

// goStrings copies a caller's list of strings.
func goStrings(list *C.const_string, count C.size_t) ([]string, error) {
	given, err := view[*C.char](list, int(count))
	texts := make([]string, len(given))
	for i, text := range given {
		texts[i] = C.GoString(text)
	}
	return texts, err
}

// imageSize is [rows, cols], "first" or "max".
type imageSize stack.Spec

func (s *imageSize) UnmarshalJSON(data []byte) error {
	var size []int64
	switch {
	case string(data) == `"first"`:
		s.Fit = ndslab.FitFirst
	case string(data) == `"max"`:
		s.Fit = ndslab.FitMax
	case json.Unmarshal(data, &size) == nil && len(size) == 2 && min(size[0], size[1]) > 0:
		s.Rows, s.Cols = size[0], size[1]
	default:
		return fmt.Errorf(`shape is %s: give the rows and columns, both above 0, or "first" or "max"`, data)
	}
	return nil
}

//export go_stack_open
func go_stack_open(c *C.caller, files *C.const_string, count C.size_t, path, options *C.const_char,
	out *C.ndslab_handle, report *C.ndslab_stack_report,
) C.int {
	clearReport(report)
	return withOptions(c, options, func(ctx context.Context, o *stackOptions) error {
		names, err := goStrings(files, count)
		if err != nil {
			return err
		}
		s, err := stack.New(ctx, names, goString(path), o.spec(), (*object.Options)(o.options()))
		if err != nil {
			return giveReport(report, ndslab.StackReport{}, err)
		}
		return publish(out, s, false)
	})
}

//export go_stack_read
func go_stack_read(c *C.caller, id C.ndslab_handle, cells unsafe.Pointer, size C.size_t, heap *C.ndslab_bytes,
	report *C.ndslab_stack_report,
) C.int {
	clearReport(report)
	return watchedOn(c, id, func(ctx context.Context, s *stack.Stack) error {
		return result{cells, size, heap}.fill(s.Type(), s.Shape(), func(dst nd.Array) error {
			r, err := s.ReadInto(ctx, dst)
			return giveReport(report, r, err)
		})
	})
}

func clearReport(out *C.ndslab_stack_report) {
	if out != nil {
		*out = C.ndslab_stack_report{}
	}
}

// giveReport fills out, unless it is NULL, and passes on the call's failure.
func giveReport(out *C.ndslab_stack_report, r ndslab.StackReport, failure error) error {
	if out == nil {
		return failure
	}
	if failure != nil {
		r.Bad = nil
		if file, ok := errors.AsType[*ndslab.BadFile](failure); ok {
			r.Bad = append(r.Bad, *file)
		}
	}
	bad, err := allocate[C.ndslab_bad_file](len(r.Bad))
	for i := range bad {
		bad[i] = C.ndslab_bad_file{index: C.size_t(r.Bad[i].Index), reason: C.CString(r.Bad[i].Error())}
	}
	out.bytes, out.seconds = C.int64_t(r.Bytes), C.double(r.Elapsed.Seconds())
	out.bad, out.bad_count = unsafe.SliceData(bad), C.size_t(len(bad))
	return errors.Join(failure, err)
}
