/* A = ndslab_read(location, start, count, stride). ndslab_read.m describes it. */
#include "ndslab_value.h"

/* Whether the open object is a dense array, or a group that is one variable of a .mat file. */
static int is_one_value(void) {
    ndslab_info info;
    ndslab_attr *attrs;
    size_t count;
    check(ndslab_get_info(handle, &info));
    if (info.kind == NDSLAB_ARRAY) return 1;
    check(ndslab_get_attrs(handle, &attrs, &count));
    int found = 0;
    for (size_t i = 0; i < count; i++) found |= !strcmp(attrs[i].name, "MATLAB_class");
    ndslab_free_attrs(attrs, count);
    return found;
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
    enter();
    if (nrhs < 1 || nrhs == 2 || nrhs > 4 || nlhs > 1)
        mexErrMsgIdAndTxt("ndslab:usage", "usage: A = ndslab_read(location), or ndslab_read(location, start, count, stride)");
    const char *location = text_argument(prhs[0], "the location");
    const double *part[3] = {NULL};
    size_t rank = nrhs > 1 ? mxGetNumberOfElements(prhs[1]) : 0;
    for (int i = 1; i < nrhs; i++)
        part[i - 1] = numbers_argument(prhs[i], rank, "start, count and stride must be numbers, as many of each");
    check(ndslab_open(location, NULL, &handle));
    if (!is_one_value()) {
        close_handle();
        mexErrMsgIdAndTxt("ndslab:type", "%s is not a dense array: name one inside it, as in scan.h5/entry/data, "
                          "or call ndslab_load", location);
    }
    plhs[0] = whole_tree(nrhs == 1 ? ndslab_matlab_load(handle, sizeof(mxChar), &tree)
                                   : ndslab_matlab_part(handle, sizeof(mxChar), (int)rank, part[0], part[1], part[2], &tree));
}
