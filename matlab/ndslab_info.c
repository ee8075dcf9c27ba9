/* s = ndslab_info(location). ndslab_info.m describes it. */
#include "ndslab_value.h"

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
    enter();
    if (nrhs != 1 || nlhs > 1) mexErrMsgIdAndTxt("ndslab:usage", "usage: s = ndslab_info(location)");
    check(ndslab_open(text_argument(prhs[0], "the location"), NULL, &handle));
    plhs[0] = whole_tree(ndslab_matlab_info(handle, sizeof(mxChar), &tree));
}
