#include "_cgo_export.h"
#include "ndslab_reduce.h"

ENTRY(gather,
      (ndslab_handle array, const ndslab_range *ranges, const ndslab_pick *picks, size_t count,
       const char *type, void *cells, size_t size, ndslab_bytes *heap),
      array, ranges, (ndslab_pick *)picks, count, type, cells, size, heap)
ENTRY(reduce,
      (ndslab_handle array, const ndslab_range *ranges, const char *how, const char *type, void *cells,
       size_t size),
      array, ranges, how, type, cells, size)
ENTRY(describe_reduce, (ndslab_handle array, const ndslab_range *ranges, const char *how, ndslab_bytes *json),
      array, ranges, how, json)
