/* ndslab_save(location, value, name, value, ...). ndslab_save.m describes it. */
#include "ndslab_mex.h"

static void refuse(const char *name, const char *what) {
    close_handle();
    mexErrMsgIdAndTxt("ndslab:type", "%s is %s; numbers, logicals, rows of text, cell arrays of text and "
                      "structs of one element can be saved", *name ? name : "the value", what);
}

/* Reverses a value's dimensions. One number is a scalar, and a column has one axis. */
static ndslab_data shaped_as(const mxArray *value, const char *name) {
    int rank = (int)mxGetNumberOfDimensions(value);
    const mwSize *dims = mxGetDimensions(value);
    if (rank > NDSLAB_MAX_RANK) refuse(name, "an array of too many dimensions");
    if (rank == 2 && dims[1] == 1) rank = dims[0] != 1 || mxIsCell(value);
    int64_t *shape = mxCalloc(NDSLAB_MAX_RANK, sizeof *shape);
    for (int i = 0; i < rank; i++) shape[i] = (int64_t)dims[rank - 1 - i];
    return (ndslab_data){.rank = rank, .shape = shape};
}

static ndslab_data text_data(const mxArray *value, const char *name) {
    int many = mxIsCell(value);
    ndslab_data data = many ? shaped_as(value, name) : (ndslab_data){0};
    size_t count = many ? mxGetNumberOfElements(value) : 1;
    ndslab_span *spans = mxCalloc(count + 1, sizeof *spans);
    const char **texts = mxCalloc(count + 1, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        const mxArray *item = many ? mxGetCell(value, i) : value;
        if (item == NULL || !mxIsChar(item) || mxGetM(item) > 1 || mxGetNumberOfDimensions(item) > 2)
            refuse(name, many ? "a cell array that holds more than rows of text" : "a matrix of characters");
        const mxChar *chars = mxGetData(item);
        for (size_t k = 0; k < mxGetNumberOfElements(item); k++)
            if (chars[k] == 0) refuse(name, "text that holds a NUL character");
        texts[i] = text_argument(item, name);
        spans[i] = (ndslab_span){data.heap_size, strlen(texts[i])};
        data.heap_size += spans[i].size;
    }
    char *heap = mxMalloc(data.heap_size + 1);
    for (size_t i = 0; i < count; i++) memcpy(heap + spans[i].offset, texts[i], spans[i].size);
    data.type = "str";
    data.cells = spans;
    data.heap = heap;
    return data;
}

/* The cells of a complex array, with each real part beside its imaginary one. */
static const void *complex_cells(const mxArray *value) {
#if MX_HAS_INTERLEAVED_COMPLEX && !defined HAVE_OCTAVE
    return mxGetData(value);
#else
    size_t count = mxGetNumberOfElements(value), size = count * (mxIsSingle(value) ? 8 : 16);
#if MX_HAS_INTERLEAVED_COMPLEX /* Octave 7 would copy the cells into half the room that they need */
    mxArray *whole = (mxArray *)value, *reals, *imaginaries;
    mexCallMATLAB(1, &reals, 1, &whole, "real");
    mexCallMATLAB(1, &imaginaries, 1, &whole, "imag");
    const void *re = mxGetData(reals), *im = mxGetData(imaginaries);
#else
    const void *re = mxGetData(value), *im = mxGetImagData(value);
#endif
    void *cells = advised(mxMalloc(size + 1), size);
#define JOIN(T)                                       \
    for (size_t i = 0; i < count; i++) {              \
        ((T *)cells)[2 * i] = ((const T *)re)[i];     \
        ((T *)cells)[2 * i + 1] = ((const T *)im)[i]; \
    }
    if (mxIsSingle(value)) JOIN(float) else JOIN(double)
    return cells;
#endif
}

static ndslab_data data_of(const mxArray *value, const char *name) {
    if (value == NULL) value = mxCreateDoubleMatrix(0, 0, mxREAL); /* a field that was never set */
    if (mxIsClass(value, "string")) {
        mxArray *strings = (mxArray *)value, *plain;
        mexCallMATLAB(1, &plain, 1, &strings, mxGetNumberOfElements(value) == 1 ? "char" : "cellstr");
        value = plain;
    }
    if (mxIsChar(value) || mxIsCell(value)) return text_data(value, name);
    if (mxIsSparse(value)) refuse(name, "a sparse matrix");
    for (size_t i = 0; i < CLASSES; i++) {
        if (classes[i].class != mxGetClassID(value) || (classes[i].type[0] == 'c') != !!mxIsComplex(value)) continue;
        ndslab_data data = shaped_as(value, name);
        data.type = classes[i].type;
        data.cells = mxIsComplex(value) ? complex_cells(value) : mxGetData(value);
        return data;
    }
    char what[200];
    snprintf(what, sizeof what, "%s of class %s", mxIsComplex(value) ? "a complex array" : "an array", mxGetClassName(value));
    refuse(name, what);
    return (ndslab_data){0};
}

static int is_record(const mxArray *value) { return value != NULL && mxIsStruct(value) && mxGetNumberOfElements(value) == 1; }

static char *joined(const char *first, const char *between, const char *second) {
    char *all = mxMalloc(strlen(first) + strlen(between) + strlen(second) + 1);
    sprintf(all, "%s%s%s", first, *first ? between : "", second);
    return all;
}

static void save_attrs(const char *path, const mxArray *attrs) {
    int count = mxGetNumberOfFields(attrs);
    ndslab_attr *list = mxCalloc((size_t)count + 1, sizeof *list);
    for (int i = 0; i < count; i++) {
        list[i].name = mxGetFieldNameByNumber(attrs, i);
        list[i].value = data_of(mxGetFieldByNumber(attrs, 0, i), joined(path, "/", list[i].name));
    }
    if (count > 0) check(ndslab_tx_set_attrs(handle, path, list, (size_t)count));
}

/* The member whose attributes a field holds: "" for the group itself, or NULL if it is a member itself. */
static const char *owner_of(const mxArray *group, int field) {
    char *name = joined("", "", mxGetFieldNameByNumber(group, field));
    size_t length = strlen(name), suffix = strlen("_Attributes");
    if (!is_record(mxGetFieldByNumber(group, 0, field))) return NULL;
    if (!strcmp(name, "Attributes")) return "";
    if (length <= suffix || strcmp(name + length - suffix, "_Attributes")) return NULL;
    name[length - suffix] = 0;
    return mxGetFieldNumber(group, name) < 0 ? NULL : name;
}

/* `options` are for arrays that have axes. */
static void save(const char *path, const mxArray *value, const char *options) {
    if (!is_record(value)) {
        ndslab_data data = data_of(value, path);
        check(ndslab_tx_save(handle, path, &data, NULL, data.rank > 0 ? options : NULL));
        return;
    }
    check(ndslab_tx_group(handle, path));
    int count = mxGetNumberOfFields(value);
    for (int i = 0; i < count; i++) {
        const char *name = mxGetFieldNameByNumber(value, i);
        if (!*name || *name == '.' || strchr(name, '/')) refuse(path, "a struct with a field whose name is a path");
        if (!owner_of(value, i)) save(joined(path, "/", name), mxGetFieldByNumber(value, 0, i), options);
    }
    for (int i = 0; i < count; i++) {
        const char *owner = owner_of(value, i);
        if (owner) save_attrs(*owner ? joined(path, "/", owner) : path, mxGetFieldByNumber(value, 0, i));
    }
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
    (void)plhs;
    enter();
    if (nrhs < 2 || nlhs > 0)
        mexErrMsgIdAndTxt("ndslab:usage", "usage: ndslab_save(location, value, 'Overwrite', true, 'Codec', codec, 'ChunkSize', size)");
    const char *location = text_argument(prhs[0], "the location"), *names[] = {"Overwrite", "Codec", "ChunkSize"};
    const mxArray *given[3] = {NULL};
    named_arguments(nrhs - 2, prhs + 2, 3, names, given);
    if (given[0] && (mxGetNumberOfElements(given[0]) != 1 || !(mxIsLogical(given[0]) || mxIsNumeric(given[0]))))
        mexErrMsgIdAndTxt("ndslab:usage", "Overwrite must be true or false");
    members options = {0};
    if (given[1]) add_word(&options, "codec", given[1], "Codec");
    if (given[2]) add_lengths(&options, "chunks", given[2], mxGetNumberOfElements(given[2]), 1, "ChunkSize must be whole numbers");
    check(ndslab_begin(location, given[0] && mxGetScalar(given[0]) != 0 ? "{\"overwrite\": true}" : NULL, &handle));
    save("", prhs[1], as_json(&options));
    check(ndslab_commit(handle));
    close_handle();
}
