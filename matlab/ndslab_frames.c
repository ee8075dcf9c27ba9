/* A = ndslab_frames(files, path, name, value, ...). ndslab_frames.m describes it. */
#include "ndslab_value.h"

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
    enter();
    if (nrhs < 2 || nlhs > 1)
        mexErrMsgIdAndTxt("ndslab:usage", "usage: A = ndslab_frames(files, path, 'Size', [rows cols], 'Centre', [row col], 'Type', class)");
    size_t count;
    const char **files = files_argument(prhs[0], &count);
    const char *path = text_argument(prhs[1], "the path"), *names[] = {"Size", "Centre", "Type"};
    const mxArray *given[3] = {NULL};
    named_arguments(nrhs - 2, prhs + 2, 3, names, given);
    members options = {0};
    if (given[0]) add_lengths(&options, "size", given[0], 2, 0, "Size must be [rows cols], in whole numbers");
    if (given[1]) add_lengths(&options, "centre", given[1], 2, 0, "Centre must be [row col], in whole numbers");
    if (given[2]) add_word(&options, "type", given[2], "Type");
    plhs[0] = whole_tree(ndslab_matlab_frames(files, count, path, as_json(&options), &tree));
}
