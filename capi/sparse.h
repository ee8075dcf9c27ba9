/* What sparse.c and the Go files share. This header is not installed. */
#ifndef NDSLAB_SPARSE_PRIVATE_H
#define NDSLAB_SPARSE_PRIVATE_H

#include "entry.h"
#include "ndslab_sparse.h"

/* Makes a stream of a query's handle, which it then owns. Returns 0 if memory ran out. */
int start_stream(struct ArrowArrayStream *stream, ndslab_handle query);
void drop_stream(struct ArrowArrayStream *stream);

/* Asks a stream for its schema. Returns NULL if that fails. */
struct ArrowSchema *new_schema(struct ArrowArrayStream *stream);
void drop_schema(struct ArrowSchema *schema);

/* Makes `array` an empty one with room for its buffers and children, and for a
 * dictionary if it has one. Returns 0 if memory ran out. `pins` is a cgo.Handle,
 * which goes to go_unpin when the array is released. */
int start_array(struct ArrowArray *array, int buffers, int children, int dictionary, uintptr_t pins);
void drop_array(struct ArrowArray *array);

#endif
