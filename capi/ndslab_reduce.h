/* Reading less: lists of indexes on several axes, and sums along axes or in bins. */
#ifndef NDSLAB_REDUCE_H
#define NDSLAB_REDUCE_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Indexes on one axis, in any order and with repeats. All combinations of several
 * lists are taken, but one that is `paired` goes in step with the list before it, so
 * that together they name points. In the result, points lie along the axis of the
 * first of their lists, and the axes of the others have length 1.
 *
 * If `mask_axes` is not 0, a mask stands for lists on so many axes, from `axis` on. It has
 * a byte for each of their `count` cells, in C order, and chooses those that are not 0. */
typedef struct {
    int axis;
    int paired;
    const int64_t *indexes;
    size_t count;
    const unsigned char *mask;
    int mask_axes;
} ndslab_pick;

/* As ndslab_read, with `count` lists in place of the ranges of their axes. A chunk is decoded
 * only if a chosen cell lies in it, and only once unless it is large beside the budget. */
int ndslab_gather(ndslab_handle array, const ndslab_range *ranges, const ndslab_pick *picks,
                  size_t count, const char *type, void *cells, size_t size, ndslab_bytes *heap);

/* Sums up the cells that `ranges` selects, or all if it is NULL. `how` is a JSON object:
 *
 *   "op"     "sum", "mean", "std", "min", "max" or "count"
 *   "axes"   those to reduce whole, which the result lacks; all, if "bin" is absent too
 *   "bin"    for each axis, how many neighbouring cells become one
 *   "valid"  [low, high], the values that count; null for an end that has no bound
 *
 * `type` is the type to convert the result to, or NULL for its own. */
int ndslab_reduce(ndslab_handle array, const ndslab_range *ranges, const char *how,
                  const char *type, void *cells, size_t size);

/* Gives the "type" and "shape" of that result as a JSON object. It reads no cells. */
int ndslab_describe_reduce(ndslab_handle array, const ndslab_range *ranges, const char *how,
                           ndslab_bytes *json);

#ifdef __cplusplus
}
#endif
#endif
