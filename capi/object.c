#include "_cgo_export.h"

ENTRY(open, (const char *location, const char *options, ndslab_handle *object), location, options, object)
ENTRY(open_member, (ndslab_handle group, const char *path, ndslab_handle *member), group, path, member)
ENTRY(open_field, (ndslab_handle array, const char *name, ndslab_handle *field), array, name, field)
ENTRY(close, (ndslab_handle handle), handle)
ENTRY(get_info, (ndslab_handle handle, ndslab_info *info), handle, info)
ENTRY(describe, (ndslab_handle object, const char *topic, ndslab_bytes *json), object, topic, json)

ENTRY(refresh, (ndslab_handle object, ndslab_handle *fresh), object, fresh)
