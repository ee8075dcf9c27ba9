/* The cells of a file that libhdf5 has open and goes on owning. These calls are
 * what the Python module ndslab.h5py is made of. They need a Unix system. */
#ifndef NDSLAB_HDF5_H
#define NDSLAB_HDF5_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Reads cells, exactly as they are stored, from the dataset whose object header is at
 * `address`. The file must be flushed, and nothing may write to it during the call.
 * `into` has the selection's shape, and any type of the cells' size. If `indexes` is
 * not NULL, it takes the place of the range on the axis that the option "axis" names.
 * Options: "shape", which the dataset must have, "axis", "memory" and "workers". */
int ndslab_hdf5_read(int descriptor, int64_t address, const ndslab_range *ranges,
                     const int64_t *indexes, const ndslab_data *into, const char *options);

/* Encodes the whole chunks of a write for H5Dwrite_chunk: as many as suit the budget,
 * from the one numbered `first`. `fill` is a scalar of the stored type.
 * Options: the dataset's "shape", "chunks" and "filters" (each has "id" and "values"),
 * the "corner" at which the data goes, "memory" and "workers".
 * The JSON has the "total" of whole chunks; these "chunks", each with its "origin", and
 * its "offset" and "size" in `encoded`; and the "rest", which is left to H5Dwrite.
 * Each of the chunks and of the rest has its box in the data, as "lo" and "hi". */
int ndslab_hdf5_encode(const ndslab_data *data, const ndslab_data *fill, int64_t first,
                       const char *options, ndslab_bytes *encoded, ndslab_bytes *json);

#ifdef __cplusplus
}
#endif
#endif
