/* Many ranks writing one HDF5 file. With MPI, use ndslab_mpi.h to open it.
 *
 * Every rank makes every call, in the same order, and ends with
 * ndslab_collective_commit or ndslab_collective_abort, and then ndslab_close. An
 * error on one rank is returned on all, and leaves the file as it was; only
 * ndslab_close is needed after it.
 */
#ifndef NDSLAB_COLLECTIVE_H
#define NDSLAB_COLLECTIVE_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Does what MPI_Alltoallv does, on bytes: the parts for, and from, ranks 0, 1, ...
 * lie end to end in `send` and `receive`. Returns 0, or else fails on every rank.
 * It is called only on the thread that called the library. */
typedef int (*ndslab_exchange)(void *user, const char *send, const int64_t *send_sizes,
                               char *receive, const int64_t *receive_sizes);

typedef struct {
    int rank, size;
    ndslab_exchange exchange;
    void *user;
} ndslab_comm;

/* Options: the common ones, and "append" to add to an existing file. */
int ndslab_collective_open(const char *location, const ndslab_comm *comm, const char *options,
                           ndslab_handle *file);

#define NDSLAB_ALL_RANKS (-1)

/* Makes an array of all ranks' rows, joined along the first axis in rank order, or
 * of the data of rank `root` alone. A rank with no rows may pass NULL. The options
 * are those of ndslab_save. */
int ndslab_collective_write(ndslab_handle file, const char *path, int root, const ndslab_data *data,
                            const ndslab_extras *extras, const char *options);

/* Writes the attributes of the lowest rank that has any. */
int ndslab_collective_set_attrs(ndslab_handle file, const char *path, const ndslab_attr *attrs,
                                size_t count);

int ndslab_collective_group(ndslab_handle file, const char *path);

int ndslab_collective_commit(ndslab_handle file);

/* Gives up, in the place of any other call: the other ranks' call fails with the
 * reason, and so does this one, unless the file has already ended. */
int ndslab_collective_abort(ndslab_handle file, const char *reason);

#ifdef __cplusplus
}
#endif
#endif
