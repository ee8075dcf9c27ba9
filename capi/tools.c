#include "_cgo_export.h"

ENTRY(copy, (const char *source, const char *destination, const char *options, ndslab_bytes *report),
      source, destination, options, report)
ENTRY(diff, (const char *a, const char *b, const char *options, ndslab_bytes *report), a, b, options, report)
ENTRY(verify, (const char *location, const char *options, ndslab_bytes *report), location, options, report)
ENTRY(consolidate, (const char *location, const char *options), location, options)
ENTRY(vacuum, (const char *location, const char *options, ndslab_bytes *report), location, options, report)
