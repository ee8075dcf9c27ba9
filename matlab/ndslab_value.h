/* Builds the values of a tree that the library has decoded. */
#ifndef NDSLAB_VALUE_H
#define NDSLAB_VALUE_H

#include "ndslab_mex.h"

static mxArray *value_at(int64_t number);

static size_t count_of(const ndslab_matlab_value *v) {
    size_t count = 1;
    for (int i = 0; i < v->rank; i++) count *= (size_t)v->size[i];
    return count;
}

static mxArray *numbers_at(int64_t number, const ndslab_matlab_value *v, const mwSize *dims) {
    check(ndslab_check_memory(v->type, v->rank, v->size));
    for (size_t i = 0; i < CLASSES; i++) {
        if (strcmp(v->type, classes[i].type)) continue;
        result r = new_result(dims, v->rank, classes[i].class, v->type[0] == 'c', count_of(v) * classes[i].cell_size);
        check(ndslab_matlab_read(tree, number, r.cells, r.size));
        return finish_result(r);
    }
    close_handle();
    mexErrMsgIdAndTxt("ndslab:type", "there is no class for the type %s", v->type);
    return NULL;
}

static mxArray *struct_of(int64_t number, const ndslab_matlab_value *v, const mwSize *dims) {
    ndslab_bytes joined;
    check(ndslab_matlab_fields(tree, number, &joined));
    const char **names = mxMalloc(((size_t)v->fields + 1) * sizeof *names), *next = joined.data;
    for (int64_t i = 0; i < v->fields; i++, next += strlen(next) + 1) names[i] = next;
    mxArray *all = mxCreateStructArray(v->rank, dims, (int)v->fields, names);
    mxFree(names);
    ndslab_free(joined.data);
    for (int64_t i = 0; i < v->items; i++)
        mxSetFieldByNumber(all, i / v->fields, (int)(i % v->fields), value_at(v->first_item + i));
    return all;
}

/* Calls sparse(rows, columns, values, m, n), which suits any class and any layout of complex numbers. */
static mxArray *sparse_of(const ndslab_matlab_value *v) {
    mxArray *indexes = value_at(v->first_item + 1), *starts = value_at(v->first_item + 2), *matrix;
    size_t count = mxGetNumberOfElements(indexes);
    mxArray *parts[] = {mxCreateDoubleMatrix(count, 1, mxREAL), mxCreateDoubleMatrix(count, 1, mxREAL), value_at(v->first_item),
                        mxCreateDoubleScalar((double)v->size[0]), mxCreateDoubleScalar((double)v->size[1])};
    const int64_t *index = mxGetData(indexes), *start = mxGetData(starts);
    double *rows = mxGetData(parts[0]), *cols = mxGetData(parts[1]);
    for (int64_t col = 0; col < v->size[1]; col++)
        for (int64_t i = start[col]; i < start[col + 1]; i++) {
            rows[i] = (double)index[i] + 1;
            cols[i] = (double)col + 1;
        }
    mexCallMATLAB(1, &matrix, 5, parts, "sparse");
    return matrix;
}

static mxArray *value_at(int64_t number) {
    ndslab_matlab_value v;
    check(ndslab_matlab_get(tree, number, &v));
    mwSize dims[NDSLAB_MAX_RANK];
    for (int i = 0; i < v.rank; i++) dims[i] = (mwSize)v.size[i];
    mxArray *array;
    switch (v.kind) {
    case NDSLAB_MATLAB_CHARS:
        array = mxCreateCharArray(v.rank, dims);
        check(ndslab_matlab_read(tree, number, mxGetData(array), count_of(&v) * sizeof(mxChar)));
        return array;
    case NDSLAB_MATLAB_CELL:
        array = mxCreateCellArray(v.rank, dims);
        for (int64_t i = 0; i < v.items; i++) mxSetCell(array, i, value_at(v.first_item + i));
        return array;
    case NDSLAB_MATLAB_STRUCT:
        return struct_of(number, &v, dims);
    case NDSLAB_MATLAB_SPARSE:
        return sparse_of(&v);
    default:
        return numbers_at(number, &v, dims);
    }
}

/* Ends a call that has made the tree with this status. */
static mxArray *whole_tree(int status) {
    check(status);
    mxArray *root = value_at(0);
    close_handle();
    return root;
}

#endif
