/* Each MPI rank writes its own halos, however many, into one compressed HDF5 file.
 * catalogue.slurm shows how to build and run it. */
#include <stdio.h>

#include "ndslab_mpi.h"

/* An error is the same on every rank, so all can leave together. */
static void check(int status) {
    if (status == NDSLAB_OK) return;
    fprintf(stderr, "%s\n", ndslab_message());
    MPI_Finalize();
    exit(1);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int64_t count = rank % 2 ? 0 : 100000 + 1000 * rank; /* odd ranks found none */
    double *mass = (double *)malloc(count * sizeof *mass);
    float *position = (float *)malloc(count * 3 * sizeof *position);
    for (int64_t i = 0; i < count; i++) {
        mass[i] = rank + i / 1024.0;
        for (int axis = 0; axis < 3; axis++) position[3 * i + axis] = (float)((i + axis) % 1000);
    }

    ndslab_handle file;
    check(ndslab_mpi_open(argc > 1 ? argv[1] : "catalogue.h5", MPI_COMM_WORLD, NULL, &file));

    int64_t shape[] = {count, 3};
    ndslab_data masses = {"float64", 1, shape, mass, NULL, NULL, 0};
    ndslab_data positions = {"float32", 2, shape, position, NULL, NULL, 0};
    check(ndslab_collective_write(file, "halos/mass", NDSLAB_ALL_RANKS, &masses, NULL, "{\"type\": \"float32\"}"));
    check(ndslab_collective_write(file, "halos/position", NDSLAB_ALL_RANKS, &positions, NULL, NULL));

    ndslab_data header = {"int32", 0, NULL, &ranks, NULL, NULL, 0};
    check(ndslab_collective_write(file, "header/ranks", 0, &header, NULL, NULL));

    ndslab_attr units = {"units", {"S3", 0, NULL, "kpc", NULL, NULL, 0}, NULL};
    check(ndslab_collective_set_attrs(file, "halos/position", &units, 1));

    check(ndslab_collective_commit(file));
    ndslab_close(file);
    free(mass);
    free(position);
    return MPI_Finalize();
}
