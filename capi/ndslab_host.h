/* For a front end that lends the library files which only it can read, such as Python's file objects. */
#ifndef NDSLAB_HOST_H
#define NDSLAB_HOST_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    NDSLAB_HOST_STAT = 1, /* answers {"dir": false, "size": 10, "seconds": 1700000000, "version": "any text"} */
    NDSLAB_HOST_OPEN = 2, /* the same, but a folder may count as missing */
    NDSLAB_HOST_LIST = 3, /* answers a list of those, each with a "name" */
    NDSLAB_HOST_READ = 4  /* fills `into` */
} ndslab_host_op;

typedef struct {
    int op;             /* an ndslab_host_op */
    const char *name;   /* "/a/b" for the location host://a/b */
    void *into;
    int64_t offset, length;
    int64_t size;       /* of the file when it was opened; a read of all of it must check that */
    char *answer;       /* JSON, or the message of a failure; set it with ndslab_host_answer */
} ndslab_host_request;

/* Runs on any thread, and on many at once. It returns an ndslab_status, which is
 * NDSLAB_NO_FILE only if the name is known to be missing. */
typedef int (*ndslab_host)(ndslab_host_request *request);

/* Has `serve` answer for all host:// locations, which can only be read. */
int ndslab_set_host(ndslab_host serve);

/* Gives a request a copy of its answer. */
int ndslab_host_answer(ndslab_host_request *request, const char *text);

#ifdef __cplusplus
}
#endif
#endif
