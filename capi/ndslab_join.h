/* Many files as one array: more about stacks, and concatenation. */
#ifndef NDSLAB_JOIN_H
#define NDSLAB_JOIN_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Gives, as a JSON list, the files with each pattern's matches in its place, in natural
 * order. Stacking and joining do this themselves. */
int ndslab_expand(const char *const *files, size_t count, ndslab_bytes *json);

/* Gives a stack's "files", one for each slot; the "dims" of the result; and the "model",
 * which ndslab_stack_like takes as an option. */
int ndslab_stack_describe(ndslab_handle stack, ndslab_bytes *json);

/* Gives the attributes that all files read so far share. Release them with ndslab_free_attrs. */
int ndslab_stack_attrs(ndslab_handle stack, ndslab_attr **attrs, size_t *count);

/* The arguments of one ndslab_stack_read. */
typedef struct {
    ndslab_handle stack;
    void *cells;
    size_t size;
    ndslab_bytes *heap;
    ndslab_stack_report *report;
} ndslab_stack_part;

/* Reads several stacks of the same files, and opens each file once. */
int ndslab_stack_read_all(const ndslab_stack_part *parts, size_t count);

/* Joins the array or group at path, which may be NULL, of many files. The result reads as
 * any other object. The option "along" is a dimension's name, or an axis's number. */
int ndslab_concat(const char *const *files, size_t count, const char *path, const char *options,
                  ndslab_handle *joined);

/* As ndslab_copy, for what ndslab_concat gives, or for a member of that. */
int ndslab_concat_copy(ndslab_handle joined, const char *destination, const char *options, ndslab_bytes *report);

/* Adds files to the end of an earlier result, in one transaction. The options are those of ndslab_concat. */
int ndslab_concat_append(const char *const *files, size_t count, const char *path, const char *destination,
                         const char *options);

/* Writes a join as HDF5 virtual datasets, which take their cells from the files. The options are those of ndslab_concat. */
int ndslab_concat_virtual(const char *const *files, size_t count, const char *path, const char *destination,
                          const char *options);

/* Gives another handle on an array or a group, which is closed apart from the first. */
int ndslab_duplicate(ndslab_handle object, ndslab_handle *same);

#ifdef __cplusplus
}
#endif
#endif
