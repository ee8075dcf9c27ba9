/* Arrays, groups and the variables of v7.3 .mat files as MATLAB's values, for the MEX
 * functions and for Python. Each of the first four calls makes a tree of values, whose
 * root is number 0. Close the tree with ndslab_close, before the object that it is of.
 *
 * `char_size` is 2 for characters in UTF-16, as MATLAB has them, or 1 for Octave's UTF-8. */
#ifndef NDSLAB_MATLAB_H
#define NDSLAB_MATLAB_H

#include "ndslab.h"

#ifdef __cplusplus
extern "C" {
#endif

int ndslab_matlab_load(ndslab_handle object, int char_size, ndslab_handle *tree);

/* A part of an array, by the conventions of h5read. `stride` may be NULL. */
int ndslab_matlab_part(ndslab_handle array, int char_size, int rank, const double *start,
                       const double *count, const double *stride, ndslab_handle *tree);

int ndslab_matlab_info(ndslab_handle object, int char_size, ndslab_handle *tree);

/* Options: "size" ([rows, cols]), "centre" ([row, col], from 1) and "type". */
int ndslab_matlab_frames(const char *const *files, size_t count, const char *path, const char *options,
                         ndslab_handle *tree);

typedef enum {
    NDSLAB_MATLAB_NUMBERS = 1, /* or logicals */
    NDSLAB_MATLAB_CHARS = 2,
    NDSLAB_MATLAB_CELL = 3,    /* its items are its elements */
    NDSLAB_MATLAB_STRUCT = 4,  /* its items are the fields of each element in turn */
    NDSLAB_MATLAB_SPARSE = 5   /* its items are the values, their rows, and where each column starts */
} ndslab_matlab_kind;

typedef struct {
    int kind; /* an ndslab_matlab_kind */
    int rank;
    char type[16];      /* of numbers and characters */
    int64_t first_item; /* the number of its first item, which the others follow */
    int64_t items, fields;
    int64_t size[NDSLAB_MAX_RANK]; /* in MATLAB's order */
} ndslab_matlab_value;

int ndslab_matlab_get(ndslab_handle tree, int64_t number, ndslab_matlab_value *value);

/* The names of a struct's fields, each followed by a NUL. */
int ndslab_matlab_fields(ndslab_handle tree, int64_t number, ndslab_bytes *names);

/* Reads numbers or characters, in column-major order. */
int ndslab_matlab_read(ndslab_handle tree, int64_t number, void *cells, size_t size);

#ifdef __cplusplus
}
#endif
#endif
