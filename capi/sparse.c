#include <errno.h>
#include <stdio.h>

#include "_cgo_export.h"

ENTRY(sparse_describe, (ndslab_handle array, const char *topic, ndslab_bytes *json), array, topic, json)
ENTRY(query, (ndslab_handle array, const char *options, struct ArrowArrayStream *stream, ndslab_handle *query),
      array, options, stream, query)
ENTRY(query_status, (ndslab_handle query), query)
ENTRY(query_stats, (ndslab_handle query, ndslab_bytes *json), query, json)
ENTRY(count, (ndslab_handle array, const char *options, int64_t *cells), array, options, cells)
ENTRY(partition, (ndslab_handle array, const char *options, int count, ndslab_bytes *json), array, options, count, json)
ENTRY(cursor, (ndslab_handle array, const char *options, ndslab_handle *cursor), array, options, cursor)
ENTRY(fill, (ndslab_handle cursor, ndslab_column *columns, size_t count, size_t *cells, ndslab_fill_state *state),
      cursor, columns, count, cells, state)
ENTRY(open_matrix, (ndslab_handle object, ndslab_handle *matrix), object, matrix)
ENTRY(matrix_describe, (ndslab_handle matrix, ndslab_bytes *json), matrix, json)
ENTRY(matrix_rows,
      (ndslab_handle matrix, const int64_t *rows, size_t count, int64_t *starts, ndslab_bytes *columns, ndslab_bytes *values),
      matrix, (void *)rows, count, starts, columns, values)
ENTRY(delete, (const char *location, const char *where, const char *options, int64_t *cells),
      location, where, options, cells)

PUBLIC int ndslab_ingest(const char *location, struct ArrowArrayStream *table, const ndslab_attr *attrs,
                         size_t attr_count, const char *options, int64_t *rows) {
    caller *c;
    int status = find_caller(&c);
    if (status == NDSLAB_OK) status = go_ingest(c, location, table, attrs, attr_count, options, rows);
    drop_stream(table);
    return status;
}

/* Arrow's callbacks are in C because a forked child, where Go cannot run, may
 * still read the batches that it inherited, and will release them. */

typedef struct {
    ndslab_handle query;
    char message[sizeof((caller *)0)->message];
} stream_state;

static int as_errno(stream_state *state, int status) {
    if (status == NDSLAB_OK) return 0;
    snprintf(state->message, sizeof state->message, "%s", ndslab_message());
    return status == NDSLAB_MEMORY ? ENOMEM : status == NDSLAB_CANCELLED ? ECANCELED : EIO;
}

static int stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    stream_state *state = stream->private_data;
    caller *c;
    int refusal = find_caller(&c);
    return as_errno(state, refusal ? refusal : go_stream_schema(c, state->query, out));
}

static int stream_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    stream_state *state = stream->private_data;
    caller *c;
    int refusal = find_caller(&c);
    return as_errno(state, refusal ? refusal : go_stream_next(c, state->query, out));
}

static const char *stream_error(struct ArrowArrayStream *stream) {
    return ((stream_state *)stream->private_data)->message;
}

static void stream_release(struct ArrowArrayStream *stream) {
    ndslab_close(((stream_state *)stream->private_data)->query);
    free(stream->private_data);
    stream->release = NULL;
}

int start_stream(struct ArrowArrayStream *stream, ndslab_handle query) {
    stream_state *state = calloc(1, sizeof *state);
    if (state == NULL) return 0;
    state->query = query;
    *stream = (struct ArrowArrayStream){stream_schema, stream_next, stream_error, stream_release, state};
    return 1;
}

void drop_stream(struct ArrowArrayStream *stream) {
    if (stream != NULL && stream->release != NULL) stream->release(stream);
}

struct ArrowSchema *new_schema(struct ArrowArrayStream *stream) {
    struct ArrowSchema *schema = calloc(1, sizeof *schema);
    if (schema != NULL && stream->get_schema(stream, schema) == 0) return schema;
    free(schema);
    return NULL;
}

void drop_schema(struct ArrowSchema *schema) {
    if (schema->release != NULL) schema->release(schema);
    free(schema);
}

/* An array's private data. Pointers to its children, and then to its buffers, follow it. */
typedef struct {
    uintptr_t pins;
    struct ArrowArray dictionary, children[];
} array_state;

static void array_release(struct ArrowArray *array) {
    array_state *state = array->private_data;
    caller *c;
    for (int64_t i = 0; i < array->n_children; i++) drop_array(&state->children[i]);
    drop_array(&state->dictionary);
    if (state->pins != 0 && find_caller(&c) != NDSLAB_FORKED) go_unpin(state->pins);
    free(state);
    array->release = NULL;
}

int start_array(struct ArrowArray *array, int buffers, int children, int dictionary, uintptr_t pins) {
    array_state *state = calloc(1, sizeof *state + children * sizeof *array + (children + buffers) * sizeof(void *));
    if (state == NULL) return 0;
    struct ArrowArray **pointers = (struct ArrowArray **)&state->children[children];
    for (int i = 0; i < children; i++) pointers[i] = &state->children[i];
    state->pins = pins;
    *array = (struct ArrowArray){
        .n_buffers = buffers,
        .n_children = children,
        .buffers = (const void **)&pointers[children],
        .children = pointers,
        .dictionary = dictionary ? &state->dictionary : NULL,
        .release = array_release,
        .private_data = state,
    };
    return 1;
}

void drop_array(struct ArrowArray *array) {
    if (array->release != NULL) array->release(array);
}
