#include "_cgo_export.h"

ENTRY(check_memory, (const char *type, int rank, const int64_t *shape), type, rank, shape)
ENTRY(read,
      (ndslab_handle array, const ndslab_range *ranges, const char *type, void *cells, size_t size,
       ndslab_bytes *heap),
      array, ranges, type, cells, size, heap)
ENTRY(take,
      (ndslab_handle array, const ndslab_range *ranges, int axis, const int64_t *indexes, size_t count,
       const char *type, void *cells, size_t size, ndslab_bytes *heap),
      array, ranges, axis, indexes, count, type, cells, size, heap)
ENTRY(read_fill, (ndslab_handle array, void *cell, size_t size, ndslab_bytes *heap), array, cell, size, heap)
