/* Listing a whole tree. */
#ifndef NDSLAB_WALK_H
#define NDSLAB_WALK_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Gives a JSON array of the paths, from a group, of all objects beneath it, each group
 * before its members. It follows no soft or external link, and lists an object that
 * has several names once. */
int ndslab_walk(ndslab_handle group, ndslab_bytes *json);

#ifdef __cplusplus
}
#endif
#endif
