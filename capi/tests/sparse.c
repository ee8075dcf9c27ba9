/* Queries a.tdb, which test_sparse_abi.py makes: cell x has x % 4 int16s of value x, and every third name is null. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ndslab_sparse.h"

#define CHECK(test)                                                          \
    do {                                                                     \
        if (!(test)) {                                                       \
            fprintf(stderr, "line %d: %s: %s\n", __LINE__, #test, ndslab_message()); \
            exit(1);                                                         \
        }                                                                    \
    } while (0)

enum { CELLS = 100 };

static size_t offset_at(const void *offsets, int bits, size_t i) {
    return bits == 32 ? ((const uint32_t *)offsets)[i] : ((const uint64_t *)offsets)[i];
}

static void resumes(ndslab_handle array, int bits, int elements, int closing, size_t room) {
    char options[256], names[1024];
    int64_t x[CELLS], next = 0;
    int16_t lists[4 * CELLS];
    uint64_t offsets[CELLS + 1], name_offsets[CELLS + 1];
    uint8_t valid[CELLS], always[CELLS], flags[CELLS];
    ndslab_column columns[4] = {
        {{x, sizeof x, 0}, {NULL, 0, 0}, {always, sizeof always, 0}},
        {{lists, room, 0}, {offsets, sizeof offsets, 0}, {NULL, 0, 0}},
        {{names, sizeof names, 0}, {name_offsets, sizeof name_offsets, 0}, {valid, sizeof valid, 0}},
        {{flags, sizeof flags, 0}, {NULL, 0, 0}, {NULL, 0, 0}},
    };
    ndslab_handle cursor;
    ndslab_fill_state state;
    size_t cells, unit = elements ? 2 : 1;
    snprintf(options, sizeof options,
             "{\"order\": \"row\", \"offset_bits\": %d, \"offset_unit\": \"%s\", \"closing_offset\": %s}", bits,
             elements ? "elements" : "bytes", closing ? "true" : "false");
    CHECK(ndslab_cursor(array, options, &cursor) == NDSLAB_OK);
    do {
        size_t at = 0;
        CHECK(ndslab_fill(cursor, columns, 4, &cells, &state) == NDSLAB_OK && cells > 0);
        for (size_t i = 0; i < cells; i++, next++) {
            CHECK(x[i] == next && always[i] == 1 && valid[i] == (next % 3 != 0) && flags[i] == next % 2);
            CHECK(!valid[i] || atoi((char[]){names[offset_at(name_offsets, bits, i)], 0}) == next % 10);
            CHECK(offset_at(offsets, bits, i) * unit == at * 2);
            for (int n = 0; n < next % 4; n++) CHECK(lists[at++] == next);
        }
        CHECK(columns[1].values.used == at * 2 && columns[1].offsets.used == (cells + closing) * bits / 8);
        CHECK(!closing || offset_at(offsets, bits, cells) * unit == at * 2);
        CHECK(state == (next == CELLS ? NDSLAB_COMPLETE : NDSLAB_INCOMPLETE));
        CHECK(next == CELLS || (at + next % 4) * 2 > room); /* no more would fit */
    } while (state == NDSLAB_INCOMPLETE);
    CHECK(ndslab_fill(cursor, columns, 4, &cells, &state) == NDSLAB_OK && cells == 0 && state == NDSLAB_COMPLETE);
    CHECK(ndslab_close(cursor) == NDSLAB_OK);
}

static void says_what_it_needs(ndslab_handle array) {
    int16_t list[3];
    uint64_t offsets[2];
    ndslab_column column = {{list, 4, 0}, {NULL, 0, 0}, {NULL, 0, 0}};
    ndslab_handle cursor;
    ndslab_fill_state state;
    ndslab_bytes stats;
    size_t cells;
    CHECK(ndslab_cursor(array, "{\"ranges\": {\"x\": [7]}, \"columns\": [\"list\"], \"closing_offset\": true}", &cursor) == NDSLAB_OK);
    CHECK(ndslab_fill(cursor, &column, 0, &cells, &state) == NDSLAB_INVALID);
    CHECK(ndslab_fill(cursor, &column, 1, &cells, &state) == NDSLAB_LIMIT && state == NDSLAB_TOO_SMALL && cells == 0);
    CHECK(column.values.used == 6 && column.offsets.used == 16 && column.validity.used == 0);
    CHECK(strstr(ndslab_message(), "6 bytes for the values of \"list\""));
    column.values.size = 6;
    column.offsets = (ndslab_buffer){offsets, 16, 0};
    CHECK(ndslab_fill(cursor, &column, 1, &cells, &state) == NDSLAB_OK && state == NDSLAB_COMPLETE && cells == 1);
    CHECK(list[2] == 7 && offsets[1] == 6);
    CHECK(ndslab_query_stats(cursor, &stats) == NDSLAB_OK && strstr(stats.data, "\"cells\":1,"));
    ndslab_free(stats.data);
    CHECK(ndslab_close(cursor) == NDSLAB_OK);
}

static void streams(ndslab_handle array) {
    struct ArrowArrayStream stream;
    struct ArrowArray batch, moved;
    int64_t count;
    CHECK(ndslab_query(array, "{\"where\": \"x >= 98\", \"order\": \"row\"}", &stream, NULL) == NDSLAB_OK);
    CHECK(stream.get_next(&stream, &batch) == 0 && batch.n_children == 4);
    moved = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
    stream.release(&stream);

    CHECK(ndslab_query(array, NULL, &stream, NULL) == NDSLAB_OK);
    CHECK(ndslab_ingest("b.tdb", &stream, NULL, 0, "{\"dims\": [\"x\"]}", &count) == NDSLAB_OK && count == CELLS);
    CHECK(stream.release == NULL);
    CHECK(ndslab_delete("b.tdb", "x < 10", NULL, &count) == NDSLAB_OK && count == 10);
    CHECK(ndslab_count(array, "{\"ranges\": {\"x\": [[null, 4], 50]}}", &count) == NDSLAB_OK && count == 6);

    CHECK(((const int64_t *)moved.buffers[1])[0] == 98);
    moved.release(&moved);
    CHECK(moved.release == NULL);
}

int main(void) {
    ndslab_handle array;
    CHECK(ndslab_open("a.tdb", "{\"memory\": \"1MiB\"}", &array) == NDSLAB_OK);
    for (int way = 0; way < 16; way++) resumes(array, way & 1 ? 32 : 64, way >> 1 & 1, way >> 2 & 1, way & 8 ? 7 : 200);
    says_what_it_needs(array);
    streams(array);
    return ndslab_close(array);
}
