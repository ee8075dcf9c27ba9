/* [A, bad, stats] = ndslab_stack(nworkers, precision, [rows cols], path, files).
 * ndslab_stack.m describes it. */
#include "ndslab_mex.h"

static void usage(const char *problem) {
    mexErrMsgIdAndTxt("ndslab:usage", "%s\nusage: [A, bad, stats] = ndslab_stack(nworkers, 'single'|'double', "
                      "[rows cols], path, files)", problem);
}

/* Whole numbers of any numeric class, as doubles. */
static const double *whole_numbers(const mxArray *value, size_t count, const char *problem) {
    const double *numbers = numbers_argument(value, count, problem);
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != floor(numbers[i]) || fabs(numbers[i]) > 1e15) usage(problem);
    return numbers;
}

/* [rows cols], or zeros for the first readable file's. */
static const double *size_argument(const mxArray *value) {
    static const double first[2] = {0, 0};
    if (value == NULL || (mxIsNumeric(value) && mxIsEmpty(value))) return first;
    const char *problem = "the size must be [rows cols], both above 0, or [0 0]";
    const double *size = whole_numbers(value, 2, problem);
    if (size[0] < 0 || size[1] < 0 || (size[0] == 0) != (size[1] == 0)) usage(problem);
    return size;
}

/* Reverses (files, ..., rows, cols), without the axes of length 1 that follow the files. */
static int reversed_dims(const ndslab_info *info, mwSize *dims) {
    int first = 1, rank = 0;
    while (first < info->rank - 2 && info->shape[first] == 1) first++;
    for (int i = info->rank - 1; i >= first; i--) dims[rank++] = (mwSize)info->shape[i];
    dims[rank++] = (mwSize)info->shape[0];
    return rank;
}

/* As check, but an error that one file caused gives that file's index from 1. */
static void check_files(int status, ndslab_stack_report *report, const char **files) {
    if (status != NDSLAB_OK && report->bad_count > 0) {
        size_t index = report->bad[0].index;
        char reason[4096];
        snprintf(reason, sizeof reason, "%s", report->bad[0].reason);
        ndslab_free_stack_report(report);
        close_handle();
        mexErrMsgIdAndTxt("ndslab:badFile", "file %.0f, %s, is bad: %s\nAsk for the second output to skip bad files.",
                          index + 1.0, files[index], reason);
    }
    check(status);
}

static mxArray *bad_files(const ndslab_stack_report *report) {
    mxArray *bad = mxCreateNumericMatrix(1, report->bad_count, mxUINT32_CLASS, mxREAL);
    uint32_t *indexes = mxGetData(bad);
    for (size_t i = 0; i < report->bad_count; i++) indexes[i] = (uint32_t)report->bad[i].index + 1;
    return bad;
}

static mxArray *statistics(const ndslab_stack_report *report) {
    const char *names[] = {"bytes", "seconds"};
    mxArray *stats = mxCreateStructMatrix(1, 1, 2, names);
    mxSetField(stats, 0, "bytes", mxCreateDoubleScalar((double)report->bytes));
    mxSetField(stats, 0, "seconds", mxCreateDoubleScalar(report->seconds));
    return stats;
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
    enter();
    if (nrhs < 4 || nrhs > 5 || nlhs > 3) usage("wrong number of arguments");
    double workers = *whole_numbers(prhs[0], 1, "nworkers must be one whole number");
    const char *precision = text_argument(prhs[1], "the precision");
    int single = !strcmp(precision, "single");
    if (!single && strcmp(precision, "double")) usage("the precision must be 'single' or 'double'");
    const double *size = size_argument(nrhs == 5 ? prhs[2] : NULL);
    const char *path = text_argument(prhs[nrhs - 2], "the path");
    size_t count;
    const char **files = files_argument(prhs[nrhs - 1], &count);

    mxClassID class = single ? mxSINGLE_CLASS : mxDOUBLE_CLASS;
    mwSize dims[NDSLAB_MAX_RANK] = {(mwSize)size[1], (mwSize)size[0], 0};
    ndslab_stack_report report = {0};
    if (count == 0) {
        plhs[0] = mxCreateNumericArray(size[0] > 0 ? 3 : 2, dims, class, mxCOMPLEX);
    } else {
        char shape[64] = "\"first\"", options[256];
        if (size[0] > 0) snprintf(shape, sizeof shape, "[%.0f, %.0f]", size[0], size[1]);
        snprintf(options, sizeof options, "{\"workers\": %.0f, \"type\": \"%s\", \"shape\": %s, \"skip_bad\": %s}",
                 fmin(fmax(workers, 0), UINT16_MAX), single ? "complex64" : "complex128", shape,
                 nlhs > 1 ? "true" : "false");
        ndslab_info info;
        check_files(ndslab_stack_open(files, count, path, options, &handle, &report), &report, files);
        check(ndslab_get_info(handle, &info));
        size_t bytes = checked_count(&info, info.type) * (size_t)info.cell_size;
        result r = new_result(dims, reversed_dims(&info, dims), class, 1, bytes);
        check_files(ndslab_stack_read(handle, r.cells, r.size, NULL, &report), &report, files);
        close_handle();
        plhs[0] = finish_result(r);
    }
    if (nlhs > 1) plhs[1] = bad_files(&report);
    if (nlhs > 2) plhs[2] = statistics(&report);
    ndslab_free_stack_report(&report);
}
