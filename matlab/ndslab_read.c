/* A = ndslab_read(location). ndslab_read.m describes it. */
#include "ndslab_mex.h"

static const struct {
    const char *stored, *read_as;
    mxClassID class;
    size_t cell_size;
} numbers[] = {
    {"bool", "bool", mxLOGICAL_CLASS, 1},
    {"int8", "int8", mxINT8_CLASS, 1},
    {"int16", "int16", mxINT16_CLASS, 2},
    {"int32", "int32", mxINT32_CLASS, 4},
    {"int64", "int64", mxINT64_CLASS, 8},
    {"uint8", "uint8", mxUINT8_CLASS, 1},
    {"uint16", "uint16", mxUINT16_CLASS, 2},
    {"uint32", "uint32", mxUINT32_CLASS, 4},
    {"uint64", "uint64", mxUINT64_CLASS, 8},
    {"float16", "float32", mxSINGLE_CLASS, 4},
    {"float32", "float32", mxSINGLE_CLASS, 4},
    {"float64", "float64", mxDOUBLE_CLASS, 8},
    {"complex32", "complex64", mxSINGLE_CLASS, 8},
    {"complex64", "complex64", mxSINGLE_CLASS, 8},
    {"complex128", "complex128", mxDOUBLE_CLASS, 16},
};

/* A cell array of text, or for a scalar the text itself. */
static mxArray *read_text(const mwSize *dims, int rank, const ndslab_info *info) {
    size_t size = checked_count(info, "str") * sizeof(ndslab_span);
    ndslab_span *spans = mxMalloc(size + 1);
    mxArray *texts = mxCreateCellArray(rank, dims);
    ndslab_bytes heap;
    check(ndslab_read(handle, NULL, "str", spans, size, &heap));
    for (size_t i = 0; i < size / sizeof *spans; i++) {
        const char *text = heap.data + spans[i].offset;
        if (strlen(text) != spans[i].size) {
            ndslab_free(heap.data);
            close_handle();
            mexErrMsgIdAndTxt("ndslab:type", "text %.0f holds a NUL character, which would cut it short", i + 1.0);
        }
        mxSetCell(texts, i, mxCreateString(text));
    }
    ndslab_free(heap.data);
    return info->rank == 0 ? mxDuplicateArray(mxGetCell(texts, 0)) : texts;
}

static mxArray *read_array(const char *location, const ndslab_info *info) {
    mwSize dims[NDSLAB_MAX_RANK] = {1, 1};
    for (int i = 0; i < info->rank; i++) dims[i] = (mwSize)info->shape[info->rank - 1 - i];
    int rank = info->rank < 2 ? 2 : info->rank;

    /* An enum, and ASCII text, are JSON objects that begin with a plain name. */
    char name[32] = "";
    if (sscanf(info->type, "{\"name\":\"%31[^\"]", name) != 1) sscanf(info->type, "%31s", name);
    if (!strcmp(name, "str") || !strcmp(name, "ref") || name[0] == 'S' || name[0] == 'U')
        return read_text(dims, rank, info);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (strcmp(name, numbers[i].stored)) continue;
        size_t size = checked_count(info, numbers[i].read_as) * numbers[i].cell_size;
        result r = new_result(dims, rank, numbers[i].class, name[0] == 'c', size);
        check(ndslab_read(handle, NULL, numbers[i].read_as, r.cells, r.size, NULL));
        return finish_result(r);
    }
    char type[200];
    snprintf(type, sizeof type, "%s", info->type);
    close_handle();
    mexErrMsgIdAndTxt("ndslab:type", "%s has the type %s, and only numbers and text can be read: "
                      "convert it with `ndslab copy --field` or `--dtype`", location, type);
    return NULL;
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
    enter();
    if (nrhs != 1 || nlhs > 1) mexErrMsgIdAndTxt("ndslab:usage", "usage: A = ndslab_read(location)");
    const char *location = text_argument(prhs[0], "the location");
    ndslab_info info;
    check(ndslab_open(location, NULL, &handle));
    check(ndslab_get_info(handle, &info));
    if (info.kind != NDSLAB_ARRAY) {
        close_handle();
        mexErrMsgIdAndTxt("ndslab:type", "%s is not a dense array: name one inside it, as in scan.h5/entry/data", location);
    }
    plhs[0] = read_array(location, &info);
    close_handle();
}
