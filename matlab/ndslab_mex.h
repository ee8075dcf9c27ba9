/* What the MEX functions share. A result is the library's C-order array seen
 * column-major: its dimensions are reversed, and no cell moves. */
#ifndef NDSLAB_MEX_H
#define NDSLAB_MEX_H

#include <stdio.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "mex.h"
#include "ndslab.h"

#ifndef MX_HAS_INTERLEAVED_COMPLEX
#define MX_HAS_INTERLEAVED_COMPLEX 0
#endif

/* The call's handle. An error leaves a MEX function without returning, even from
 * inside an allocation, so whatever is still open is closed by the next call. */
static ndslab_handle handle;

static void close_handle(void) {
    ndslab_close(handle);
    handle = 0;
}

/* Go's threads run for as long as the process, so `clear all` must not unload their code. */
static void enter(void) {
    if (!mexIsLocked()) mexLock();
    close_handle();
}

static void check(int status) {
    if (status == NDSLAB_OK) return;
    char *message = strcpy(mxMalloc(strlen(ndslab_message()) + 1), ndslab_message());
    close_handle();
    const char *id = status == NDSLAB_NO_FILE     ? "ndslab:noFile"
                     : status == NDSLAB_NO_OBJECT ? "ndslab:noObject"
                     : status == NDSLAB_CORRUPT   ? "ndslab:corrupt"
                     : status == NDSLAB_MEMORY    ? "ndslab:memory"
                                                  : "ndslab:failed";
    mexErrMsgIdAndTxt(id, "%s", message);
}

/* Text as UTF-8, which is freed when the call ends. */
static char *text_argument(const mxArray *value, const char *name) {
    if (value != NULL && mxIsClass(value, "string") && mxGetNumberOfElements(value) == 1) {
        mxArray *string = (mxArray *)value, *chars;
        mexCallMATLAB(1, &chars, 1, &string, "char");
        value = chars;
    }
    if (value == NULL || !mxIsChar(value) || mxGetM(value) > 1)
        mexErrMsgIdAndTxt("ndslab:usage", "%s must be one row of text", name);
#ifdef HAVE_OCTAVE
    return mxArrayToString(value);
#else
    return mxArrayToUTF8String(value);
#endif
}

/* Asks for huge pages, which take a fraction of the time to fill. */
static void *advised(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skip = -(uintptr_t)memory % 4096;
    if (size >= 4 << 20) madvise((char *)memory + skip, size - skip, MADV_HUGEPAGE);
#else
    (void)size;
#endif
    return memory;
}

/* The cells in a result of the type, once it is known that they can fit in memory. */
static size_t checked_count(const ndslab_info *info, const char *type) {
    check(ndslab_check_memory(type, info->rank, info->shape));
    size_t count = 1;
    for (int i = 0; i < info->rank; i++) count *= (size_t)info->shape[i];
    return count;
}

/* A numeric result, and the memory for the library to fill. */
typedef struct {
    mxArray *array;
    void *cells;
    size_t size;
} result;

static result new_result(const mwSize *dims, int rank, mxClassID class, int is_complex, size_t size) {
    result r = {.size = size};
#if MX_HAS_INTERLEAVED_COMPLEX
    /* Octave 7 would allocate only half of what an interleaved array needs. */
    if (is_complex && size > 0) {
        r.array = mxCreateNumericMatrix(0, 0, class, mxCOMPLEX);
        r.cells = advised(mxMalloc(size), size);
        mxSetDimensions(r.array, dims, rank);
        if (class == mxSINGLE_CLASS) mxSetComplexSingles(r.array, r.cells);
        else mxSetComplexDoubles(r.array, r.cells);
        return r;
    }
#endif
    r.array = class == mxLOGICAL_CLASS
                  ? mxCreateLogicalArray(rank, dims)
                  : mxCreateUninitNumericArray(rank, (void *)dims, class, is_complex ? mxCOMPLEX : mxREAL);
    r.cells = advised(is_complex && !MX_HAS_INTERLEAVED_COMPLEX ? mxMalloc(r.size + 1) : mxGetData(r.array), r.size);
    return r;
}

/* Ends a result. Where real and imaginary parts lie apart, it separates them. */
static mxArray *finish_result(result r) {
#if !MX_HAS_INTERLEAVED_COMPLEX
    if (mxIsComplex(r.array)) {
        size_t count = mxGetNumberOfElements(r.array);
        void *re = advised(mxGetData(r.array), r.size / 2), *im = advised(mxGetImagData(r.array), r.size / 2);
#define SEPARATE(T)                               \
    for (size_t i = 0; i < count; i++) {          \
        ((T *)re)[i] = ((T *)r.cells)[2 * i];     \
        ((T *)im)[i] = ((T *)r.cells)[2 * i + 1]; \
    }
        if (mxIsSingle(r.array)) SEPARATE(float) else SEPARATE(double)
        mxFree(r.cells);
    }
#endif
    return r.array;
}

#endif
