/* The way from a public function into Go. This header is not installed. */
#ifndef NDSLAB_ENTRY_H
#define NDSLAB_ENTRY_H

#include <stdlib.h>

#include "ndslab.h"

/* What the library keeps for each thread that calls it. */
typedef struct {
    ndslab_poll poll;
    void *user;
    char message[4096];
} caller;

/* Finds the thread's caller. Go may be called only if this returns NDSLAB_OK. */
int find_caller(caller **c);
int run_poll(caller *c, int64_t done, int64_t total);

/* Marks the definition of a public function. Go's linker has a DLL export only Go's own
 * functions. The installed headers have no such mark, since a caller needs none. */
#ifdef _WIN32
#define PUBLIC __declspec(dllexport)
#ifdef __clang__
#pragma clang diagnostic ignored "-Wdll-attribute-on-redeclaration"
#endif
#else
#define PUBLIC
#endif

/* Defines the public function ndslab_NAME, which calls the exported Go function
 * go_NAME with the caller and then the arguments. After a fork Go's threads are
 * gone and a call into it may hang, so that test has to be made in C. */
#define ENTRY(name, parameters, ...)                                     \
    PUBLIC int ndslab_##name parameters {                                \
        caller *caller_;                                                 \
        int refusal = find_caller(&caller_);                             \
        return refusal ? refusal : go_##name(caller_, __VA_ARGS__);      \
    }

/* cgo cannot spell const, so exported Go functions take these. */
typedef const char const_char;
typedef const char *const const_string;
typedef const int64_t const_int64;
typedef const ndslab_range const_range;
typedef const ndslab_data const_data;
typedef const ndslab_attr const_attr;
typedef const ndslab_extras const_extras;

#endif
