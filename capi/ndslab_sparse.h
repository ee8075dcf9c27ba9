/* ndslab's sparse arrays: queries, ingest and delete. ndslab.h has the conventions.
 *
 * ndslab_open opens a sparse array. docs/sparse-tables.md lists the options.
 */
#ifndef NDSLAB_SPARSE_H
#define NDSLAB_SPARSE_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Apache Arrow's C data and stream interfaces. The guards are Arrow's own. */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* Answers in JSON. `topic` is "schema", in the form that ndslab_ingest takes, "summary" or "version". */
int ndslab_sparse_describe(ndslab_handle array, const char *topic, ndslab_bytes *json);

/* Queries, of a sparse array or of a dense table: an array with one axis, or a group
 * of arrays of one length.
 * Their options: "ranges" ({"x": [[0, 9], 12, [20, null]]}), "where",
 * "columns", "order", "limit", "nan_greatest", "part".
 * Memory and workers are those of the open array,
 * which may be closed at once. */

/* Starts a query whose cells come as Arrow record batches, without a copy. The
 * stream, the handle and each batch are released apart, in any order. `query` may
 * be NULL. More options: "large_offsets", "raw", and for a row for each group,
 * "aggregates" ([{"op": "sum", "column": "v"}, {"op": "count"}]) and "by". */
int ndslab_query(ndslab_handle array, const char *options, struct ArrowArrayStream *stream,
                 ndslab_handle *query);

/* The failure that ended a query, of which a stream can tell only an errno, or NDSLAB_OK. */
int ndslab_query_status(ndslab_handle query);

/* The work of a query or a cursor so far, in JSON. */
int ndslab_query_stats(ndslab_handle query, ndslab_bytes *json);

/* Counts the cells that a query would give. */
int ndslab_count(ndslab_handle array, const char *options, int64_t *cells);

/* Cuts a query into at most `count` of about equal work. Gives a JSON array of their "part" options. */
int ndslab_partition(ndslab_handle array, const char *options, int count, ndslab_bytes *json);

/* Queries into the caller's own buffers */

/* `size` is the room at `data`, and `used` is set by ndslab_fill. Both are in bytes. */
typedef struct {
    void *data;
    size_t size, used;
} ndslab_buffer;

typedef struct {
    ndslab_buffer values;   /* as stored: times as int64, labels as their indexes, a byte for a bool */
    ndslab_buffer offsets;  /* where each cell starts in `values`; only for cells that vary in length */
    ndslab_buffer validity; /* a byte for each cell, 0 for a null; optional unless the column is nullable */
} ndslab_column;

typedef enum {
    NDSLAB_COMPLETE = 0,   /* no cells are left */
    NDSLAB_INCOMPLETE = 1, /* call again for more */
    NDSLAB_TOO_SMALL = 2   /* the next cell does not fit: each `used` is the size that it needs */
} ndslab_fill_state;

/* Starts a query for ndslab_fill. More options: "offset_bits" (64 or 32),
 * "offset_unit" ("bytes" or "elements"), "closing_offset" (false or true). */
int ndslab_cursor(ndslab_handle array, const char *options, ndslab_handle *cursor);

/* Fills the buffers of each of the query's columns with as many whole cells as all
 * can hold. Offsets start at 0 in each call, and buffers may change between calls.
 * With NDSLAB_TOO_SMALL the call fails as NDSLAB_LIMIT, and the query can go on. */
int ndslab_fill(ndslab_handle cursor, ndslab_column *columns, size_t count, size_t *cells,
                ndslab_fill_state *state);

/* Matrices */

/* Views a CSR group, or a sparse array on two integer dimensions, as a matrix.
 * It can be read for as long as `object` is open. */
int ndslab_open_matrix(ndslab_handle object, ndslab_handle *matrix);

/* Gives its "shape", "type" and "index_type", in JSON. */
int ndslab_matrix_describe(ndslab_handle matrix, ndslab_bytes *json);

/* Reads `count` rows, in any order and with repeats. `starts` has room for one more: the
 * cells of row i are those from starts[i] up to starts[i + 1] in `columns` and `values`. */
int ndslab_matrix_rows(ndslab_handle matrix, const int64_t *rows, size_t count, int64_t *starts,
                       ndslab_bytes *columns, ndslab_bytes *values);

/* Writing: a write happens whole or not at all */

/* Writes a table's rows, in any order, as cells. It reads the stream on threads of
 * its own, one at a time, and releases it, even on failure. `rows` may be NULL.
 * Options: "dims", "append", "codec", "schema". */
int ndslab_ingest(const char *location, struct ArrowArrayStream *table, const ndslab_attr *attrs,
                  size_t attr_count, const char *options, int64_t *rows);

/* Deletes the cells that meet a condition. `cells` may be NULL. */
int ndslab_delete(const char *location, const char *where, const char *options, int64_t *cells);

#ifdef __cplusplus
}
#endif
#endif
