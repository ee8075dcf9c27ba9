#include "_cgo_export.h"
#include "ndslab_walk.h"

ENTRY(walk, (ndslab_handle group, ndslab_bytes *json), group, json)
