package main

// #include "sparse.h"
import "C"

import (
	"context"
	"errors"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
)

// query is a reader that outlives the call that started it.
type query struct {
	reader *sparse.Reader
	cancel context.CancelFunc

	mu  sync.Mutex // held while reading
	err error      // what ended it early; every later read fails so too
}

func startQuery(during context.Context, a *sparse.Array, sel sparse.Select) (*query, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(during, cancel)()
	reader, err := sparse.Query(ctx, a, sel)
	if err != nil {
		cancel()
		return nil, err
	}
	return &query{reader: reader, cancel: cancel}, nil
}

// next is the next batch, or nil at the end. Cancelling ctx ends the whole query.
func (q *query) next(ctx context.Context) (arrow.RecordBatch, error) {
	defer context.AfterFunc(ctx, q.cancel)()
	if q.err == nil && q.reader.Next() {
		return q.reader.RecordBatch(), nil
	}
	if q.err == nil {
		if q.err = q.reader.Err(); errors.Is(q.err, context.Canceled) {
			q.err = errCancelled
		}
	}
	return nil, q.err
}

func (q *query) stats() sparse.Stats { return q.reader.Stats() }

// Close drops one of the query's handles.
func (q *query) Close() error {
	q.reader.Release()
	return nil
}

type arrowOptions struct {
	selectOptions
	LargeOffsets bool `json:"large_offsets"`
	Raw          bool `json:"raw"`

	Aggregates []wireAggregate `json:"aggregates"`
	By         []text          `json:"by"`
}

type wireAggregate struct {
	Op      sparse.Op `json:"op"`
	Column  text      `json:"column"`
	SkipNaN bool      `json:"skip_nan"`
}

// onSparse does [watched] work on a table, with a caller's options.
func onSparse[T any](c *C.caller, id C.ndslab_handle, options *C.const_char, do func(context.Context, *sparse.Array, *T) error) C.int {
	return watchedOn(c, id, func(ctx context.Context, obj ndslab.Object) error {
		a, err := sparse.AsTable(ctx, obj)
		if err != nil {
			return err
		}
		return configured(options, func(ctx context.Context, o *T) error { return do(ctx, a, o) })(ctx)
	})
}

//export go_query
func go_query(c *C.caller, id C.ndslab_handle, options *C.const_char, stream *C.struct_ArrowArrayStream, out *C.ndslab_handle) C.int {
	return onSparse(c, id, options, func(ctx context.Context, a *sparse.Array, o *arrowOptions) error {
		if stream == nil {
			return invalidf("the pointer for the stream is NULL")
		}
		sel := o.selection()
		sel.LargeOffsets, sel.Raw = o.LargeOffsets, o.Raw
		sel.By = recast[string](o.By)
		for _, a := range o.Aggregates {
			sel.Aggregates = append(sel.Aggregates, sparse.Aggregate{Op: a.Op, Column: string(a.Column), SkipNaN: a.SkipNaN})
		}
		q, err := startQuery(ctx, a, sel)
		if err != nil {
			return err
		}
		var own C.ndslab_handle
		if err := publish(&own, q, false); err != nil {
			return err
		}
		if C.start_stream(stream, own) == 0 {
			C.ndslab_close(own)
			return errNoCMemory
		}
		if out == nil {
			return nil
		}
		q.reader.Retain()
		return publish(out, q, false)
	})
}

//export go_stream_schema
func go_stream_schema(c *C.caller, id C.ndslab_handle, out *C.struct_ArrowSchema) C.int {
	return using(c, id, func(_ *held, q *query) C.int {
		return direct(c, func(context.Context) error {
			clear(unsafe.Slice((*byte)(unsafe.Pointer(out)), unsafe.Sizeof(*out))) // Go's write barrier reads what was there
			cdata.ExportArrowSchema(q.reader.Schema(), (*cdata.CArrowSchema)(unsafe.Pointer(out)))
			return nil
		})
	})
}

//export go_stream_next
func go_stream_next(c *C.caller, id C.ndslab_handle, out *C.struct_ArrowArray) C.int {
	return watchedOn(c, id, func(ctx context.Context, q *query) error {
		q.mu.Lock()
		defer q.mu.Unlock()
		clear(unsafe.Slice((*byte)(unsafe.Pointer(out)), unsafe.Sizeof(*out))) // as released, which marks the end
		if batch, _ := q.next(ctx); batch != nil {
			q.err = exportBatch(batch, out)
		}
		return q.err
	})
}

//export go_query_status
func go_query_status(c *C.caller, id C.ndslab_handle) C.int {
	return using(c, id, func(_ *held, q *query) C.int {
		q.mu.Lock()
		defer q.mu.Unlock()
		return status(c, q.err)
	})
}

//export go_query_stats
func go_query_stats(c *C.caller, id C.ndslab_handle, out *C.ndslab_bytes) C.int {
	return using(c, id, func(_ *held, q interface{ stats() sparse.Stats }) C.int {
		return direct(c, func(context.Context) error { return giveJSON(out, q.stats()) })
	})
}

//export go_count
func go_count(c *C.caller, id C.ndslab_handle, options *C.const_char, out *C.int64_t) C.int {
	return onSparse(c, id, options, func(ctx context.Context, a *sparse.Array, o *selectOptions) error {
		n, err := sparse.Count(ctx, a, o.selection())
		giveCount(out, n)
		return err
	})
}

func giveCount(out *C.int64_t, n int64) {
	if out != nil {
		*out = C.int64_t(n)
	}
}

//export go_partition
func go_partition(c *C.caller, id C.ndslab_handle, options *C.const_char, count C.int, out *C.ndslab_bytes) C.int {
	return onSparse(c, id, options, func(ctx context.Context, a *sparse.Array, o *selectOptions) error {
		parts, err := sparse.Partition(ctx, a, o.selection(), int(count))
		if err != nil {
			return err
		}
		wire := make([][2]scalar, len(parts))
		for i, part := range parts {
			wire[i] = [2]scalar{{part.Lo}, {part.Hi}}
		}
		return giveJSON(out, wire)
	})
}
