package main

// #include "entry.h"
// #include "ndslab_join.h"
import "C"

import (
	"cmp"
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
	Index   string       `json:"index"`
	Shape   imageSize    `json:"shape"`
	Centre  []int64      `json:"centre"`
	Type    nd.Type      `json:"type"`
	SkipBad bool         `json:"skip_bad"`
	Model   *stack.Model `json:"model"`
}

func (o *stackOptions) spec() stack.Spec {
	spec := stack.Spec(o.Shape)
	spec.Index, spec.Centre, spec.Model = o.Index, o.Centre, o.Model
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

//export go_stack_read_all
func go_stack_read_all(c *C.caller, first *C.ndslab_stack_part, count C.size_t) C.int {
	return watched(c, func(ctx context.Context) error {
		parts, err := view[C.ndslab_stack_part](first, int(count))
		if err != nil {
			return err
		}
		for _, p := range parts {
			clearReport(p.report)
		}
		stacks := make([]*stack.Stack, len(parts))
		for i, p := range parts {
			h := acquire(p.stack)
			if h == nil {
				return errClosed
			}
			stacks[i], _ = h.value.(*stack.Stack) // which needs no closing
			if err := h.release(); err != nil || stacks[i] == nil {
				return invalidf("the handle is of the wrong kind for this call")
			}
		}
		return readParts(ctx, parts, stacks, nil)
	})
}

// readParts takes up the caller's memory for one part after another, and then reads them all.
func readParts(ctx context.Context, parts []C.ndslab_stack_part, stacks []*stack.Stack, dsts []nd.Array) error {
	if i := len(dsts); i < len(parts) {
		return result{parts[i].cells, parts[i].size, parts[i].heap}.fill(stacks[i].Type(), stacks[i].Shape(), func(dst nd.Array) error {
			return readParts(ctx, parts, stacks, append(dsts, dst))
		})
	}
	reports, err := stack.ReadAll(ctx, stacks, dsts)
	for i, r := range reports {
		err = giveReport(parts[i].report, r, err)
	}
	return err
}

//export go_stack_describe
func go_stack_describe(c *C.caller, id C.ndslab_handle, out *C.ndslab_bytes) C.int {
	return using(c, id, func(_ *held, s *stack.Stack) C.int {
		return direct(c, func(context.Context) error {
			return giveJSON(out, map[string]any{"files": recast[text](s.Files()), "dims": recast[text](s.Dims()), "model": s.Model()})
		})
	})
}

//export go_stack_attrs
func go_stack_attrs(c *C.caller, id C.ndslab_handle, out **C.ndslab_attr, count *C.size_t) C.int {
	return using(c, id, func(_ *held, s *stack.Stack) C.int {
		return direct(c, func(context.Context) error {
			if out == nil || count == nil {
				return invalidf("the pointer for the attributes or their count is NULL")
			}
			attrs, err := s.Attrs()
			if err != nil {
				return err
			}
			given, err := allocate[C.ndslab_attr](len(attrs))
			for i := range given {
				given[i].name = C.CString(attrs[i].Name)
				if err := cmp.Or(attrs[i].Err, giveAttr(&given[i].value, attrs[i])); err != nil {
					given[i].error = C.CString(err.Error())
				}
			}
			*out, *count = unsafe.SliceData(given), C.size_t(len(given))
			return err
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
