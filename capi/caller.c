#include <stdio.h>

#include "entry.h"

static _Thread_local caller current;
static int forked;

#ifndef _WIN32
#include <pthread.h>

static void mark_forked(void) { forked = 1; }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, mark_forked);
}
#endif

caller *this_caller(void) { return &current; }

int refuse_if_forked(void) {
    if (forked)
        snprintf(current.message, sizeof current.message,
                 "ndslab was loaded before this process was forked, and its threads did not survive: "
                 "exec a new program, or load a fresh copy of the library's file");
    return forked;
}

/* A poll function may call the library, but is not polled again from there. */
int run_poll(caller *c, int64_t done, int64_t total) {
    ndslab_poll poll = c->poll;
    c->poll = NULL;
    int stop = poll(&(ndslab_progress){c->user, done, total});
    c->poll = poll;
    return stop;
}

const char *ndslab_message(void) { return current.message; }

void ndslab_set_poll(ndslab_poll poll, void *user) {
    current.poll = poll;
    current.user = user;
}

void ndslab_free(void *data) { free(data); }
