/* Writes a series of frames one at a time, and reads one pixel's history back.
 *
 *     frames run.h5/entry/frames
 */
#include <stdio.h>
#include <stdlib.h>

#include <ndslab.h>

enum { FRAMES = 4, ROWS = 2, COLS = 3 };

static void check(int status) {
    if (status == NDSLAB_OK) return;
    fprintf(stderr, "frames: %s\n", ndslab_message());
    exit(1);
}

static void write_frames(const char *location) {
    const int64_t shape[] = {FRAMES, ROWS, COLS};
    const ndslab_attr units = {.name = "units", .value = {.type = "S6", .cells = "counts"}};
    const ndslab_extras extras = {.attrs = &units, .attr_count = 1};
    ndslab_handle writer;
    check(ndslab_create(location, 3, shape, &extras, "{\"type\": \"uint16\", \"chunks\": [1, 2, 3]}", &writer));
    for (int i = 0; i < FRAMES; i++) {
        uint16_t frame[ROWS * COLS];
        for (int j = 0; j < ROWS * COLS; j++) frame[j] = (uint16_t)(10 * i + j);
        const ndslab_range where[] = {{i, 1, 1}, {0, ROWS, 1}, {0, COLS, 1}};
        const ndslab_data data = {.type = "uint16", .rank = 2, .shape = shape + 1, .cells = frame};
        check(ndslab_write(writer, where, &data));
    }
    check(ndslab_commit(writer));
    check(ndslab_close(writer));
}

static void print_pixel(const char *location, int row, int col) {
    ndslab_handle array;
    ndslab_info info;
    check(ndslab_open(location, NULL, &array));
    check(ndslab_get_info(array, &info));
    double history[FRAMES];
    const ndslab_range where[] = {{0, info.shape[0], 1}, {row, 1, 1}, {col, 1, 1}};
    check(ndslab_read(array, where, "float64", history, sizeof history, NULL));
    printf("%s:", info.type);
    for (int i = 0; i < info.shape[0]; i++) printf(" %g", history[i]);
    printf("\n");
    check(ndslab_close(array));
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: frames LOCATION\n");
        return 2;
    }
    write_frames(argv[1]);
    print_pixel(argv[1], 1, 2);
    return 0;
}
