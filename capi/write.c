#include "_cgo_export.h"

ENTRY(save, (const char *location, const ndslab_data *data, const ndslab_extras *extras, const char *options),
      location, data, extras, options)
ENTRY(create,
      (const char *location, int rank, const int64_t *shape, const ndslab_extras *extras, const char *options,
       ndslab_handle *writer),
      location, rank, shape, extras, options, writer)
ENTRY(edit, (const char *location, const char *options, ndslab_handle *writer), location, options, writer)
ENTRY(write, (ndslab_handle writer, const ndslab_range *ranges, const ndslab_data *data), writer, ranges, data)
ENTRY(put,
      (ndslab_handle writer, const ndslab_range *ranges, int axis, const int64_t *indexes, size_t count,
       const ndslab_data *data),
      writer, ranges, axis, indexes, count, data)
ENTRY(append, (ndslab_handle writer, const ndslab_data *rows), writer, rows)
ENTRY(write_attrs, (ndslab_handle writer, const ndslab_attr *attrs, size_t count), writer, attrs, count)
ENTRY(commit, (ndslab_handle handle), handle)
ENTRY(set_attrs, (const char *location, const ndslab_attr *attrs, size_t count, const char *options),
      location, attrs, count, options)
ENTRY(resize, (ndslab_handle writer, int rank, const int64_t *shape), writer, rank, shape)
ENTRY(flush, (ndslab_handle handle), handle)
ENTRY(remove_attrs, (const char *location, const char *const *names, size_t count, const char *options),
      location, names, count, options)
ENTRY(remove, (const char *location, const char *options), location, options)
ENTRY(move, (const char *from, const char *to, const char *options), from, to, options)
ENTRY(conform, (ndslab_handle writer, ndslab_handle array, ndslab_handle *view), writer, array, view)
