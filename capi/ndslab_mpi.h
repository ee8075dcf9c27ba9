/* Opens a collective file on an MPI communicator. This header is all of the
 * adaptor, so the library itself links no MPI and works with any. C99 or C++. */
#ifndef NDSLAB_MPI_H
#define NDSLAB_MPI_H

#include <mpi.h>
#include <stdlib.h>

#include "ndslab_collective.h"

/* `user` is the communicator's Fortran handle, which is an integer in every MPI. */
static inline int ndslab_mpi_exchange(void *user, const char *send, const int64_t *send_sizes,
                                      char *receive, const int64_t *receive_sizes) {
    MPI_Comm comm = MPI_Comm_f2c((MPI_Fint)(intptr_t)user);
    int size = 0;
    MPI_Comm_size(comm, &size);
    int *counts = (int *)calloc(4 * (size_t)size, sizeof(int));
    int64_t sent = 0, received = 0;
    for (int i = 0; counts != NULL && i < size; i++) {
        counts[i] = (int)send_sizes[i];
        counts[size + i] = (int)sent;
        counts[2 * size + i] = (int)receive_sizes[i];
        counts[3 * size + i] = (int)received;
        sent += send_sizes[i];
        received += receive_sizes[i];
    }
    /* If one rank cannot go on, none may. */
    int failed = counts == NULL;
    if (MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, comm) != MPI_SUCCESS) failed = 1;
    if (!failed) {
        failed = MPI_Alltoallv(send, counts, counts + size, MPI_BYTE, receive, counts + 2 * size,
                               counts + 3 * size, MPI_BYTE, comm) != MPI_SUCCESS;
    }
    free(counts);
    return failed;
}

/* As ndslab_collective_open. The communicator must outlive the file's commit or abort.
 * An intercommunicator is refused. */
static inline int ndslab_mpi_open(const char *location, MPI_Comm comm, const char *options, ndslab_handle *file) {
    ndslab_comm ranks = {0, 0, ndslab_mpi_exchange, (void *)(intptr_t)MPI_Comm_c2f(comm)};
    int inter = 0;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &ranks.rank);
    if (!inter) MPI_Comm_size(comm, &ranks.size); /* the library refuses a size of 0 */
    return ndslab_collective_open(location, &ranks, options, file);
}

#endif
