/* Each rank writes three columns of a mesh, and two timesteps. test_install.py reads them. */
#include <ndslab_mpi.h>
#include <stdio.h>
#include <string.h>

static void check(int status) {
    if (status == NDSLAB_OK) return;
    fprintf(stderr, "%s\n", ndslab_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double cells[5][3];
    for (int row = 0; row < 5; row++)
        for (int col = 0; col < 3; col++) cells[row][col] = 100 * row + 3 * rank + col;
    int64_t lengths[] = {5, 3}, shape[] = {5, 3 * size}, start[] = {0, 3 * rank};
    ndslab_data block = {.type = "float64", .rank = 2, .shape = lengths, .cells = cells};

    ndslab_handle file;
    check(ndslab_mpi_open("mesh.0", MPI_COMM_WORLD, NULL, &file));
    check(ndslab_collective_write_block(file, "rho", 2, shape, start, &block, NULL, "{\"chunks\": [2, 2], \"codec\": \"gzip\"}"));
    for (int step = 0; step < 2; step++) {
        check(ndslab_collective_append(file, "steps", &block, NULL, NULL));
        check(ndslab_collective_flush(file));
    }
    check(ndslab_collective_group(file, "scratch"));
    check(ndslab_collective_remove(file, "scratch"));
    check(ndslab_collective_link(file, "latest", "soft", "/rho", NULL));
    check(ndslab_collective_commit(file));
    check(ndslab_close(file));

    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter);
    int refused = ndslab_mpi_open("inter.h5", inter, NULL, &file) == NDSLAB_INVALID && strstr(ndslab_message(), "intercommunicator");
    MPI_Finalize();
    return !refused;
}
