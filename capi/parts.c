#include "_cgo_export.h"
#include "ndslab_parts.h"

ENTRY(parts_create,
      (const char *location, int rank, const int64_t *shape, const ndslab_extras *extras, const char *options,
       ndslab_handle *parts),
      location, rank, shape, extras, options, parts)
ENTRY(parts_edit, (const char *location, const char *options, ndslab_handle *parts), location, options, parts)
ENTRY(parts_describe, (ndslab_handle parts, ndslab_bytes *json), parts, json)
ENTRY(parts_join, (const char *location, const char *ticket, const char *options, ndslab_handle *parts),
      location, ticket, options, parts)
ENTRY(parts_write, (ndslab_handle parts, const int64_t *corner, const ndslab_data *data, ndslab_bytes *receipt),
      parts, corner, data, receipt)
ENTRY(parts_commit, (ndslab_handle parts, const char *const *receipts, size_t count), parts, receipts, count)
ENTRY(parts_commit_group,
      (const char *location, const char *const *tickets, size_t ticket_count, const char *const *receipts,
       size_t receipt_count, const ndslab_attr *attrs, size_t attr_count, const char *options),
      location, tickets, ticket_count, receipts, receipt_count, attrs, attr_count, options)
ENTRY(parts_abort, (ndslab_handle parts), parts)
ENTRY(snapshot, (ndslab_handle array, ndslab_bytes *json), array, json)
ENTRY(pin, (ndslab_handle array, const char *state, ndslab_handle *pinned), array, state, pinned)
ENTRY(stack_like, (const char *const *files, size_t count, const char *path, const char *options, ndslab_handle *stack),
      files, count, path, options, stack)
