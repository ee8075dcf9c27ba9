#include "_cgo_export.h"
#include "ndslab_sources.h"

ENTRY(spare_sources, (ndslab_handle array, const char *location, const char *options), array, location, options)
