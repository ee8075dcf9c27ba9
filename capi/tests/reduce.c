/* Lists of indexes and reductions, on a.h5/x: the numbers 0 to 999, in 100 rows. */
#include <assert.h>
#include <string.h>

#include "ndslab_reduce.h"

int main(void) {
    ndslab_handle a;
    assert(ndslab_open("a.h5/x", NULL, &a) == NDSLAB_OK);

    const int64_t rows[] = {99, 2}, cols[] = {1, 7};
    ndslab_pick picks[] = {{.axis = 0, .indexes = rows, .count = 2}, {.axis = 1, .indexes = cols, .count = 2}};
    int32_t cells[4];
    assert(ndslab_gather(a, NULL, picks, 2, NULL, cells, sizeof cells, NULL) == NDSLAB_OK);
    assert(cells[0] == 991 && cells[1] == 997 && cells[2] == 21 && cells[3] == 27);
    picks[1].paired = 1;
    assert(ndslab_gather(a, NULL, picks, 2, NULL, cells, 2 * sizeof *cells, NULL) == NDSLAB_OK);
    assert(cells[0] == 991 && cells[1] == 27);
    picks[1].count = 1;
    assert(ndslab_gather(a, NULL, picks, 2, NULL, cells, sizeof cells, NULL) == NDSLAB_INDEX);
    assert(ndslab_gather(a, NULL, NULL, 2, NULL, cells, sizeof cells, NULL) == NDSLAB_INVALID);

    static const unsigned char flags[1000] = {[27] = 1, [991] = 255};
    ndslab_pick mask = {.mask = flags, .mask_axes = 2, .count = sizeof flags};
    assert(ndslab_gather(a, NULL, &mask, 1, NULL, cells, 2 * sizeof *cells, NULL) == NDSLAB_OK);
    assert(cells[0] == 27 && cells[1] == 991);
    mask.axis = 1;
    assert(ndslab_gather(a, NULL, &mask, 1, NULL, cells, sizeof cells, NULL) == NDSLAB_INDEX);

    const ndslab_range ranges[] = {{1, 2, 1}, {0, 4, 1}};
    const char *how = "{\"op\": \"sum\", \"axes\": [0], \"bin\": [1, 2], \"valid\": [null, 22]}";
    ndslab_bytes json;
    assert(ndslab_describe_reduce(a, ranges, how, &json) == NDSLAB_OK);
    assert(strcmp(json.data, "{\"shape\":[2],\"type\":\"int64\"}") == 0);
    ndslab_free(json.data);
    double sums[2];
    assert(ndslab_reduce(a, ranges, how, "float64", sums, sizeof sums) == NDSLAB_OK);
    assert(sums[0] == 10 + 11 + 20 + 21 && sums[1] == 12 + 13 + 22);
    assert(ndslab_reduce(a, ranges, how, NULL, sums, sizeof *sums) == NDSLAB_INVALID);
    assert(ndslab_reduce(a, NULL, NULL, NULL, sums, sizeof sums) == NDSLAB_INVALID);
    return ndslab_close(a);
}
