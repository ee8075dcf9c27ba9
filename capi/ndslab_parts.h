/* One array, written or read by many processes that share only its store. */
#ifndef NDSLAB_PARTS_H
#define NDSLAB_PARTS_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Writing. One process starts the write and hands out its ticket. Each joins it,
 * writes parts and hands back their receipts, and one commits them all. Readers see
 * nothing before that, and any call may be repeated after a failure.
 * ndslab_get_info gives the array's shape and type. Closing a handle ends nothing. */

/* Starts a new array, with the options of ndslab_create, and "block": the shape that
 * most parts will have, which the default chunks then fit. With "member", the array has
 * that name in a new group at the location; see ndslab_parts_commit_group. */
int ndslab_parts_create(const char *location, int rank, const int64_t *shape,
                        const ndslab_extras *extras, const char *options, ndslab_handle *parts);

/* Starts replacing the cells of an existing array: all, or the region from the indexes
 * in the option "start" up to those in "stop". With "member", the location is its group's. */
int ndslab_parts_edit(const char *location, const char *options, ndslab_handle *parts);

/* Gives JSON: "ticket", which is text, and "chunks". A part is made of whole chunks,
 * as far as they lie in the region, unless that is null. */
int ndslab_parts_describe(ndslab_handle parts, ndslab_bytes *json);

/* Takes the location and the common options that the write was started with. */
int ndslab_parts_join(const char *location, const char *ticket, const char *options,
                      ndslab_handle *parts);

/* Writes the part whose first cell has the indexes in `corner`. The receipt is text. */
int ndslab_parts_write(ndslab_handle parts, const int64_t *corner, const ndslab_data *data,
                       ndslab_bytes *receipt);

/* Takes one receipt for each part, in any order. The parts must be the blocks that
 * come of cutting each axis right through the array or region. */
int ndslab_parts_commit(ndslab_handle parts, const char *const *receipts, size_t count);

/* Commits members of one group in one transaction, by their tickets and all their receipts.
 * `attrs` are those of the group, if it is new. */
int ndslab_parts_commit_group(const char *location, const char *const *tickets, size_t ticket_count,
                              const char *const *receipts, size_t receipt_count,
                              const ndslab_attr *attrs, size_t attr_count, const char *options);

/* Removes every attempt at a part, unless they have been committed. */
int ndslab_parts_abort(ndslab_handle parts);

/* Reading */

/* Gives a JSON object with the array's present "state", for ndslab_pin, and a "name"
 * that two snapshots share only if they are of the same cells. Neither holds a key.
 * If "steady" is true, this handle keeps to that state with no pin. */
int ndslab_snapshot(ndslab_handle array, ndslab_bytes *json);

/* Gives, in any process, a view of the array whose reads give the cells of that
 * state, or fail with NDSLAB_CHANGED. */
int ndslab_pin(ndslab_handle array, const char *state, ndslab_handle *pinned);

/* As ndslab_stack_open, for some of the files of a larger stack. It takes that one's
 * options, and its shape and type as "whole_shape" and "whole_type". */
int ndslab_stack_like(const char *const *files, size_t count, const char *path,
                      const char *options, ndslab_handle *stack);

#ifdef __cplusplus
}
#endif
#endif
