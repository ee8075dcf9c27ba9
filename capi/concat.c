#include "_cgo_export.h"
#include "ndslab_join.h"

ENTRY(expand, (const char *const *files, size_t count, ndslab_bytes *json), files, count, json)
ENTRY(concat, (const char *const *files, size_t count, const char *path, const char *options, ndslab_handle *joined),
      files, count, path, options, joined)
ENTRY(concat_copy, (ndslab_handle joined, const char *destination, const char *options, ndslab_bytes *report),
      joined, destination, options, report)
ENTRY(concat_append,
      (const char *const *files, size_t count, const char *path, const char *destination, const char *options),
      files, count, path, destination, options)
ENTRY(concat_virtual,
      (const char *const *files, size_t count, const char *path, const char *destination, const char *options),
      files, count, path, destination, options)
ENTRY(duplicate, (ndslab_handle object, ndslab_handle *same), object, same)
