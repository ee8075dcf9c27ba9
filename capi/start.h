/* Starting Go's runtime inside the host program. This header is not installed. */
#ifndef NDSLAB_START_H
#define NDSLAB_START_H

#include "entry.h"

#ifdef __linux__
/* Starts the runtime unless it runs already. After a failure it can be tried again. */
int start_runtime(caller *c);

/* How many bytes of address space are still held back for Go. */
int64_t set_aside(void);
#else
/* The runtime started when the library was loaded. */
#define start_runtime(c) NDSLAB_OK
#endif

#endif
