#include "_cgo_export.h"

ENTRY(begin, (const char *location, const char *options, ndslab_handle *tx), location, options, tx)
ENTRY(tx_group, (ndslab_handle tx, const char *path), tx, path)
ENTRY(tx_save,
      (ndslab_handle tx, const char *path, const ndslab_data *data, const ndslab_extras *extras, const char *options),
      tx, path, data, extras, options)
ENTRY(tx_create,
      (ndslab_handle tx, const char *path, int rank, const int64_t *shape, const ndslab_extras *extras,
       const char *options, ndslab_handle *writer),
      tx, path, rank, shape, extras, options, writer)
ENTRY(tx_link, (ndslab_handle tx, const char *path, const char *kind, const char *target, const char *file),
      tx, path, kind, target, file)
ENTRY(tx_set_attrs, (ndslab_handle tx, const char *path, const ndslab_attr *attrs, size_t count),
      tx, path, attrs, count)
ENTRY(tx_remove_attrs, (ndslab_handle tx, const char *path, const char *const *names, size_t count),
      tx, path, names, count)
ENTRY(tx_remove, (ndslab_handle tx, const char *path), tx, path)
ENTRY(tx_move, (ndslab_handle tx, const char *from, const char *to, const char *options), tx, from, to, options)
ENTRY(tx_attach_scale, (ndslab_handle tx, const char *path, int axis, const char *scale), tx, path, axis, scale)
ENTRY(tx_edit, (ndslab_handle tx, const char *path, ndslab_handle *writer), tx, path, writer)
ENTRY(tx_open, (ndslab_handle tx, const char *path, ndslab_handle *object), tx, path, object)
