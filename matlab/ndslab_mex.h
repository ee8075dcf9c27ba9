/* What the MEX functions share. A result is the library's C-order array seen
 * column-major: its dimensions are reversed, and no cell moves. */
#ifndef NDSLAB_MEX_H
#define NDSLAB_MEX_H

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "mex.h"
#include "ndslab_matlab.h"

#ifndef MX_HAS_INTERLEAVED_COMPLEX
#define MX_HAS_INTERLEAVED_COMPLEX 0
#endif

/* The call's handles. An error leaves a MEX function without returning, even from
 * inside an allocation, so whatever is still open is closed by the next call. */
static ndslab_handle handle, tree;

static void close_handle(void) {
    ndslab_close(tree);
    ndslab_close(handle);
    handle = tree = 0;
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
                     : status == NDSLAB_INVALID   ? "ndslab:usage"
                     : status == NDSLAB_INDEX     ? "ndslab:index"
                     : status == NDSLAB_EXISTS    ? "ndslab:exists"
                     : status == NDSLAB_CONVERT || status == NDSLAB_UNSUPPORTED ? "ndslab:type"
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

/* Real numbers of any class as doubles, which are freed when the call ends. */
static const double *numbers_argument(const mxArray *value, size_t count, const char *problem) {
    if (!mxIsNumeric(value) || mxIsComplex(value) || mxIsSparse(value) || mxGetNumberOfElements(value) != count)
        mexErrMsgIdAndTxt("ndslab:usage", "%s", problem);
    mxArray *given = (mxArray *)value, *doubles;
    mexCallMATLAB(1, &doubles, 1, &given, "double");
    return mxGetData(doubles);
}

/* One name, or a cell array or a string array of them. */
static const char **files_argument(const mxArray *value, size_t *count) {
    if (mxIsClass(value, "string")) {
        mxArray *strings = (mxArray *)value, *cells;
        mexCallMATLAB(1, &cells, 1, &strings, "cellstr");
        value = cells;
    }
    *count = mxIsCell(value) ? mxGetNumberOfElements(value) : !mxIsEmpty(value);
    const char **files = mxMalloc((*count + 1) * sizeof *files);
    for (size_t i = 0; i < *count; i++)
        files[i] = text_argument(mxIsCell(value) ? mxGetCell(value, i) : value, "each file's name");
    return files;
}

/* The members of a JSON object of options. There is room for each option once. */
typedef struct {
    char text[4096];
    size_t used;
} members;

#define ADD(m, ...) ((m)->used += (size_t)snprintf((m)->text + (m)->used, sizeof(m)->text - (m)->used, __VA_ARGS__))

static void add_word(members *m, const char *key, const mxArray *value, const char *name) {
    const char *word = text_argument(value, name);
    if (strlen(word) > 1000 || strpbrk(word, "\"\\")) mexErrMsgIdAndTxt("ndslab:usage", "%s cannot be '%s'", name, word);
    ADD(m, ",\"%s\":\"%s\"", key, word);
}

static void add_lengths(members *m, const char *key, const mxArray *value, size_t count, int reverse, const char *problem) {
    const double *numbers = numbers_argument(value, count, problem);
    ADD(m, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        double n = numbers[reverse ? count - 1 - i : i];
        if (count > NDSLAB_MAX_RANK || n != floor(n) || fabs(n) > 1e15) mexErrMsgIdAndTxt("ndslab:usage", "%s", problem);
        ADD(m, "%s%.0f", i ? "," : "", n);
    }
    ADD(m, "]");
}

static const char *as_json(members *m) {
    if (m->used == 0) return NULL;
    m->text[0] = '{';
    strcpy(m->text + m->used, "}");
    return m->text;
}

/* Puts the value of each of the `count` known names, or NULL, in `values`. */
static void named_arguments(int n, const mxArray *given[], int count, const char *const *known, const mxArray **values) {
    if (n % 2) mexErrMsgIdAndTxt("ndslab:usage", "options come in pairs of a name and a value");
    for (int i = 0; i < n; i += 2) {
        const char *name = text_argument(given[i], "an option's name");
        int k = 0;
        while (k < count && strcasecmp(name, known[k])) k++;
        if (k == count) mexErrMsgIdAndTxt("ndslab:usage", "there is no option '%s'", name);
        values[k] = given[i + 1];
    }
}

static const struct {
    const char *type;
    mxClassID class;
    size_t cell_size;
} classes[] = {
    {"bool", mxLOGICAL_CLASS, 1},   {"int8", mxINT8_CLASS, 1},        {"int16", mxINT16_CLASS, 2},
    {"int32", mxINT32_CLASS, 4},    {"int64", mxINT64_CLASS, 8},      {"uint8", mxUINT8_CLASS, 1},
    {"uint16", mxUINT16_CLASS, 2},  {"uint32", mxUINT32_CLASS, 4},    {"uint64", mxUINT64_CLASS, 8},
    {"float32", mxSINGLE_CLASS, 4}, {"complex64", mxSINGLE_CLASS, 8}, {"float64", mxDOUBLE_CLASS, 8},
    {"complex128", mxDOUBLE_CLASS, 16},
};
enum { CLASSES = sizeof classes / sizeof *classes };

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
