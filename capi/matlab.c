#include "_cgo_export.h"

ENTRY(matlab_load, (ndslab_handle object, int char_size, ndslab_handle *tree), object, char_size, tree)
ENTRY(matlab_part,
      (ndslab_handle array, int char_size, int rank, const double *start, const double *count, const double *stride,
       ndslab_handle *tree),
      array, char_size, rank, start, count, stride, tree)
ENTRY(matlab_info, (ndslab_handle object, int char_size, ndslab_handle *tree), object, char_size, tree)
ENTRY(matlab_frames, (const char *const *files, size_t count, const char *path, const char *options, ndslab_handle *tree),
      files, count, path, options, tree)
ENTRY(matlab_get, (ndslab_handle tree, int64_t number, ndslab_matlab_value *value), tree, number, value)
ENTRY(matlab_fields, (ndslab_handle tree, int64_t number, ndslab_bytes *names), tree, number, names)
ENTRY(matlab_read, (ndslab_handle tree, int64_t number, void *cells, size_t size), tree, number, cells, size)
