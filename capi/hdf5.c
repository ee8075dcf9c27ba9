//go:build unix

#include "_cgo_export.h"
#include "ndslab_hdf5.h"

ENTRY(hdf5_read,
      (int descriptor, int64_t address, const ndslab_range *ranges, const int64_t *indexes,
       const ndslab_data *into, const char *options),
      descriptor, address, ranges, indexes, into, options)
ENTRY(hdf5_encode,
      (const ndslab_data *data, const ndslab_data *fill, int64_t first, const char *options,
       ndslab_bytes *encoded, ndslab_bytes *json),
      data, fill, first, options, encoded, json)
