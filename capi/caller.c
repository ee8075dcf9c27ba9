#include <pthread.h>

#include "entry.h"

/* Callers are not _Thread_local: Go puts all of a library's thread-local data in
 * the static block, where a program that loads it late has only a few bytes free. */
static pthread_key_t callers;
static int forked;

static void mark_forked(void) { forked = 1; }

__attribute__((constructor)) static void start(void) {
    pthread_key_create(&callers, free);
#ifndef _WIN32
    pthread_atfork(NULL, NULL, mark_forked);
#endif
}

int find_caller(caller **c) {
    if (forked) return NDSLAB_FORKED;
    if ((*c = pthread_getspecific(callers)) != NULL) return NDSLAB_OK;
    if ((*c = calloc(1, sizeof **c)) != NULL && pthread_setspecific(callers, *c) == 0) return NDSLAB_OK;
    free(*c);
    return NDSLAB_MEMORY;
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

const char *ndslab_message(void) {
    caller *c;
    switch (find_caller(&c)) {
    case NDSLAB_OK:
        return c->message;
    case NDSLAB_FORKED:
        return "ndslab was loaded before this process was forked, and its threads did not survive: "
               "exec a new program, or load a fresh copy of the library's file";
    default:
        return "out of memory";
    }
}

void ndslab_set_poll(ndslab_poll poll, void *user) {
    caller *c;
    if (find_caller(&c) != NDSLAB_OK) return;
    c->poll = poll;
    c->user = user;
}

void ndslab_free(void *data) { free(data); }
