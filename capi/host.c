#include <string.h>

#include "_cgo_export.h"
#include "ndslab_host.h"

ENTRY(set_host, (ndslab_host serve), serve)

PUBLIC int ndslab_host_answer(ndslab_host_request *request, const char *text) {
    size_t size = strlen(text) + 1;
    free(request->answer);
    if ((request->answer = malloc(size)) == NULL) return NDSLAB_MEMORY;
    memcpy(request->answer, text, size);
    return NDSLAB_OK;
}

int run_host(ndslab_host serve, ndslab_host_request *request) { return serve(request); }
