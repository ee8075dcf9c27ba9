/* Many ranks writing one HDF5 file. With MPI, use ndslab_mpi.h to open it.
 *
 * Every rank makes every call, in the same order, and ends with
 * ndslab_collective_commit or ndslab_collective_abort, and then ndslab_close. An
 * error on one rank is returned on all, and leaves the file as it was at the last
 * flush; only ndslab_close is needed after it.
 */
#ifndef NDSLAB_COLLECTIVE_H
#define NDSLAB_COLLECTIVE_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Does what MPI_Alltoallv does, on bytes: the parts for, and from, ranks 0, 1, ...
 * lie end to end in `send` and `receive`. Returns 0, or else fails on every rank.
 * It is called only on the thread that called the library, and never with so many
 * bytes that an int could not count them. */
typedef int (*ndslab_exchange)(void *user, const char *send, const int64_t *send_sizes,
                               char *receive, const int64_t *receive_sizes);

typedef struct {
    int rank, size;
    ndslab_exchange exchange;
    void *user;
} ndslab_comm;

/* The file is HDF5 whatever its name. Options: the common ones, and "append" to
 * add to an existing file. */
int ndslab_collective_open(const char *location, const ndslab_comm *comm, const char *options,
                           ndslab_handle *file);

#define NDSLAB_ALL_RANKS (-1)

/* Makes an array of all ranks' rows, joined along the first axis in rank order, or
 * of the data of rank `root` alone. A rank with no rows may pass NULL. The options
 * are those of ndslab_save. */
int ndslab_collective_write(ndslab_handle file, const char *path, int root, const ndslab_data *data,
                            const ndslab_extras *extras, const char *options);

/* Makes an array of `shape`, of which each rank gives the block that begins at its
 * `start`. Blocks must not overlap, and cells that no rank gives have the fill value.
 * A rank with no block passes NULL for `start` and `block`. */
int ndslab_collective_write_block(ndslab_handle file, const char *path, int rank, const int64_t *shape,
                                  const int64_t *start, const ndslab_data *block,
                                  const ndslab_extras *extras, const char *options);

/* Adds all ranks' rows to the end of an array, in rank order. It makes the array if need be. */
int ndslab_collective_append(ndslab_handle file, const char *path, const ndslab_data *rows,
                             const ndslab_extras *extras, const char *options);

/* Writes the attributes of the lowest rank that has any. */
int ndslab_collective_set_attrs(ndslab_handle file, const char *path, const ndslab_attr *attrs,
                                size_t count);

/* These are as the ndslab_tx_ calls of the same names. */
int ndslab_collective_group(ndslab_handle file, const char *path);
int ndslab_collective_link(ndslab_handle file, const char *path, const char *kind, const char *target,
                           const char *other_file);
int ndslab_collective_remove(ndslab_handle file, const char *path);
int ndslab_collective_move(ndslab_handle file, const char *from, const char *to, const char *options);
int ndslab_collective_remove_attrs(ndslab_handle file, const char *path, const char *const *names,
                                   size_t count);

/* Commits all so far, and goes on. A later error or crash does not undo it. */
int ndslab_collective_flush(ndslab_handle file);

int ndslab_collective_commit(ndslab_handle file);

/* Gives up, in the place of any other call: the other ranks' call fails with the
 * reason, and so does this one, unless the file has already ended. */
int ndslab_collective_abort(ndslab_handle file, const char *reason);

#ifdef __cplusplus
}
#endif
#endif
