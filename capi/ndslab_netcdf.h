/* netCDF-4 files, as netCDF shows them. */
#ifndef NDSLAB_NETCDF_H
#define NDSLAB_NETCDF_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Views an HDF5 group, and all that is opened through it, as netCDF-4: arrays have
 * the names and lengths of their dimensions, and bookkeeping is hidden. */
int ndslab_open_netcdf(ndslab_handle group, ndslab_handle *view);

#ifdef __cplusplus
}
#endif
#endif
