#include "entry.h"
#include "start.h"

static int forked;

/* Callers are not _Thread_local: Go puts all of a library's thread-local data in
 * the static block, where a program that loads it late has only a few bytes free. */
#ifdef _WIN32
#include <windows.h> /* MinGW's pthreads are in a DLL that users do not have */

static DWORD callers;

__attribute__((constructor)) static void start(void) { callers = FlsAlloc(free); }

static caller *get_caller(void) { return FlsGetValue(callers); }
static int set_caller(caller *c) { return FlsSetValue(callers, c); }
#else
#include <pthread.h>

static pthread_key_t callers;

static void mark_forked(void) { forked = 1; }

__attribute__((constructor)) static void start(void) {
    pthread_key_create(&callers, free);
    pthread_atfork(NULL, NULL, mark_forked);
}

static caller *get_caller(void) { return pthread_getspecific(callers); }
static int set_caller(caller *c) { return pthread_setspecific(callers, c) == 0; }
#endif

/* As find_caller, for functions that do not go on into Go. */
static int own_caller(caller **c) {
    if (forked) return NDSLAB_FORKED;
    if ((*c = get_caller()) != NULL) return NDSLAB_OK;
    if ((*c = calloc(1, sizeof **c)) != NULL && set_caller(*c)) return NDSLAB_OK;
    free(*c);
    return NDSLAB_MEMORY;
}

int find_caller(caller **c) {
    int refusal = own_caller(c);
    return refusal ? refusal : start_runtime(*c);
}

/* A poll function may call the library, but is not polled again from there. */
int run_poll(caller *c, int64_t done, int64_t total) {
    ndslab_poll poll = c->poll;
    void *user = c->user;
    c->poll = NULL;
    int stop = poll(&(ndslab_progress){user, done, total});
    c->poll = poll;
    c->user = user;
    return stop;
}

PUBLIC const char *ndslab_message(void) {
    caller *c;
    switch (own_caller(&c)) {
    case NDSLAB_OK:
        return c->message;
    case NDSLAB_FORKED:
        return "ndslab was loaded before this process was forked, and its threads did not survive: "
               "exec a new program, or load a fresh copy of the library's file";
    default:
        return "out of memory";
    }
}

PUBLIC void ndslab_set_poll(ndslab_poll poll, void *user) {
    caller *c;
    if (own_caller(&c) != NDSLAB_OK) return;
    c->poll = poll;
    c->user = user;
}

PUBLIC void ndslab_free(void *data) { free(data); }
