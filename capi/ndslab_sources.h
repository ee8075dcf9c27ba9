/* For a caller that reads some arrays to write another. */
#ifndef NDSLAB_SOURCES_H
#define NDSLAB_SOURCES_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fails if a new array at the location, with these options, would replace something that
 * `array` reads through a link, a virtual dataset or external storage. It changes nothing. */
int ndslab_spare_sources(ndslab_handle array, const char *location, const char *options);

#ifdef __cplusplus
}
#endif
#endif
