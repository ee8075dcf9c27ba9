/* ndslab: read, write and convert n-dimensional arrays in HDF5, TileDB and Zarr.
 *
 * A function that returns int returns an ndslab_status. Any thread may call any
 * function, and threads may share handles. The library keeps no pointer that it
 * is given. Text is UTF-8, though names in files may hold any bytes. Indexes
 * start at 0, and results are in C order and native byte order.
 *
 * A `type` is a name ("float32", "complex64", "S10", "str") or a JSON object.
 * `options` is NULL or a JSON object: "{\"memory\": \"512MiB\", \"workers\": 4}".
 * docs/c.md lists the forms of both.
 */
#ifndef NDSLAB_H
#define NDSLAB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NDSLAB_MAX_RANK 64

/* Errors */

typedef enum {
    NDSLAB_OK = 0,
    NDSLAB_FAILED = 1,      /* none of the kinds below */
    NDSLAB_INVALID = 2,     /* a bad argument, or a closed handle */
    NDSLAB_NO_FILE = 3,
    NDSLAB_NO_OBJECT = 4,
    NDSLAB_EXISTS = 5,      /* and "overwrite" is not set */
    NDSLAB_DENIED = 6,
    NDSLAB_INDEX = 7,
    NDSLAB_CONVERT = 8,     /* a value does not fit the type asked for */
    NDSLAB_CORRUPT = 9,
    NDSLAB_KEY = 10,        /* the encryption key is missing or wrong */
    NDSLAB_UNSUPPORTED = 11,
    NDSLAB_LIMIT = 12,
    NDSLAB_MEMORY = 13,
    NDSLAB_LOCKED = 14,     /* another program is writing the file */
    NDSLAB_CHANGED = 15,    /* another writer came first */
    NDSLAB_CANCELLED = 16,  /* by the thread's poll function */
    NDSLAB_FORKED = 17      /* the library was loaded before this process was forked */
} ndslab_status;

/* Says why this thread's last failed call failed. Valid until its next failure. */
const char *ndslab_message(void);

/* Progress and cancelling */

typedef struct {
    void *user;          /* as given to ndslab_set_poll */
    int64_t done, total; /* in bytes; total is 0 if it is not known */
} ndslab_progress;

/* Runs on the calling thread about ten times a second during a long call. A result
 * other than 0 cancels the call. It must return: no longjmp, no exception. */
typedef int (*ndslab_poll)(const ndslab_progress *progress);

/* Sets the poll function of this thread's calls, or with NULL removes it. */
void ndslab_set_poll(ndslab_poll poll, void *user);

/* Memory */

/* Bytes that the library allocated, followed by a NUL. Release with ndslab_free. */
typedef struct {
    char *data;
    size_t size;
} ndslab_bytes;

void ndslab_free(void *data);

/* Fails with NDSLAB_MEMORY if this process could never hold such a result.
 * malloc may well succeed, and the system then kill the process. */
int ndslab_check_memory(const char *type, int rank, const int64_t *shape);

/* The cell of a value that varies in length: where it lies in a heap, in bytes.
 * In a heap that the library returns, the values of each member follow one
 * another in C order, and a NUL follows each text. Cells may be unaligned. */
typedef struct {
    uint64_t offset, size;
} ndslab_span;

/* An array in memory. */
typedef struct {
    const char *type;
    int rank;
    const int64_t *shape;
    const void *cells;      /* the first cell */
    const int64_t *strides; /* bytes from a cell to the next on each axis; NULL for C order */
    const void *heap;       /* only for types that have spans */
    size_t heap_size;
} ndslab_data;

/* Objects */

/* An open object, stack, writer or transaction. 0 is never one. */
typedef uint64_t ndslab_handle;

typedef enum {
    NDSLAB_ARRAY = 1,
    NDSLAB_GROUP = 2,
    NDSLAB_TYPE = 3,
    NDSLAB_SPARSE = 4,
    NDSLAB_STACK = 5,
    NDSLAB_WRITER = 6
} ndslab_kind;

typedef struct {
    int kind;          /* an ndslab_kind */
    int rank;
    const char *type;  /* NULL if it has none; valid until the handle is closed */
    int64_t cell_size; /* in bytes */
    int64_t shape[NDSLAB_MAX_RANK];
} ndslab_info;

/* Opens a location, such as "scan.h5/entry/data" or "s3://bucket/run.zarr". */
int ndslab_open(const char *location, const char *options, ndslab_handle *object);

/* Opens a path from a group. The member outlives the group's handle. */
int ndslab_open_member(ndslab_handle group, const char *path, ndslab_handle *member);

/* Opens one member of an array of records, or one TileDB attribute, as an array. */
int ndslab_open_field(ndslab_handle array, const char *name, ndslab_handle *field);

/* Releases any handle, once the calls that use it have returned. What a writer
 * or a transaction has not committed is discarded. Closing 0 does nothing. */
int ndslab_close(ndslab_handle handle);

/* Opens an object again as it now is. The old handle must still be closed. */
int ndslab_refresh(ndslab_handle object, ndslab_handle *fresh);

int ndslab_get_info(ndslab_handle handle, ndslab_info *info);

/* Answers in JSON. `topic` is "layout", "details", "names", "links", "stored_size" or "version". */
int ndslab_describe(ndslab_handle object, const char *topic, ndslab_bytes *json);

typedef struct {
    const char *name;
    ndslab_data value;
    const char *error; /* NULL, or why this attribute alone cannot be read */
} ndslab_attr;

/* Reads every attribute. Release them with ndslab_free_attrs. */
int ndslab_get_attrs(ndslab_handle object, ndslab_attr **attrs, size_t *count);
void ndslab_free_attrs(ndslab_attr *attrs, size_t count);

/* Reading */

/* `count` indexes on one axis: start, start + step, ... The step may be negative. */
typedef struct {
    int64_t start, count, step;
} ndslab_range;

/* Reads into `cells`, which holds `size` bytes. `ranges` has one range for each
 * axis, or is NULL for the whole array. `type` is the type to convert to, or
 * NULL for the array's own. `heap` may be NULL unless the type has spans. */
int ndslab_read(ndslab_handle array, const ndslab_range *ranges, const char *type,
                void *cells, size_t size, ndslab_bytes *heap);

/* As ndslab_read, with a list of indexes, in any order, in place of one axis's range. */
int ndslab_take(ndslab_handle array, const ndslab_range *ranges, int axis,
                const int64_t *indexes, size_t count, const char *type,
                void *cells, size_t size, ndslab_bytes *heap);

/* Reads the value of cells that were never written: one cell of the array's type. */
int ndslab_read_fill(ndslab_handle array, void *cell, size_t size, ndslab_bytes *heap);

/* Stacking: the array at one path of many files, as one array */

typedef struct {
    size_t index; /* in the list of files */
    const char *reason;
} ndslab_bad_file;

typedef struct {
    int64_t bytes;
    double seconds;
    ndslab_bad_file *bad; /* those skipped under "skip_bad", or the one that failed the call */
    size_t bad_count;
} ndslab_stack_report;

/* Plans a stack; ndslab_get_info then gives its shape and type.
 * Options: "shape" ([rows, cols], "first" or "max"), "type", "skip_bad". */
int ndslab_stack_open(const char *const *files, size_t count, const char *path,
                      const char *options, ndslab_handle *stack, ndslab_stack_report *report);

/* Reads the stack. A skipped file's slot is zero. Either call's report may be
 * NULL, and is otherwise set even on failure: release it. */
int ndslab_stack_read(ndslab_handle stack, void *cells, size_t size, ndslab_bytes *heap,
                      ndslab_stack_report *report);
void ndslab_free_stack_report(ndslab_stack_report *report);

/* Writing: a write happens whole or not at all */

/* What a new array has beyond its options. A pointer to it may be NULL. */
typedef struct {
    const ndslab_data *fill; /* NULL, or a scalar */
    const ndslab_attr *attrs;
    size_t attr_count;
} ndslab_extras;

/* Writes a new array. Options: "type" (as stored), "chunks", "shards",
 * "maxshape" (-1 for no bound), "codec", "origin", "dims", "settings". */
int ndslab_save(const char *location, const ndslab_data *data, const ndslab_extras *extras,
                const char *options);

/* Starts a new array, with the options of ndslab_save. "type" is required. */
int ndslab_create(const char *location, int rank, const int64_t *shape,
                  const ndslab_extras *extras, const char *options, ndslab_handle *writer);

/* Starts a change to an existing array. */
int ndslab_edit(const char *location, const char *options, ndslab_handle *writer);

/* Writes the cells that `ranges` select (NULL for all), broadcasting as NumPy does. */
int ndslab_write(ndslab_handle writer, const ndslab_range *ranges, const ndslab_data *data);

/* As ndslab_write, with a list of indexes, in any order, in place of one axis's range.
 * Of two cells for one index, the later counts. */
int ndslab_put(ndslab_handle writer, const ndslab_range *ranges, int axis,
               const int64_t *indexes, size_t count, const ndslab_data *data);

/* Adds rows at the end of the first axis. */
int ndslab_append(ndslab_handle writer, const ndslab_data *rows);

/* Views an open array as the cells that mean the same in the writer's, which may have
 * other packing or time units. It fails if there are none. */
int ndslab_conform(ndslab_handle writer, ndslab_handle array, ndslab_handle *view);

/* Gives the array another shape of the same rank. New cells have the fill value. */
int ndslab_resize(ndslab_handle writer, int rank, const int64_t *shape);

int ndslab_write_attrs(ndslab_handle writer, const ndslab_attr *attrs, size_t count);

/* Makes the changes of a writer or a transaction durable and visible. Close it afterwards. */
int ndslab_commit(ndslab_handle handle);

/* Commits all that a writer or a transaction has done so far, and goes on. */
int ndslab_flush(ndslab_handle handle);

/* Removes an object with all beneath it, a link, or a whole container. */
int ndslab_remove(const char *location, const char *options);

/* Gives an object, or a link, another location in the same container. */
int ndslab_move(const char *from, const char *to, const char *options);

/* Removes attributes, each of which must be there. */
int ndslab_remove_attrs(const char *location, const char *const *names, size_t count,
                        const char *options);

/* Adds attributes to an existing object, replacing those of the same names. */
int ndslab_set_attrs(const char *location, const ndslab_attr *attrs, size_t count,
                     const char *options);

/* Transactions: several objects of one container, with one commit. A step that fails
 * changes nothing. One that takes options may have "overwrite" for itself alone. */

int ndslab_begin(const char *location, const char *options, ndslab_handle *tx);
int ndslab_tx_group(ndslab_handle tx, const char *path);
int ndslab_tx_save(ndslab_handle tx, const char *path, const ndslab_data *data,
                   const ndslab_extras *extras, const char *options);

/* The transaction commits or discards what this writer wrote, even once it is closed. */
int ndslab_tx_create(ndslab_handle tx, const char *path, int rank, const int64_t *shape,
                     const ndslab_extras *extras, const char *options, ndslab_handle *writer);

/* `kind` is "hard", "soft" or "external". Only an external link has a `file`. */
int ndslab_tx_link(ndslab_handle tx, const char *path, const char *kind, const char *target,
                   const char *file);
int ndslab_tx_set_attrs(ndslab_handle tx, const char *path, const ndslab_attr *attrs, size_t count);
int ndslab_tx_remove_attrs(ndslab_handle tx, const char *path, const char *const *names,
                           size_t count);
int ndslab_tx_remove(ndslab_handle tx, const char *path);
int ndslab_tx_move(ndslab_handle tx, const char *from, const char *to, const char *options);

/* Ties an axis of an HDF5 array to another array, which so becomes a dimension scale. */
int ndslab_tx_attach_scale(ndslab_handle tx, const char *path, int axis, const char *scale);

/* Gives a writer, as ndslab_tx_create does, for an array that is already there. */
int ndslab_tx_edit(ndslab_handle tx, const char *path, ndslab_handle *writer);

/* Opens an object for reading, as the transaction has left it so far. */
int ndslab_tx_open(ndslab_handle tx, const char *path, ndslab_handle *object);

/* Whole arrays and trees. Each report is a JSON array. */

/* Options: those of ndslab_save, and "slice" ("0:10,::2"), "field", "no_attrs",
 * "include" and "exclude" (lists of names, paths or patterns),
 * "salvage", "decrypt". The report lists what "salvage" lost, and may be NULL without it. */
int ndslab_copy(const char *source, const char *destination, const char *options,
                ndslab_bytes *report);

/* Lists the differences: "[]" if there are none. Options: "rtol", "atol". */
int ndslab_diff(const char *a, const char *b, const char *options, ndslab_bytes *report);

/* Decodes everything, and lists the damage: "[]" if there is none. */
int ndslab_verify(const char *location, const char *options, ndslab_bytes *report);

int ndslab_consolidate(const char *location, const char *options);

/* Lists what it removed. Options: "older_than", in seconds; the default is 7 days. */
int ndslab_vacuum(const char *location, const char *options, ndslab_bytes *report);

#ifdef __cplusplus
}
#endif
#endif
