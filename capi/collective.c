#include "_cgo_export.h"

int run_exchange(ndslab_comm *comm, char *send, int64_t *send_sizes, char *receive, int64_t *receive_sizes) {
    return comm->exchange(comm->user, send, send_sizes, receive, receive_sizes);
}

ENTRY(collective_open, (const char *location, const ndslab_comm *comm, const char *options, ndslab_handle *file),
      location, comm, options, file)
ENTRY(collective_write,
      (ndslab_handle file, const char *path, int root, const ndslab_data *data, const ndslab_extras *extras,
       const char *options),
      file, path, root, data, extras, options)
ENTRY(collective_write_block,
      (ndslab_handle file, const char *path, int rank, const int64_t *shape, const int64_t *start,
       const ndslab_data *block, const ndslab_extras *extras, const char *options),
      file, path, rank, shape, start, block, extras, options)
ENTRY(collective_append,
      (ndslab_handle file, const char *path, const ndslab_data *rows, const ndslab_extras *extras, const char *options),
      file, path, rows, extras, options)
ENTRY(collective_link, (ndslab_handle file, const char *path, const char *kind, const char *target, const char *other),
      file, path, kind, target, other)
ENTRY(collective_remove, (ndslab_handle file, const char *path), file, path)
ENTRY(collective_move, (ndslab_handle file, const char *from, const char *to, const char *options),
      file, from, to, options)
ENTRY(collective_remove_attrs, (ndslab_handle file, const char *path, const char *const *names, size_t count),
      file, path, names, count)
ENTRY(collective_flush, (ndslab_handle file), file)
ENTRY(collective_set_attrs, (ndslab_handle file, const char *path, const ndslab_attr *attrs, size_t count),
      file, path, attrs, count)
ENTRY(collective_group, (ndslab_handle file, const char *path), file, path)
ENTRY(collective_commit, (ndslab_handle file), file)
ENTRY(collective_abort, (ndslab_handle file, const char *reason), file, reason)
