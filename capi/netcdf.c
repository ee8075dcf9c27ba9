#include "_cgo_export.h"
#include "ndslab_netcdf.h"

ENTRY(open_netcdf, (ndslab_handle group, ndslab_handle *view), group, view)
